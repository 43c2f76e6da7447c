// Hand-made grid barriers. Each block adds 1 to a counter in each round, and only once it is past the round before. So
// the count tells that all have. They all wait for that count, or the last of them tells the others through a flag.
#include <algorithm>

#include "global/protocols.h"

namespace syncprove::global {

using ir::AtomicOp;
using ir::BlockId;
using ir::Op;
using ir::ValueId;
using values::Problem;
using Test = Gate::Test;

/// The claim is carried back along all paths of the thread, and must come out the same at each turn of a loop.
bool Protocols::counts(Value value, Value unit, std::span<const ValueId> additions, BlockId block, ValueId before) {
  const std::optional<unsigned> thread = paths_.sole_thread(additions);
  const Value count = polynomials_.unknown({0, INT32_MAX}, domain::Level::Thread);
  const auto undo = [&](ValueId addition, Value excess) {
    domain::Substitution earlier(algebra_);
    earlier.replace(count->atom(), algebra_.add(count, 1));
    // Its ticket lies in the round that it belongs to.
    domain::for_each_atom(excess, [&](const Atom* atom) {
      const ValueId id = translator_.meaning_of(atom);
      if (id == ir::kNone) return;
      const ir::Instruction& step = kernel_[id];
      const bool is_quotient = step.op == Op::UDiv || step.op == Op::SDiv;
      if (!is_quotient && step.op != Op::URem && step.op != Op::SRem) return;
      const ValueId drawn = paths_.chosen(step.operands[0], thread);
      if (kernel_[drawn].op != Op::Element || kernel_[drawn].operands[0] != addition ||
          translator_.express(step.operands[1]) != unit)
        return;
      const Value ticket = translator_.express(drawn);
      earlier.replace(atom, is_quotient ? count : algebra_.subtract(ticket, algebra_.multiply(unit, count)));
    });
    return earlier(excess);
  };
  const auto enter = [&](BlockId id, size_t from, Value excess) {
    domain::Substitution earlier(algebra_);
    if (source_.flow.is_header(id)) {
      const Value turn = translator_.turn(id);
      earlier.replace(turn->atom(),
                      kernel_.blocks[id].predecessors[from] < id ? algebra_.zero() : algebra_.add(turn, 1));
    }
    for (const ValueId phi : kernel_.blocks[id].phis) {
      const Atom* own = translator_.express(phi)->atom();
      if (translator_.meaning_of(own) == phi) earlier.replace(own, translator_.express(kernel_[phi].operands[from]));
    }
    return earlier(excess);
  };
  // Beyond a loop's header, the symbol of a value in its body would stand for that of another turn.
  const auto has_stale_symbol = [&](BlockId id, Value excess) {
    if (!source_.flow.is_header(id)) return false;
    const auto is_fixed = [&](ValueId one) {
      return !source_.flow.loop_at(id).contains(paths_.block_of[one]) || source_.uniformity.is_constant(one);
    };
    bool is_found = false;
    domain::for_each_atom(excess, [&](const Atom* atom) {
      const ValueId own = translator_.meaning_of(atom);
      if (own == ir::kNone || is_fixed(own) || is_among(kernel_.blocks[id].phis, own)) return;
      is_found |= !ir::is_arithmetic(kernel_[own].op) || !std::ranges::all_of(kernel_[own].operands, is_fixed);
    });
    return is_found;
  };
  std::map<BlockId, Value> claims;
  std::vector<std::pair<BlockId, Value>> work{{block, algebra_.subtract(value, algebra_.multiply(unit, count))}};
  while (!work.empty()) {
    auto [id, excess] = work.back();
    work.pop_back();
    const ir::Block& here = kernel_.blocks[id];
    for (auto step = std::make_reverse_iterator(std::ranges::find(here.body, std::exchange(before, ir::kNone)));
         step != here.body.rend(); ++step) {
      if (is_among(additions, *step)) excess = undo(*step, excess);
    }
    if (excess->is(0)) continue;
    const auto [claim, is_new] = claims.try_emplace(id, excess);
    if (claim->second != excess || has_stale_symbol(id, excess) ||
        (id == Paths::kEntry && !domain::substitute(algebra_, excess, count->atom(), algebra_.zero())->is(0)))
      return false;
    for (size_t from = 0; is_new && from < here.predecessors.size(); ++from) {
      const BlockId other = here.predecessors[from];
      if (paths_.may_take(other, kernel_.blocks[other].successors[0] == id ? 0 : 1, thread))
        work.emplace_back(other, enter(id, from, excess));
    }
  }
  return true;
}

void Protocols::check_arrivals(std::span<const ValueId> additions, const Gate& gate) {
  for (const ValueId addition : additions) {
    if (!paths_.is_run_by_all_blocks(addition))
      problems.push_back({Problem::Kind::Deadlock,
                          {kernel_[gate.reads.back()].site, kernel_[addition].site},
                          "blocks wait for a count that some blocks may never add to"});
  }
}

void Protocols::add_meeting(std::vector<ValueId> additions, const Team& team, const Gate& gate,
                            const Fenced& acquired) {
  check_arrivals(additions, gate);
  explain(additions);
  explain(gate.reads);
  Fenced is_settled = find_released(source_, paths_, additions, false);
  for (const size_t way : {0, 1}) {
    for (ValueId id = 0; id < acquired[way].size(); ++id)
      is_settled[way][id] = is_settled[way][id] && acquired[way][id];
  }
  meetings_.push_back({std::move(additions), team.axes, std::move(is_settled)});
}

bool Protocols::is_barrier(const Word& word) {
  const std::vector<ValueId>& additions = word.writes;
  const Value address = address_of(additions[0]);
  const std::optional<unsigned> leader = paths_.sole_thread(additions);
  const auto adds_one = [&](ValueId write) {
    return address_of(write) == address && value_of(write, true) == algebra_.one() && paths_.is_enabled(write, leader);
  };
  if (!leader || !std::ranges::all_of(additions, adds_one)) return false;
  // Each word serves one round, or one word serves all.
  const std::vector<BlockId> loops = translator_.loops_of(address);
  const bool is_once = additions.size() == 1 && (!loops.empty() || paths_.loops_around(additions[0]).empty());
  const std::optional<Team> team = is_once || loops.empty() ? team_of(additions[0], is_once) : std::nullopt;
  const auto has_team = [&](ValueId write) { return team_of(write, false).has_value(); };
  if (!team || !std::all_of(additions.begin() + 1, additions.end(), has_team)) return false;
  const auto is_own = [&](const Gate& gate) { return paths_.sole_thread(gate.reads) == leader && !gate.is_forwarded; };
  const auto waits_for = [&](const Gate& gate, Value unit) {
    const auto is_due = [&](const auto& entry) { return counts(gate.target, unit, additions, entry.first.first); };
    return (is_once && gate.target == unit) ||
           (loops.empty() && is_own(gate) && std::ranges::all_of(gate.edges, is_due));
  };
  Gate all;
  const size_t known = handovers_.size();
  for (const Gate* gate : word.gates) {
    if (!gate->is_polled || gate->test == Test::Unequal || gate->address != address) continue;
    // The number of blocks may be an argument.
    Value unit = waits_for(*gate, team->size) ? team->size : nullptr;
    domain::for_each_atom(gate->target, [&](const Atom* atom) {
      if (unit == nullptr && translator_.is_parameter(atom) && waits_for(*gate, atom->value) &&
          equals(atom->value, team->size, *gate))
        unit = atom->value;
    });
    if (unit == nullptr) continue;
    // There is at least one block, so a way round the wait is for a count that is wrong.
    Gate wait = *gate;
    if (unit != team->size) wait.shortcuts.clear();
    if (is_once && gate->target == unit) add_handover(additions[0], wait, team->facts);
    if (is_own(*gate)) all.join(*gate);
    const Marks later = paths_.after(gate->reads[0]);
    const auto next = std::ranges::find_if(additions, [&](ValueId write) { return later[write]; });
    if (gate->test == Test::Equal && !is_once && next != additions.end())
      problems.push_back({Problem::Kind::Deadlock,
                          {kernel_[gate->reads[0]].site, kernel_[*next].site},
                          "a block may miss the count that it waits for, since others go on adding"});
  }
  if (!all.reads.empty()) {
    const Passed passed = find_passed(source_, paths_, all, {.writes = additions, .starts_passed = true}, false);
    if (std::ranges::all_of(additions, [&](ValueId write) { return passed.gate[write]; }) &&
        std::ranges::all_of(loops, [&](BlockId header) { return passed.on_entry[header]; }))
      return add_meeting(additions, *team, all, passed.acquired), true;
  }
  if (handovers_.size() > known) check_arrivals(additions, *word.gates[0]);
  return handovers_.size() > known;
}

ValueId Protocols::snapshot_of(Value symbol, const Word& flag, std::span<const ValueId> additions, Paths::Route there) {
  const ValueId element = translator_.meaning_of(symbol->atom());
  if (element == ir::kNone || kernel_[element].op != Op::Element) return ir::kNone;
  const ValueId read = kernel_[element].operands[0];
  there.forwards = false;
  there.thread = paths_.sole_thread(additions);
  if (!only_reads(kernel_, read) || !is_signal(kernel_[read]) || address_of(read) != address_of(flag.writes[0]) ||
      kernel_[read].memory.bytes != flag.event->access.bytes ||
      kernel_[element].width != 8 * flag.event->access.bytes || !paths_.is_enabled(read, there.thread))
    return ir::kNone;
  const auto stops = [&](ValueId id) { return id == read || is_among(additions, id); };
  const Marks near = paths_.spread(there, stops).reached;
  std::vector<ValueId> last;
  std::ranges::copy_if(additions, std::back_inserter(last), [&](ValueId id) { return near[id]; });
  const Marks before = paths_.spread({.starts = last, .forwards = false, .thread = there.thread}, stops).reached;
  const auto comes_between = [&](ValueId id) { return before[id]; };
  return near[read] || std::ranges::any_of(additions, comes_between) || std::ranges::any_of(flag.writes, comes_between)
             ? ir::kNone
             : read;
}

/// The block with the last ticket clears the counter and changes the flag. The others wait until the flag differs from
/// what it was before they added, or until it has the number of the round.
bool Protocols::is_relayed_barrier(const Word& counter, const Word& flag) {
  const auto drawn = std::ranges::find_if(counter.gates, [](const Gate* gate) {
    return !gate->is_polled && gate->test == Test::Equal && !gate->is_forwarded;
  });
  if (drawn == counter.gates.end()) return false;
  const Gate& ticket = **drawn;
  const std::vector<ValueId>& additions = ticket.reads;
  const Value address = address_of(flag.writes[0]);
  const std::optional<unsigned> leader = paths_.sole_thread(counter.writes);
  if (!leader || paths_.sole_thread(flag.writes) != leader || !translator_.loops_of(ticket.address).empty() ||
      !translator_.loops_of(address).empty())
    return false;
  const std::optional<Team> team = team_of(additions[0], false), listeners = team_of(flag.writes[0], false);
  if (!team || !listeners || team->axes != listeners->axes || !team->facts.empty() || !listeners->facts.empty())
    return false;

  std::vector<ValueId> resets, snapshots;
  const bool wraps = is_atomic(kernel_[additions[0]], AtomicOp::Increment);
  for (const ValueId write : counter.writes) {
    const bool adds = is_among(additions, write);
    if (!adds) resets.push_back(write);
    const bool fits = !adds ? value_of(write, false) == algebra_.zero() &&
                                  (kernel_[write].op == Op::Store || is_signal(kernel_[write]))
                      : wraps ? is_atomic(kernel_[write], AtomicOp::Increment) &&
                                    translator_.express(kernel_[write].operands[2]) == ticket.target
                              : value_of(write, true) == algebra_.one();
    if (!fits || address_of(write) != ticket.address || !paths_.is_enabled(write, leader)) return false;
  }
  const auto is_snapshot = [&](Value symbol, Paths::Route there) {
    snapshots.push_back(snapshot_of(symbol, flag, additions, there));
    return snapshots.back() != ir::kNone;
  };
  // Each write leaves the number of the round, or at least another number than before.
  bool is_numbered = true;
  for (const ValueId& write : flag.writes) {
    const ValueId left = operand_of(write, false);
    const auto follows_snapshot = [&] {
      const ir::Instruction& step = kernel_[left];
      return (step.op == Op::Add || step.op == Op::Xor) && kernel_.constant(step.operands[1]) == 1 &&
             is_snapshot(translator_.express(step.operands[0]), {.starts = {&write, 1}});
    };
    const bool numbers = value_of(write, true) == algebra_.one() ||
                         (left != ir::kNone &&
                          counts(translator_.express(left), algebra_.one(), additions, paths_.block_of[write], write));
    is_numbered &= numbers;
    if (address_of(write) != address || !is_signal(kernel_[write]) || !paths_.is_enabled(write, leader) ||
        (!numbers && (left == ir::kNone || !follows_snapshot())))
      return false;
  }
  // Mixed with numbers, a flipped bit could leave the flag as it is.
  if (!is_numbered && snapshots.size() != flag.writes.size()) return false;
  std::vector<ValueId> steps = additions;
  steps.insert(steps.end(), flag.writes.begin(), flag.writes.end());
  const Gate last = read_anew(paths_, ticket, steps);
  Gate all = last;
  for (const Gate* gate : flag.gates) {
    const auto waits = [&](const auto& entry) {
      return gate->test == Test::Unequal
                 ? entry.second != ir::kNone && is_snapshot(gate->target, {.blocks = {&entry.first.first, 1}})
                 : is_numbered && counts(gate->target, algebra_.one(), additions, entry.first.first);
    };
    const size_t known = snapshots.size();
    if (gate->is_polled && !gate->is_forwarded && gate->address == address &&
        paths_.sole_thread(gate->reads) == leader && std::ranges::all_of(gate->edges, waits))
      all.join(read_anew(paths_, *gate, additions));
    else
      snapshots.resize(known);
  }

  if (all.reads == additions) return false;
  const Passed is_last = find_passed(source_, paths_, last, {.writes = steps}, true);
  const Fenced told = find_released(source_, paths_, flag.writes, true);
  const Fenced arrived = find_released(source_, paths_, additions, true);
  Passed passed = find_passed(source_, paths_, all, {.writes = additions, .starts_passed = true}, false);
  // Whether the last block can get to its end, or to one of `ends`, before it has run one of `duties`.
  const auto shirks = [&](std::span<const ValueId> duties, std::span<const ValueId> ends) {
    std::vector<BlockId> starts;
    for (const auto& [edge, read] : last.edges) starts.push_back(kernel_.blocks[edge.first].successors[edge.second]);
    const Paths::Spread early =
        paths_.spread({.blocks = starts, .thread = leader}, [&](ValueId id) { return is_among(duties, id); });
    return early.meets_end || std::ranges::any_of(ends, [&](ValueId id) { return early.reached[id]; });
  };
  const auto all_are = [](std::span<const ValueId> ids, const Marks& marks) {
    return std::ranges::all_of(ids, [&](ValueId id) { return marks[id]; });
  };
  bool is_relayed = false;
  for (const size_t way : {0, 1}) {
    const bool holds = all_are(flag.writes, is_last.acquired[way]) && all_are(additions, told[way]) &&
                       all_are(resets, told[way]) && all_are(additions, passed.acquired[way]) &&
                       all_are(snapshots, arrived[way]);
    if (!holds) passed.acquired[way].assign(passed.gate.size(), false);
    is_relayed |= holds;
  }
  if (!is_relayed || !all_are(resets, is_last.gate) || !all_are(snapshots, passed.gate) ||
      shirks(flag.writes, additions) || (!wraps && shirks(resets, flag.writes)) ||
      !equals(ticket.target, algebra_.add(team->size, -1), ticket))
    return false;
  add_meeting(additions, *team, all, passed.acquired);
  for (const std::vector<ValueId>& accesses : {resets, snapshots, flag.writes}) explain(accesses);
  return true;
}

/// Two barriers may keep apart what neither does alone.
void Protocols::join_meetings() {
  if (meetings_.size() > 1) {
    Meeting all = meetings_[0];
    for (size_t i = 1; i < meetings_.size(); ++i) {
      const Meeting& other = meetings_[i];
      std::ranges::copy(other.arrivals, std::back_inserter(all.arrivals));
      std::ranges::copy(other.axes, std::back_inserter(all.axes));
      for (const size_t way : {0, 1}) {
        for (ValueId id = 0; id < all.is_settled[way].size(); ++id)
          all.is_settled[way][id] = all.is_settled[way][id] && other.is_settled[way][id];
      }
    }
    if (paths_.sole_thread(all.arrivals)) meetings_.push_front(std::move(all));
  }
  for (Meeting& one : meetings_) one.rounds.emplace(source_, paths_, one.arrivals, paths_.sole_thread(one.arrivals));
}

std::vector<Rounds*> Protocols::rounds_of(ValueId first, ValueId second, Decoder& decoder) {
  std::vector<Rounds*> found;
  for (Meeting& one : meetings_) {
    if (one.rounds && hands_over(one.is_settled, first, one.is_settled, second) &&
        std::ranges::all_of(one.axes, [&](Value index) { return decoder.agree(index, index); }))
      found.push_back(&*one.rounds);
  }
  return found;
}

}  // namespace syncprove::global
