#include "global/protocols.h"

#include <algorithm>

namespace syncprove::global {

using ir::AtomicOp;
using ir::Op;
using ir::ValueId;
using Test = Gate::Test;

Passed Protocols::pass(const Gate& gate) {
  Lapse lapse{translator_.loops_of(gate.address)};
  std::ranges::copy(translator_.loops_of(gate.target), std::back_inserter(lapse.headers));
  return find_passed(source_, paths_, gate, lapse, false);
}

Protocols::Handover& Protocols::add_handover(ValueId write, const Gate& gate, Conditions writers) {
  explain({&write, 1});
  explain(gate.reads);
  return handovers_.emplace_back(Handover{address_of(write), gate.address,
                                          find_released_in_turn(source_, paths_, write), pass(gate).acquired,
                                          std::move(writers)});
}

/// A store ends a release sequence, so what earlier blocks released goes on only if this one acquires and releases.
bool Protocols::passes_order_on(ValueId write, const Gate& gate, const Fenced& released, const Fenced& acquired) const {
  return kernel_[write].op == Op::Atomic ||
         (is_either(acquired, write) &&
          std::ranges::all_of(gate.reads, [&](ValueId read) { return is_either(released, read); }));
}

/// Each block adds 1 to a word once. So the one that draws the last ticket knows that all have.
bool Protocols::is_ticket(const Word& word) {
  for (const Gate* gate : word.gates) {
    const ValueId addition = gate->reads[0];
    if (gate->is_polled || gate->test == Test::Unequal || gate->reads.size() != 1 || !paths_.sole_thread(addition))
      continue;
    const bool wraps = is_atomic(kernel_[addition], AtomicOp::Increment);
    const std::optional<Team> team =
        wraps || value_of(addition, true) == algebra_.one() ? team_of(addition, true) : std::nullopt;
    if (!team) continue;
    const Value last = algebra_.add(team->size, -1);
    // An increment starts again past its limit, which no ticket before the last may reach.
    const Value limit = wraps ? translator_.evaluate(kernel_[addition].operands[2]) : last;
    const Marks is_last = pass(*gate).gate;
    std::vector<ValueId> resets = word.writes;
    std::erase(resets, addition);
    const auto is_reset = [&](ValueId write) {
      return address_of(write) == gate->address && is_last[write] &&
             (kernel_[write].op != Op::Atomic || is_signal(kernel_[write]));
    };
    if (limit == nullptr || !std::ranges::all_of(resets, is_reset) || !equals(gate->target, last, *gate) ||
        !(limit->is(-1) || polynomials_.is_natural(layout_.with_conditions({}), algebra_.subtract(limit, last))))
      continue;
    add_handover(addition, *gate, team->facts).is_alone = is_last;
    // The last block has seen every addition, which is order enough for the word itself.
    explain(resets);
    resets_.insert(resets.begin(), resets.end());
    return true;
  }
  return false;
}

/// Only one block writes each word: once, or a larger number in each turn of a loop.
bool Protocols::is_flag(const Word& word) {
  const ValueId write = word.writes[0];
  if (word.writes.size() != 1 || !paths_.sole_thread(write)) return false;
  const Value address = address_of(write), value = value_of(write, false);
  std::vector<Value> turns = turns_around(write);
  const bool rises = !turns.empty() && !domain::mentions(address, turns.back()->atom());
  if (rises) {
    if (value == nullptr || !translator_.is_of_block(value) || !polynomials_.is_natural({}, algebra_.add(value, -1)))
      return false;
    const auto [step, start] = polynomials_.divide(value, turns.back());
    if (step->scalar().value_or(0) < 1 || domain::mentions(start, turns.back()->atom())) return false;
    turns.pop_back();
  }
  const std::optional<Conditions> writers = tells(write, {address}, block_and(turns));
  const size_t known = handovers_.size();
  for (const Gate* gate : writers ? word.gates : std::vector<const Gate*>()) {
    const bool is_unequal = gate->test == Test::Unequal;
    if (!translator_.is_of_block(gate->address) || !translator_.is_of_block(gate->target) ||
        (is_unequal ? !gate->target->is(0) : !rises && gate->target->range.low < 1))
      continue;
    Handover& handover = add_handover(write, *gate, *writers);
    if (rises) std::tie(handover.value, handover.target) = std::pair(value, is_unequal ? algebra_.one() : gate->target);
  }
  return handovers_.size() > known;
}

/// Each block waits for a number of its own, and leaves the next one. The last may leave 0, whose turn is over.
bool Protocols::is_turn(const Word& word) {
  const ValueId write = word.writes[0];
  if (word.writes.size() != 1 || !paths_.sole_thread(write)) return false;
  for (const Gate* gate : word.gates) {
    const Value next = algebra_.add(gate->target, 1);
    const auto passes_on = [&](ValueId id) { return translator_.express(id) == next || kernel_.constant(id) == 0; };
    const ValueId left = operand_of(write, false);
    const bool is_choice =
        left != ir::kNone && (kernel_[left].op == Op::Select ||
                              (kernel_[left].op == Op::Phi && !source_.flow.is_header(paths_.block_of[left])));
    const bool leaves_next =
        is_choice ? std::ranges::all_of(
                        std::span(kernel_[left].operands).subspan(kernel_[left].op == Op::Select ? 1 : 0), passes_on)
                  : value_of(write, false) == next || value_of(write, true) == algebra_.one();
    if (!leaves_next || gate->test == Test::Unequal ||
        !polynomials_.is_natural(translator_.launch_facts(), gate->target) || address_of(write) != gate->address)
      continue;
    const std::optional<Conditions> writers =
        tells(write, {gate->address, gate->target}, block_and(turns_around(write)));
    const Passed passed = pass(*gate);
    if (!writers || !passed.gate[write] ||
        !passes_order_on(write, *gate, find_released_in_turn(source_, paths_, write), passed.acquired))
      continue;
    const size_t section = handovers_.size() + 1;
    add_handover(write, *gate, *writers).section = section;
    return true;
  }
  return false;
}

bool Protocols::add_section(const Word& word, const Gate& gate, std::span<const ValueId> releases, size_t section) {
  Lapse lapse{translator_.loops_of(gate.address), {releases.begin(), releases.end()}};
  Value address = gate.address;
  // Any thread that may take a lock holds it only for itself.
  bool by_thread = !paths_.sole_thread(word.writes);
  if (!translator_.is_of_block(address)) {
    // Only the first phase has the address in the terms of the accesses that the lock guards.
    std::set<Value> addresses;
    for (const ValueId read : gate.reads) {
      for (const Place& place : translator_.places_of(read).all) addresses.insert(place.address);
      std::ranges::copy(paths_.loops_around(read), std::back_inserter(lapse.headers));
    }
    if (addresses.size() != 1) return false;
    address = *addresses.begin();
    by_thread |= std::ranges::any_of(source_.graph.events, [&](const values::Event& event) {
      return event.kind == values::Event::Kind::Access && is_among(gate.reads, event.instruction) &&
             event.access.address != nullptr && event.access.address->level != domain::Level::Block;
    });
  }
  if (by_thread && gate.is_forwarded) return false;
  Passed passed = find_passed(source_, paths_, read_anew(paths_, gate, releases), lapse, by_thread);
  Fenced released = find_released(source_, paths_, releases, by_thread);
  if (!std::ranges::all_of(releases, [&](ValueId write) {
        return passed.gate[write] && passes_order_on(write, gate, released, passed.acquired);
      }))
    return false;
  handovers_.push_back({.written = address,
                        .read = address,
                        .released = std::move(released),
                        .acquired = std::move(passed.acquired),
                        .section = section,
                        .by_thread = by_thread});
  return true;
}

/// A thread gets past by changing the word from 0, and only such a thread puts 0 back.
bool Protocols::is_lock(const Word& word) {
  const auto takes = [&](ValueId write) {
    const ir::Instruction& step = kernel_[write];
    const bool swaps = is_atomic(step, AtomicOp::Exchange) ||
                       (is_atomic(step, AtomicOp::CompareSwap) && kernel_.constant(step.operands[2]) == 0);
    return swaps && kernel_.constant(step.operands.back()).value_or(0) != 0;
  };
  std::vector<ValueId> others = word.writes;
  std::erase_if(others, takes);
  const size_t known = handovers_.size();
  bool holds = !others.empty();
  for (const Gate* gate : word.gates) {
    if (!holds || gate->test != Test::Equal || !gate->target->is(0) || !std::ranges::all_of(gate->reads, takes))
      continue;
    std::vector<ValueId> releases;
    std::erase_if(others, [&](ValueId write) {
      if (address_of(write) != gate->address || value_of(write, false) != algebra_.zero()) return false;
      return releases.push_back(write), true;
    });
    holds = !releases.empty() && add_section(word, *gate, releases, known + 1);
  }
  if (!holds || !others.empty()) return handovers_.resize(known), false;
  explain(word.writes);
  // A look at the lock before the attempt to take it.
  for (const Gate* gate : word.gates) explain(gate->reads);
  return true;
}

Protocols::Order Protocols::orders(ValueId first, ValueId second, Decoder& decoder) {
  Order order = Order::None;
  for (const Handover& one : handovers_) {
    const auto is_writer = [&](size_t side) { return decoder.meets(side, one.writers); };
    if (one.section != 0) {
      for (const Handover& other : handovers_) {
        if (other.section == one.section && hands_over(one.released, first, other.acquired, second) &&
            hands_over(other.released, second, one.acquired, first) && is_writer(0) && is_writer(1) &&
            decoder.agree(one.read, other.read))
          order = std::max(order, one.by_thread && other.by_thread ? Order::Threads : Order::Blocks);
      }
      continue;
    }
    const auto leads = [&](size_t side) {
      return hands_over(one.released, side == 0 ? first : second, one.acquired, side == 0 ? second : first) &&
             is_writer(side) &&
             (side == 0 ? decoder.agree(one.written, one.read) : decoder.agree(one.read, one.written)) &&
             (one.value == nullptr || decoder.is_at_most(side, one.value, one.target));
    };
    const bool is_alone = !one.is_alone.empty() && one.is_alone[first] && one.is_alone[second];
    if (order == Order::None && (is_alone ? decoder.agree(one.read, one.read) : leads(0) || leads(1)))
      order = Order::Blocks;
  }
  return order;
}

}  // namespace syncprove::global
