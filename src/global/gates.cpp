#include "global/gates.h"

#include <algorithm>

#include "ir/async.h"
#include "ir/effects.h"
#include "ir/thread_dependence.h"

namespace syncprove::global {
namespace {

using ir::BlockId;
using ir::Instruction;
using ir::Op;
using ir::ValueId;

constexpr int kMaxDepth = 12;

bool is_device_fence(const Instruction& step, ir::FenceSide side, Fencing fencing) {
  return step.op == Op::Fence && (step.detail & side) != 0 && step.memory.scope == ir::Scope::Device &&
         (step.index & ir::kOnlyShared) == 0 && (fencing == Fencing::Patterns || (step.index & ir::kSequential) != 0);
}

/// Whether the access is a release or an acquire in itself.
bool is_ordered(const Instruction& access, ir::FenceSide side, Fencing fencing) {
  return fencing == Fencing::Patterns && access.memory.strength == ir::Strength::Ordered &&
         (access.op != Op::Atomic || (access.immediate & side) != 0);
}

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
    for_each_edge([&](ValueId condition, bool holds) { follow(condition, holds, false, 0); });
    // A block need not wait for a count of 0, which the word has from the start.
    for (Gate& gate : gates_) {
      for_each_edge([&](ValueId condition, bool holds) {
        const Value fact =
            gate.test != Gate::Test::NotZero && gate.is_polled ? evaluate_test(condition, holds) : nullptr;
        if (fact != nullptr && (fact->is(0) || polynomials_.proves({fact}, algebra_.less(gate.target, algebra_.one()))))
          gate.edges.insert(edge_);
      });
    }
    return std::move(gates_);
  }

 private:
  /// What a strong read gave, plus a constant.
  struct Reading {
    ValueId read = ir::kNone;
    int64_t offset = 0;
    bool is_forwarded = false;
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

  /// The value that a load from a shared word gives, if one thread has surely stored it before a barrier.
  ValueId stored_for(const Instruction& element) {
    const ValueId load = element.operands[0];
    const Instruction& access = kernel_[load];
    const Instruction& base = kernel_[ir::split_offset(kernel_, access.operands[0]).first];
    const bool is_variable = (base.op == Op::Trunc ? kernel_[base.operands[0]] : base).op == Op::AddressOf;
    if (access.op != Op::Load || access.memory.space != ir::Space::Shared || !is_variable || element.immediate != 0 ||
        (!paths_.is_enabled(load, {}) && !access.memory.is_hoisted))
      return ir::kNone;
    const values::Event* read = nullptr;
    for (const values::Event& event : source_.graph.events)
      read = event.kind == values::Event::Kind::Access && event.instruction == load ? &event : read;
    ValueId store = ir::kNone;
    for (const values::Event& event : source_.graph.events) {
      if (read == nullptr || event.kind != values::Event::Kind::Access || event.access.space != ir::Space::Shared ||
          !event.access.writes || (event.access.variables & read->access.variables) == 0)
        continue;
      const domain::Range distance = source_.algebra.subtract(event.access.address, read->access.address)->range;
      if (distance.low >= access.memory.bytes || distance.high <= -int64_t{event.access.bytes}) continue;
      const Instruction& write = kernel_[event.instruction];
      if ((store != ir::kNone && store != event.instruction) || distance != domain::Range{0, 0} ||
          write.op != Op::Store || write.operands.size() != 3 || write.memory.bytes != access.memory.bytes)
        return ir::kNone;
      store = event.instruction;
    }
    const std::optional<unsigned> thread = store != ir::kNone ? paths_.sole_thread(store) : std::nullopt;
    if (!thread || !paths_.is_enabled(store, thread)) return ir::kNone;
    const Marks unwritten = paths_
                                .spread(
                                    {}, true, [&](ValueId id) { return id == store; }, thread)
                                .reached;
    const bool may_come_first =
        paths_.spread({}, true, [&](ValueId id) { return paths_.is_barrier(id) && !unwritten[id]; }).reached[load];
    return may_come_first ? ir::kNone : kernel_[store].operands[2];
  }

  Reading reading_of(ValueId id, int depth) {
    const Instruction& step = kernel_[id];
    if (depth > kMaxDepth || step.width < 32) return {};
    if (step.op == Op::Add && kernel_.constant(step.operands[1])) {
      Reading inner = reading_of(step.operands[0], depth + 1);
      inner.offset += kernel_[step.operands[1]].immediate;
      return inner;
    }
    if (step.op == Op::ZExt || step.op == Op::SExt) return reading_of(step.operands[0], depth + 1);
    if (step.op != Op::Element) return {};
    const Instruction& access = kernel_[step.operands[0]];
    if (access.memory.space != ir::Space::Shared) {
      const bool is_signal = access.memory.strength != ir::Strength::Weak && access.memory.scope == ir::Scope::Device &&
                             access.memory.bytes * 8 == step.width;
      return is_signal && paths_.is_enabled(step.operands[0], paths_.sole_thread(step.operands[0]))
                 ? Reading{step.operands[0]}
                 : Reading();
    }
    const ValueId stored = stored_for(step);
    Reading inner = stored != ir::kNone ? reading_of(stored, depth + 1) : Reading();
    inner.is_forwarded = true;
    return inner;
  }

