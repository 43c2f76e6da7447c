#include "global/protocols.h"

#include <algorithm>

namespace syncprove::global {
namespace {

using ir::AtomicOp;
using ir::Op;
using ir::ValueId;
using Test = Gate::Test;

bool is_atomic(const ir::Instruction& step, AtomicOp kind) {
  return step.op == Op::Atomic && static_cast<AtomicOp>(step.detail) == kind;
}

}  // namespace

Protocols::Protocols(const Source& source, const Paths& paths, Polynomials& polynomials, Translator& translator,
                     Layout& layout, bool may_require)
    : source_(source),
      kernel_(source.kernel),
      paths_(paths),
      polynomials_(polynomials),
      algebra_(polynomials.algebra),
      translator_(translator),
      layout_(layout),
      may_require_(may_require),
      gates_(source.graph.has_roles ? std::vector<Gate>() : find_gates(source, paths, translator, polynomials)) {}

Value Protocols::value_of(ValueId write, bool added) {
  const ir::Instruction& step = kernel_[write];
  if (step.operands.size() != 3 || kernel_[step.operands[2]].width != 8 * step.memory.bytes) return nullptr;
  const bool fits =
      added ? is_atomic(step, AtomicOp::Add) : step.op == Op::Store || is_atomic(step, AtomicOp::Exchange);
  return fits ? translator_.evaluate(step.operands[2]) : nullptr;
}

Value Protocols::blocks_sharing(Value address) {
  const Places none;
  const Place place{address, 1, true, translator_.launch_facts()};
  Decoder decoder(polynomials_, translator_, layout_, none, {&place}, false);
  decoder.run(Kinship::SameBlock, false);
  Value count = algebra_.one();
  for (unsigned axis = 0; axis < 3; ++axis) {
    const Value index = translator_.block[axis];
    if (index->is_concrete() || !domain::mentions(address, index->atom())) {
      count = algebra_.multiply(count, translator_.grid[axis]);
    } else if (!decoder.agree(index, index)) {
      return nullptr;
    }
  }
  return count;
}

bool Protocols::equals(Value given, Value wanted, const Word& word) {
  if (given == wanted) return true;
  const Access access = access_of(source_, *word.event);
  const Places places = translator_.translate({&access, 1});
  // Only what holds for the whole launch holds at the gate too.
  Conditions facts = places.all.empty() ? Conditions() : places.all[0].facts;
  std::erase_if(facts, [](Value fact) { return fact->level != domain::Level::Block; });
  if (polynomials_.proves(layout_.with_conditions(facts), algebra_.equal(given, wanted))) return true;
  return may_require_ && layout_.require_equal(algebra_.add(given, -given->constant.offset),
                                               algebra_.add(wanted, -given->constant.offset));
}

Protocols::Handover& Protocols::add_handover(ValueId write, const Gate& gate) {
  Handover& handover = handovers_.emplace_back(Handover{.written = address_of(write), .read = gate.address});
  for (const Fencing fencing : {Fencing::Patterns, Fencing::Sequential}) {
    handover.released[static_cast<size_t>(fencing)] = find_released(source_, paths_, write, fencing);
    handover.acquired[static_cast<size_t>(fencing)] = find_passed(source_, paths_, gate, fencing).acquired;
  }
  explained_.insert(write);
  explained_.insert(gate.reads.begin(), gate.reads.end());
  return handover;
}

/// A store ends a release sequence, so what earlier blocks released goes on only if this one acquires and releases.
bool Protocols::passes_order_on(ValueId write, const Gate& gate) const {
  constexpr std::array kFencings{Fencing::Patterns, Fencing::Sequential};
  const auto acquires = [&](Fencing fencing) -> bool {
    return find_passed(source_, paths_, gate, fencing).acquired[write];
  };
  const auto releases = [&](Fencing fencing) {
    const Marks released = find_released(source_, paths_, write, fencing);
    return std::ranges::all_of(gate.reads, [&](ValueId read) { return released[read]; });
  };
  return find_passed(source_, paths_, gate, Fencing::Patterns).gate[write] &&
         (kernel_[write].op == Op::Atomic ||
          (std::ranges::any_of(kFencings, acquires) && std::ranges::any_of(kFencings, releases)));
}

/// Each block adds 1 in each round, and only once it is past the round before. So the count tells that all have.
bool Protocols::is_counter(const Word& word) {
  const Value address = word.gates[0]->address, blocks = blocks_sharing(address);
  std::vector<ValueId> additions, resets;
  for (const ValueId write : word.writes) {
    if (address_of(write) != address || blocks == nullptr) return false;
    // An increment starts again past its limit, which no ticket before the last may reach.
    const Value limit = is_atomic(kernel_[write], AtomicOp::Increment) && word.writes.size() <= 2
                            ? translator_.evaluate(kernel_[write].operands[2])
                            : nullptr;
    const bool counts =
        limit != nullptr
            ? !word.gates[0]->is_polled &&
                  (limit->is(-1) || polynomials_.is_natural({}, algebra_.add(algebra_.subtract(limit, blocks), 1)))
            : value_of(write, true) == algebra_.one();
    (counts ? additions : resets).push_back(write);
  }
  if (additions.empty() || !std::ranges::all_of(additions, [&](ValueId write) { return is_single(write); }))
    return false;
  std::ranges::sort(additions, {}, [&](ValueId write) { return std::pair(paths_.block_of[write], write); });
  std::vector<const Gate*> rounds;
  for (const ValueId addition : additions) {
    const Value total = algebra_.scale(blocks, {std::ssize(rounds) + 1});
    const auto gate = std::ranges::find_if(word.gates, [&](const Gate* one) {
      const bool is_ticket = one->reads == std::vector{addition};
      return one->address == address && one->test != Test::NotZero && (one->is_polled || is_ticket) &&
             std::ranges::count(rounds, one) == 0 && equals(one->target, algebra_.add(total, is_ticket ? -1 : 0), word);
    });
    if (gate == word.gates.end() ||
        (!rounds.empty() && !find_passed(source_, paths_, *rounds.back(), Fencing::Patterns).gate[addition]))
      return false;
    rounds.push_back(*gate);
  }
  const Marks is_last = find_passed(source_, paths_, *rounds.back(), Fencing::Patterns).gate;
  if (!std::ranges::all_of(resets, [&](ValueId write) { return !rounds.back()->is_polled && is_last[write]; }))
    return false;
  for (size_t i = 0; i < rounds.size(); ++i) {
    Handover& handover = add_handover(additions[i], *rounds[i]);
    if (i + 1 == rounds.size() && !rounds[i]->is_polled) handover.is_alone = is_last;
    // The last block has seen every addition, which is order enough for the word itself.
    explained_.insert(resets.begin(), resets.end());
    resets_.insert(resets.begin(), resets.end());
    if (!rounds[i]->is_polled) continue;
    const ValueId poll = rounds[i]->reads[0];
    if (!paths_.is_run_by_all_blocks(additions[i]))
      problems.push_back({values::Problem::Kind::Deadlock,
                          {kernel_[poll].site, kernel_[additions[i]].site},
                          "blocks wait for a count that some blocks may never add to"});
    if (i + 1 < rounds.size() && rounds[i]->test == Test::Equal)
      problems.push_back({values::Problem::Kind::Deadlock,
                          {kernel_[poll].site, kernel_[additions[i + 1]].site},
                          "a block may miss the count that it waits for, since others go on adding"});
  }
  return true;
}

/// Only one block writes each word, and only once.
bool Protocols::is_flag(const Word& word) {
  const ValueId write = word.writes[0];
  if (word.writes.size() != 1 || !is_single(write) || address_of(write) == nullptr) return false;
  std::vector<Access> accesses;
  for (const values::Event& event : source_.graph.events) {
    if (event.kind == values::Event::Kind::Access && event.instruction == write)
      accesses.push_back(access_of(source_, event));
  }
  const Places places = translator_.translate(accesses);
  std::vector<const Place*> all;
  for (const Place& place : places.all) all.push_back(&place);
  if (all.empty() || Decoder(polynomials_, translator_, layout_, places, all, false).run(Kinship::SameBlock, false) <
                         Kinship::SameBlock)
    return false;
  const size_t known = handovers_.size();
  for (const Gate* gate : word.gates) {
    if (gate->test != Test::NotZero && gate->target->range.low < 1) continue;
    Handover& handover = add_handover(write, *gate);
    // Blocks that make no such write, as under `if (blockIdx.x == 0)`, release nothing.
    for (const Place* place : all) handover.writers.push_back(place->facts);
  }
  return handovers_.size() > known;
}

/// Each block waits for its own number, and leaves the next one.
bool Protocols::is_turn(const Word& word) {
  const ValueId write = word.writes[0];
  const Gate& gate = *word.gates[0];
  const auto* const axis = std::ranges::find(translator_.block, gate.target);
  if (word.writes.size() != 1 || !is_single(write) || gate.test == Test::NotZero || axis == translator_.block.end() ||
      gate.target->is_concrete() || address_of(write) != gate.address)
    return false;
  const bool passes_on =
      value_of(write, false) == algebra_.add(gate.target, 1) || value_of(write, true) == algebra_.one();
  if (!passes_on || blocks_sharing(gate.address) != translator_.grid[axis - translator_.block.begin()] ||
      domain::mentions(gate.address, gate.target->atom()) || !passes_order_on(write, gate))
    return false;
  add_handover(write, gate).takes_turns = true;
  return true;
}

/// A block gets past by changing the word from 0, and only such a block puts 0 back.
bool Protocols::is_lock(const Word& word) {
  const auto taken = std::ranges::find_if(word.gates, [](const Gate* gate) {
    return gate->test == Test::Equal && gate->target->is(0) && !gate->is_polled;
  });
  if (taken == word.gates.end()) return false;
  const Gate& gate = **taken;
  const auto takes = [&](ValueId read) {
    const ir::Instruction& step = kernel_[read];
    const bool swaps = is_atomic(step, AtomicOp::Exchange) ||
                       (is_atomic(step, AtomicOp::CompareSwap) && kernel_.constant(step.operands[2]) == 0);
    return swaps && kernel_.constant(step.operands.back()).value_or(0) != 0 && paths_.sole_thread(read);
  };
  std::vector<ValueId> others = word.writes;
  std::erase_if(others, [&](ValueId write) { return std::ranges::count(gate.reads, write) > 0; });
  if (!std::ranges::all_of(gate.reads, takes) || others.size() != 1) return false;
  const ValueId release = others[0];
  const Marks later = paths_.after(release);
  if (!is_single(release) || address_of(release) != gate.address || value_of(release, false) != algebra_.zero() ||
      !passes_order_on(release, gate) || std::ranges::any_of(gate.reads, [&](ValueId read) { return later[read]; }))
    return false;
  add_handover(release, gate).takes_turns = true;
  return true;
}

bool Protocols::may_meet(const values::Event& first, const values::Event& second) {
  if (first.instruction == second.instruction) return true;
  const std::array pair{access_of(source_, first), access_of(source_, second)};
  const Places places = translator_.translate(pair);
  return places.all.size() != 2 ||
         Decoder(polynomials_, translator_, layout_, places, {places.all.data(), &places.all[1]}, false)
                 .run(Kinship::NoCollision, false) != Kinship::NoCollision;
}

Protocols::Word Protocols::gather(std::span<const values::EventId> accesses, std::vector<const Gate*>& gates) {
  Word word{.gates = {gates[0]}};
  gates.erase(gates.begin());
  for (size_t i = 0; i < word.gates.size(); ++i) {
    for (const values::EventId read_id : accesses) {
      const values::Event& read = source_.graph.events[read_id];
      if (std::ranges::count(word.gates[i]->reads, read.instruction) == 0) continue;
      if (word.event == nullptr) word.event = &read;
      for (const values::EventId id : accesses) {
        const values::Event& event = source_.graph.events[id];
        const auto tests = [&](const Gate* gate) { return std::ranges::count(gate->reads, event.instruction) > 0; };
        const bool is_new_write = event.access.writes && !only_reads(kernel_, event.instruction) &&
                                  std::ranges::count(word.writes, event.instruction) == 0;
        if ((!is_new_write && std::ranges::none_of(gates, tests)) || !may_meet(read, event)) continue;
        std::ranges::copy_if(gates, std::back_inserter(word.gates), tests);
        std::erase_if(gates, tests);
        if (is_new_write) word.writes.push_back(event.instruction);
        word.is_signal &= event.access.bytes == read.access.bytes && !event.access.is_async;
      }
    }
  }
  return word;
}

bool Protocols::explains(ValueId first, ValueId second) const {
  const std::optional<unsigned> thread = paths_.sole_thread(first);
  return explains(first) && explains(second) &&
         (!resets_.contains(first) || !resets_.contains(second) || (thread && thread == paths_.sole_thread(second)));
}

void Protocols::add_buffer(std::span<const values::EventId> accesses) {
  std::vector<const Gate*> gates;
  for (const Gate& gate : gates_) {
    const auto reads = [&](values::EventId id) {
      return std::ranges::count(gate.reads, source_.graph.events[id].instruction) > 0;
    };
    if (std::ranges::any_of(accesses, reads)) gates.push_back(&gate);
  }
  // Several words may lie in one buffer, or a word beside data.
  while (!gates.empty()) {
    const Word own = gather(accesses, gates);
    if (own.writes.empty() || !own.is_signal) continue;
    const auto is_strong = [&](ValueId write) {
      return kernel_[write].memory.strength != ir::Strength::Weak && kernel_[write].memory.scope == ir::Scope::Device;
    };
    const auto is_update = [&](ValueId write) { return kernel_[write].op == Op::Atomic; };
    const bool has_scope =
        std::ranges::all_of(own.writes, [&](ValueId write) { return is_strong(write) || !is_update(write); });
    if ((has_scope && is_counter(own)) ||
        (std::ranges::all_of(own.writes, is_strong) && (is_flag(own) || is_turn(own) || is_lock(own)))) {
      reliances.insert({values::Premise::StartsAtZero, kernel_[own.event->instruction].site});
    }
  }
}

bool Protocols::orders(ValueId first, ValueId second, Decoder& decoder) {
  return std::ranges::any_of(handovers_, [&](const Handover& handover) {
    const auto hands_over = [&](ValueId from, ValueId to) {
      return (handover.released[0][from] && handover.acquired[0][to]) ||
             (handover.released[1][from] && handover.acquired[1][to]);
    };
    const bool forwards = hands_over(first, second), backwards = hands_over(second, first);
    const bool is_alone = !handover.is_alone.empty() && handover.is_alone[first] && handover.is_alone[second];
    if (is_alone || handover.takes_turns)
      return (is_alone || (forwards && backwards)) && decoder.agree(handover.read, handover.read);
    const auto is_writer = [&](size_t side) {
      return handover.writers.empty() ||
             std::ranges::any_of(handover.writers, [&](const Conditions& facts) { return decoder.meets(side, facts); });
    };
    return (forwards && is_writer(0) && decoder.agree(handover.written, handover.read)) ||
           (backwards && is_writer(1) && decoder.agree(handover.read, handover.written));
  });
}

}  // namespace syncprove::global
