#include "global/gates.h"

#include <algorithm>

#include "ir/effects.h"
#include "ir/thread_dependence.h"

namespace syncprove::global {
namespace {

using ir::BlockId;
using ir::Instruction;
using ir::Op;
using ir::ValueId;

constexpr int kMaxDepth = 12;

class GateFinder {
 public:
  GateFinder(const Source& source, const Paths& paths, Translator& translator, Polynomials& polynomials)
      : source_(source),
        kernel_(source.kernel),
        paths_(paths),
        translator_(translator),
        polynomials_(polynomials),
        algebra_(polynomials.algebra) {}

  std::vector<Gate> run() {
    for_each_edge([&](ValueId condition, bool holds) { follow(condition, {holds}); });
    for (Gate& gate : gates_) {
      if (gate.test == Gate::Test::Unequal || !gate.is_polled || !translator_.is_of_block(gate.target)) continue;
      for_each_edge([&](ValueId condition, bool holds) {
        const Value fact = evaluate_test(condition, holds);
        if (fact != nullptr && (fact->is(0) || polynomials_.proves({fact}, algebra_.less(gate.target, algebra_.one()))))
          gate.shortcuts.insert(edge_);
      });
    }
    return std::move(gates_);
  }

 private:
  /// What is known of a value on the present edge.
  struct Outcome {
    bool holds = true;     ///< It is not 0
    bool is_exact = true;  ///< And the opposite is so on the other edge
    bool is_forwarded = false;
    int depth = 0;
    BlockId carrier = ir::kNone;  ///< The header of a loop that has carried it over from the turn before
    ValueId given = ir::kNone;    ///< A condition that has held in the same thread, such as the guard of the read
  };

  /// What one of some strong reads gave, or else one of some constants; plus a constant.
  struct Reading {
    ValueId given = ir::kNone;
    std::vector<ValueId> reads;
    std::vector<int64_t> defaults;
    std::vector<ValueId> choices;  ///< The phis and selects on the way
    int64_t offset = 0;
    bool is_forwarded = false;
    bool is_guarded = false;  ///< Under a guard of its own, a read gives the other threads something else
  };

  template <class Visit>
  void for_each_edge(Visit visit) {
    for (BlockId id = 0; id < kernel_.blocks.size(); ++id) {
      for (size_t side = 0; side < 2 && kernel_.blocks[id].condition != ir::kNone; ++side) {
        edge_ = {id, side};
        visit(kernel_.blocks[id].condition, side == 0);
      }
    }
  }

  Value evaluate_test(ValueId id, bool holds) {
    const Instruction& test = kernel_[id];
    if (test.op == Op::Xor && kernel_.constant(test.operands[1]) == 1) return evaluate_test(test.operands[0], !holds);
    const bool compares = test.op == Op::Eq || test.op == Op::SLt;
    const Value a = compares ? translator_.evaluate(test.operands[0]) : nullptr,
                b = a != nullptr ? translator_.evaluate(test.operands[1]) : nullptr;
    if (b == nullptr) return nullptr;
    const Value result = test.op == Op::Eq ? algebra_.equal(a, b) : algebra_.less(a, b);
    return holds ? result : algebra_.negate(result);
  }