  void add(Reading reading, Gate::Test test, Value target, bool is_forwarded) {
    const Value address = reading.read != ir::kNone ? translator_.evaluate(kernel_[reading.read].operands[0]) : nullptr;
    // Under a guard of its own, the read gives the other threads something else.
    if (address == nullptr || target == nullptr ||
        (!paths_.is_enabled(reading.read, {}) && !is_forwarded && !reading.is_forwarded))
      return;
    target = algebra_.add(target, -reading.offset);
    const bool is_polled = only_reads(kernel_, reading.read);
    if (test == Gate::Test::NotZero && !target->is(0)) return;
    const auto is_same = [&](const Gate& gate) {
      return std::tie(gate.address, gate.test, gate.target, gate.is_polled) ==
             std::tie(address, test, target, is_polled);
    };
    if (std::ranges::none_of(gates_, is_same)) gates_.push_back({address, test, target, is_polled});
    Gate& gate = *std::ranges::find_if(gates_, is_same);
    if (std::ranges::count(gate.reads, reading.read) == 0) gate.reads.push_back(reading.read);
    gate.edges.insert(edge_);
    gate.is_forwarded |= is_forwarded || reading.is_forwarded;
  }

  /// Notes what follows if the value is not 0, or with `holds` false if it is.
  void follow(ValueId id, bool holds, bool is_forwarded, int depth) {
    const Instruction& step = kernel_[id];
    const auto pass = [&](size_t operand, bool inner) {
      follow(step.operands[operand], inner, is_forwarded, depth + 1);
    };
    const auto is = [&](size_t operand, int64_t number) { return kernel_.constant(step.operands[operand]) == number; };
    if (depth > kMaxDepth) return;
    if (step.op == Op::Xor && step.width == 1 && is(1, 1)) return pass(0, !holds);
    if ((step.op == Op::And && holds) || (step.op == Op::Or && !holds)) return pass(0, holds), pass(1, holds);
    if (step.op == Op::ZExt || (step.op == Op::Trunc && holds)) return pass(0, holds);
    if (step.op == Op::Select && (is(1, 0) || is(2, 0)) && holds) return pass(0, is(2, 0));
    if (step.op == Op::Phi && holds && !source_.flow.is_header(paths_.block_of[id])) {
      const auto may_hold = [&](ValueId operand) { return kernel_.constant(operand) != 0; };
      if (std::ranges::count_if(step.operands, may_hold) == 1)
        follow(*std::ranges::find_if(step.operands, may_hold), true, is_forwarded, depth + 1);
    } else if (step.op == Op::Barrier && holds && paths_.is_barrier(id)) {
      follow(step.operands[2], true, true, depth + 1);
    } else if (step.op == Op::Element && holds) {
      if (const ValueId stored = stored_for(step); stored != ir::kNone) follow(stored, true, true, depth + 1);
    } else if (step.op == Op::Eq || step.op == Op::SLt || step.op == Op::ULt) {
      if (step.op == Op::Eq && is(1, 0)) pass(0, !holds);
      if (step.op == Op::Eq && is(1, 1) && holds) pass(0, true);
      for (const size_t side : {0, 1}) {
        const Reading reading = reading_of(step.operands[side], 0);
        const Value other = reading.read != ir::kNone ? translator_.evaluate(step.operands[1 - side]) : nullptr;
        if (step.op == Op::Eq) add(reading, holds ? Gate::Test::Equal : Gate::Test::NotZero, other, is_forwarded);
        if (step.op != Op::Eq && other != nullptr && holds == (side == 1) && reading.offset >= 0)
          add(reading, Gate::Test::AtLeast, algebra_.add(other, holds ? 1 : 0), is_forwarded);
      }
    }
  }

  const Source& source_;
  const ir::Kernel& kernel_;
  const Paths& paths_;
  Translator& translator_;
  Polynomials& polynomials_;
  domain::Algebra& algebra_;
  std::pair<BlockId, size_t> edge_;
  std::vector<Gate> gates_;
};

/// What surely holds before an instruction.
enum State : uint8_t {
  kPassed = 1,
  kFenced = 2,       ///< The thread has fenced since it last read the word
  kMet = 4,          ///< The reader has met its block since
  kBlockFenced = 8,  ///< And the order has reached this thread
  kTested = 16,      ///< It has passed by its own test, and not by a barrier
  kEverything = 31,
};

/// `step` changes the state at an instruction, and the gate's edges add kPassed.
template <class Step>
std::vector<uint8_t> propagate(const Source& source, const Paths& paths, const Gate& gate,
                               std::optional<unsigned> thread, Step step) {
  const ir::Kernel& kernel = source.kernel;
  std::vector<uint8_t> before(kernel.instructions.size(), kEverything), on_entry(kernel.blocks.size(), kEverything);
  Marks is_reached(kernel.blocks.size());
  on_entry[0] = kFenced;
  is_reached[0] = true;
  for (bool changed = true; std::exchange(changed, false);) {
    for (BlockId id = 0; id < kernel.blocks.size(); ++id) {
      const ir::Block& block = kernel.blocks[id];
      uint8_t state = on_entry[id];
      for (size_t i = 0; is_reached[id] && i < block.body.size(); ++i)
        state = step(block.body[i], before[block.body[i]] = state);
      for (size_t side = 0; is_reached[id] && side < block.successors.size(); ++side) {
        const BlockId next = block.successors[side];
        const uint8_t met = on_entry[next] & (state | (gate.edges.contains({id, side}) ? kPassed | kTested : 0));
        if (!paths.may_take(id, side, thread) || (is_reached[next] && met == on_entry[next])) continue;
        on_entry[next] = met;
        is_reached[next] = changed = true;
      }
    }
  }
  return before;
}

}  // namespace

bool only_reads(const ir::Kernel& kernel, ValueId access) {
  const Instruction& step = kernel[access];
  const auto kind = static_cast<ir::AtomicOp>(step.detail);
  return step.op == Op::Load || (step.op == Op::Atomic && (kind == ir::AtomicOp::Add || kind == ir::AtomicOp::Or) &&
                                 step.operands.size() == 3 && kernel.constant(step.operands[2]) == 0);
}

std::vector<Gate> find_gates(const Source& source, const Paths& paths, Translator& translator,
                             Polynomials& polynomials) {
  return GateFinder(source, paths, translator, polynomials).run();
}

Passed find_passed(const Source& source, const Paths& paths, const Gate& gate, Fencing fencing) {
  const ir::Kernel& kernel = source.kernel;
  std::optional<unsigned> reader = paths.sole_thread(gate.reads[0]);
  if (std::ranges::any_of(gate.reads, [&](ValueId read) { return paths.sole_thread(read) != reader; })) reader.reset();
  const auto fence = [&](ValueId id, uint8_t state) -> uint8_t {
    if (std::ranges::count(gate.reads, id) > 0)
      return is_ordered(kernel[id], ir::kAcquires, fencing) ? state : state & ~kFenced;
    return is_device_fence(kernel[id], ir::kAcquires, fencing) ? state | kFenced : state;
  };
  const std::vector<uint8_t> own = propagate(source, paths, gate, reader, fence);
  const Marks before_read = paths.spread(gate.reads, false, [](ValueId) { return false; }).reached;
  const std::vector<uint8_t> any = propagate(source, paths, gate, {}, [&](ValueId id, uint8_t state) -> uint8_t {
    if (paths.is_barrier(id) && !before_read[id])
      return state | kMet | (own[id] & kPassed) | ((own[id] & kFenced) != 0 ? kBlockFenced : 0);
    if (fencing == Fencing::Sequential && (state & kMet) != 0 && is_device_fence(kernel[id], ir::kAcquires, fencing))
      state |= kBlockFenced;
    return fence(id, state);
  });
  Passed passed{Marks(own.size()), Marks(own.size())};
  for (ValueId id = 0; id < own.size(); ++id) {
    const bool is_reader = reader && paths.sole_thread(id) == reader;
    const uint8_t state = is_reader ? own[id] | any[id] : any[id];
    passed.gate[id] = (state & kPassed) != 0;
    passed.acquired[id] =
        passed.gate[id] && ((state & kBlockFenced) != 0 ||
                            ((state & kFenced) != 0 && (is_reader || (!gate.is_forwarded && (state & kTested) != 0))));
  }
  return passed;
}

Marks find_released(const Source& source, const Paths& paths, ValueId write, Fencing fencing) {
  const ir::Kernel& kernel = source.kernel;
  const std::optional<unsigned> writer = paths.sole_thread(write);
  const auto is_fence = [&](ValueId id) { return is_device_fence(kernel[id], ir::kReleases, fencing); };
  const auto never = [](ValueId) { return false; };
  const Marks later = paths.after(write);
  const Marks unfenced = is_ordered(kernel[write], ir::kReleases, fencing)
                             ? Marks(later.size())
                             : paths.spread({&write, 1}, false, is_fence, writer).reached;
  // Other threads come before the writer only by a barrier.
  const std::vector<ValueId> barriers = paths.next_barriers(write, false).value_or(std::vector<ValueId>());
  const Marks late = barriers.empty() ? Marks(later.size(), true) : paths.spread(barriers, true, never).reached;
  const Marks hasty =
      fencing == Fencing::Sequential ? paths.spread(barriers, false, is_fence).reached : Marks(later.size(), true);
  const bool writer_fences = std::ranges::none_of(barriers, [&](ValueId id) { return unfenced[id]; });
  Marks released(later.size());
  for (ValueId id = 0; writer && id < later.size(); ++id)
    released[id] = id == write || (!late[id] && (writer_fences || !hasty[id])) ||
                   (paths.sole_thread(id) == writer && !later[id] && !unfenced[id]);
  return released;
}

}  // namespace syncprove::global