  /// Returns whether the value is a reading.
  bool trace(ValueId id, Reading& reading, int depth, ValueId guard = ir::kNone) {
    const Instruction& step = kernel_[id];
    const auto pass = [&](ValueId part, ValueId under = ir::kNone) { return trace(part, reading, depth + 1, under); };
    if (depth > kMaxDepth || step.width < 32) return false;
    if (step.op == Op::Constant) return reading.defaults.push_back(step.immediate), true;
    if (step.op == Op::Add && kernel_.constant(step.operands[1]) && reading.choices.empty()) {
      reading.offset += kernel_[step.operands[1]].immediate;
      return pass(step.operands[0]);
    }
    if (step.op == Op::ZExt || step.op == Op::SExt) return reading.choices.empty() && pass(step.operands[0]);
    if (step.op == Op::Select && step.operands[0] == reading.given && reading.choices.empty() && !reading.is_forwarded)
      return pass(step.operands[1], reading.given);
    if (step.op == Op::Phi || step.op == Op::Select) {
      if (is_among(reading.choices, id)) return true;
      reading.choices.push_back(id);
      return step.op == Op::Select ? pass(step.operands[1], step.operands[0]) && pass(step.operands[2])
                                   : std::ranges::all_of(step.operands, pass);
    }
    if (step.op != Op::Element) return false;
    const ValueId read = step.operands[0];
    const Instruction& access = kernel_[read];
    if (access.memory.space != ir::Space::Shared) {
      reading.reads.push_back(read);
      const bool is_made = access.operands[1] == guard;
      reading.is_guarded |= !is_made && !paths_.is_enabled(read, {});
      return is_signal(access) && access.memory.bytes * 8 == step.width &&
             (is_made || paths_.is_enabled(read, paths_.sole_thread(read)));
    }
    const ValueId stored = reading.choices.empty() ? stored_for(source_, paths_, step) : ir::kNone;
    reading.is_forwarded = true;
    return stored != ir::kNone && pass(stored);
  }

  /// A choice may keep what an earlier turn has read, so that must be the same word, and left as it was.
  bool is_one_poll(const Reading& reading, Value address) {
    const std::vector<BlockId> loops = translator_.loops_of(address);
    const auto outlasts_word = [&](ValueId choice) {
      const BlockId block = paths_.block_of[choice];
      return kernel_[choice].op == Op::Phi && source_.flow.is_header(block) &&
             std::ranges::any_of(loops, [&](BlockId header) { return source_.flow.loop_at(block).contains(header); });
    };
    return std::ranges::none_of(reading.choices, outlasts_word) &&
           std::ranges::all_of(reading.reads, [&](ValueId read) {
             return only_reads(kernel_, read) && translator_.address_of(read) == address;
           });
  }

  /// Whether a protocol could have such a gate. Only a lock's address and a barrier's target can be a thread's own.
  bool may_serve(const Gate& gate) const {
    const bool is_lock = !gate.is_polled && gate.test == Gate::Test::Equal && gate.target->is(0);
    const bool is_own = !gate.is_forwarded && gate.is_polled;
    if (!translator_.is_of_block(gate.address) && (gate.is_forwarded || !is_lock)) return false;
    if (gate.test != Gate::Test::Unequal) return is_own || translator_.is_of_block(gate.target);
    return gate.target->is(0) || (is_own && translator_.meaning_of(gate.target->atom()) != ir::kNone);
  }

  void add(const Reading& reading, Gate::Test test, Value target, Outcome outcome) {
    const ValueId read = reading.reads[0];
    Gate found{translator_.address_of(read), test, algebra_.add(target, -reading.offset), only_reads(kernel_, read),
               reading.reads};
    found.is_forwarded = outcome.is_forwarded || reading.is_forwarded;
    const auto fails = [&](int64_t number) {
      return test == Gate::Test::Unequal ? found.target->is(number)
             : test == Gate::Test::Equal ? number < found.target->range.low
                                         : number >= 0 && number < found.target->range.low;
    };
    const bool is_latest = reading.reads.size() == 1 && std::ranges::none_of(reading.choices, [&](ValueId id) {
                             return kernel_[id].op == Op::Phi && source_.flow.is_header(paths_.block_of[id]);
                           });
    if ((reading.is_guarded && !reading.is_forwarded) || !may_serve(found) ||
        !std::ranges::all_of(reading.defaults, fails) || (!is_latest && !is_one_poll(reading, found.address)))
      return;
    if (outcome.carrier != ir::kNone &&
        (paths_.block_of[read] == outcome.carrier || is_among(translator_.loops_of(found.address), outcome.carrier) ||
         is_among(translator_.loops_of(found.target), outcome.carrier)))
      return;
    found.edges[edge_] = is_latest ? read : ir::kNone;
    const bool is_ticket =
        is_atomic(kernel_[read], ir::AtomicOp::Add) || is_atomic(kernel_[read], ir::AtomicOp::Increment);
    if (outcome.is_exact && reading.choices.empty() && is_ticket && !found.is_polled && !found.is_forwarded)
      found.misses.emplace(edge_.first, 1 - edge_.second);
    const auto known = std::ranges::find_if(gates_, [&](const Gate& gate) {
      return std::tie(gate.address, gate.test, gate.target, gate.is_polled) ==
             std::tie(found.address, found.test, found.target, found.is_polled);
    });
    known != gates_.end() ? known->join(found) : gates_.push_back(std::move(found));
  }

  void follow_comparison(const Instruction& step, Outcome outcome) {
    for (const size_t side : {0, 1}) {
      Reading reading{outcome.given};
      if (!trace(step.operands[side], reading, 0) || reading.reads.empty()) continue;
      const Value other = translator_.express(step.operands[1 - side]);
      if (step.op == Op::Eq)
        add(reading, outcome.holds ? Gate::Test::Equal : Gate::Test::Unequal, other, outcome);
      else if (outcome.holds == (side == 1) && reading.offset >= 0)
        add(reading, Gate::Test::AtLeast, algebra_.add(other, outcome.holds ? 1 : 0), outcome);
    }
  }

  /// Notes the gates that have been passed if the value is as the outcome says.
  void follow(ValueId id, Outcome outcome) {
    const Instruction& step = kernel_[id];
    const bool holds = outcome.holds;
    const auto pass = [&](ValueId part, bool inner, bool is_exact, bool forwards = false) {
      follow(part, {inner, outcome.is_exact && is_exact, outcome.is_forwarded || forwards, outcome.depth + 1,
                    outcome.carrier, forwards ? ir::kNone : outcome.given});
    };
    const std::vector<ValueId>& parts = step.operands;
    const auto is = [&](size_t part, int64_t number) { return kernel_.constant(parts[part]) == number; };
    const auto is_set = [&](size_t part) { return kernel_.constant(parts[part]).value_or(0) != 0; };
    if (outcome.depth > kMaxDepth) return;
    if (step.op == Op::Xor && step.width == 1 && is(1, 1)) return pass(parts[0], !holds, true);
    if ((step.op == Op::And && holds) || (step.op == Op::Or && !holds)) {
      for (const size_t side : {0, 1}) {
        outcome.given = holds && step.width == 1 ? parts[1 - side] : ir::kNone;
        pass(parts[side], holds, false);
      }
      return;
    }
    if (step.op == Op::ZExt || (step.op == Op::Trunc && holds)) return pass(parts[0], holds, step.op == Op::ZExt);
    if (step.op == Op::Select && (is(1, 0) || is(2, 0))) {
      const bool is_exact = is_set(1) || is_set(2);
      if (holds || is_exact) pass(parts[0], is(2, 0) == holds, is_exact);
      outcome.given = is(2, 0) ? parts[0] : ir::kNone;
      if (holds && !is_exact) pass(parts[is(2, 0) ? 1 : 2], true, false);
    } else if (step.op == Op::Phi) {
      const auto may_be = [&](ValueId part) {
        return holds ? kernel_.constant(part) != 0 : kernel_.constant(part).value_or(0) == 0;
      };
      const BlockId block = paths_.block_of[id];
      if (source_.flow.is_header(block) && (block != edge_.first || std::exchange(outcome.carrier, block) != ir::kNone))
        return;
      outcome.given = ir::kNone;
      if (std::ranges::count_if(parts, may_be) == 1) pass(*std::ranges::find_if(parts, may_be), holds, false);
    } else if (step.op == Op::Barrier && paths_.is_barrier(id)) {
      // Some thread has brought what the vote shows.
      if (holds || static_cast<ir::Reduction>(step.detail) == ir::Reduction::All) pass(parts[2], holds, false, true);
    } else if (step.op == Op::Element && holds) {
      if (const ValueId stored = stored_for(source_, paths_, step); stored != ir::kNone)
        pass(stored, true, false, true);
    } else if (step.op == Op::Eq || step.op == Op::SLt || step.op == Op::ULt) {
      if (step.op == Op::Eq && is(1, 0)) pass(parts[0], !holds, true);
      if (step.op == Op::Eq && is(1, 1) && holds) pass(parts[0], true, false);
      follow_comparison(step, outcome);
    }
  }

  const Source& source_;
  const ir::Kernel& kernel_;
  const Paths& paths_;
  Translator& translator_;
  Polynomials& polynomials_;
  domain::Algebra& algebra_;
  Edge edge_;
  std::vector<Gate> gates_;
};

}  // namespace

void Gate::join(const Gate& other) {
  for (const ValueId read : other.reads) {
    if (!is_among(reads, read)) reads.push_back(read);
  }
  edges.insert(other.edges.begin(), other.edges.end());
  misses.insert(other.misses.begin(), other.misses.end());
  is_forwarded |= other.is_forwarded;
}

bool is_atomic(const Instruction& step, ir::AtomicOp kind) {
  return step.op == Op::Atomic && static_cast<ir::AtomicOp>(step.detail) == kind;
}

bool is_signal(const Instruction& access) {
  return access.memory.strength != ir::Strength::Weak && access.memory.scope == ir::Scope::Device;
}

bool may_start_at_zero(const ir::Kernel& kernel, ValueId access) {
  return !comes_from_variable(kernel, kernel[access].operands[0], &ir::Variable::starts_nonzero);
}

bool only_reads(const ir::Kernel& kernel, ValueId access) {
  const Instruction& step = kernel[access];
  const auto kind = static_cast<ir::AtomicOp>(step.detail);
  return step.op == Op::Load || (step.op == Op::Atomic && (kind == ir::AtomicOp::Add || kind == ir::AtomicOp::Or) &&
                                 step.operands.size() == 3 && kernel.constant(step.operands[2]) == 0);
}

ValueId stored_for(const Source& source, const Paths& paths, const Instruction& element) {
  const ir::Kernel& kernel = source.kernel;
  const ValueId load = element.operands[0];
  const Instruction& access = kernel[load];
  const Instruction& base = kernel[ir::split_offset(kernel, access.operands[0]).first];
  const bool is_variable = (base.op == Op::Trunc ? kernel[base.operands[0]] : base).op == Op::AddressOf;
  if (access.op != Op::Load || access.memory.space != ir::Space::Shared || !is_variable || element.immediate != 0 ||
      (!paths.is_enabled(load, {}) && !access.memory.is_hoisted))
    return ir::kNone;
  const values::Event* read = nullptr;
  for (const values::Event& event : source.graph.events)
    read = event.kind == values::Event::Kind::Access && event.instruction == load ? &event : read;
  ValueId store = ir::kNone;
  std::set<ValueId> go_elsewhere;
  for (const values::Event& event : source.graph.events) {
    if (read == nullptr || event.kind != values::Event::Kind::Access || event.access.space != ir::Space::Shared ||
        !event.access.writes || (event.access.variables & read->access.variables) == 0)
      continue;
    const domain::Range distance = source.algebra.subtract(event.access.address, read->access.address)->range;
    if (distance.low >= access.memory.bytes || distance.high <= -int64_t{event.access.bytes}) {
      go_elsewhere.insert(event.instruction);
      continue;
    }
    const Instruction& write = kernel[event.instruction];
    if ((store != ir::kNone && store != event.instruction) || distance != domain::Range{0, 0} ||
        write.op != Op::Store || write.operands.size() != 3 || write.memory.bytes != access.memory.bytes)
      return ir::kNone;
    store = event.instruction;
  }
  const std::optional<unsigned> thread = store != ir::kNone ? paths.sole_thread(store) : std::nullopt;
  if (!thread || !paths.is_enabled(store, thread) || go_elsewhere.contains(store)) return ir::kNone;
  // What an earlier turn has stored does not count.
  std::vector<BlockId> starts = paths.loops_around(store);
  starts.push_back(Paths::kEntry);
  const Marks unwritten =
      paths.spread({.blocks = starts, .thread = thread}, [&](ValueId id) { return id == store; }).reached;
  const bool may_come_first =
      paths.spread({.blocks = starts}, [&](ValueId id) { return paths.is_barrier(id) && !unwritten[id]; })
          .reached[load];
  return may_come_first ? ir::kNone : kernel[store].operands[2];
}

std::vector<Gate> find_gates(const Source& source, const Paths& paths, Translator& translator,
                             Polynomials& polynomials) {
  return GateFinder(source, paths, translator, polynomials).run();
}

}  // namespace syncprove::global
