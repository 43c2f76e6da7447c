#include "roles/pacing.h"

#include "roles/producers.h"

namespace syncprove::roles {
namespace {

using Pace = Strand::Pace;

/// A strand that does not lead comes to a checkpoint only after this many turns of its loops.
constexpr int kMaxTurnsUnchecked = 3;

bool can_run(const State& state, const Strand& strand) {
  if (strand.status != Strand::Status::AtPhase) return strand.status <= Strand::Status::Turned;
  const auto phase = state.phases.find(strand.channel);
  return phase == state.phases.end() || phase->second.has_left(strand.parity);
}

}  // namespace

Pacing::Pacing(const values::Context& context, const QuietRegions& quiet, const Registers& registers)
    : kernel_(context.kernel),
      flow_(context.flow),
      graph_(context.recorder.graph),
      quiet_(quiet),
      fills_(find_filling_blocks(kernel_, flow_)),
      lengths_vary_(registers.has_varying_length()),
      has_flattened_loop_(registers.has_flattened_loop()) {}

uint64_t Pacing::bit_of(const Strand& strand) {
  const std::pair warp(strand.rank, strand.lanes().front() / ir::kWarpSize);
  const auto index = std::find(warps_.begin(), warps_.end(), warp) - warps_.begin();
  if (index == std::ssize(warps_)) warps_.push_back(warp);
  return uint64_t{1} << index % 64;
}

uint64_t Pacing::feeders(uint32_t channel) const {
  channel = graph_.first_in_row(channel);
  const values::Channel& own = graph_.channels[channel];
  for (uint32_t other = channel + 1; other-- > 0;) {
    if (feeders_[other] != 0 && graph_.channels[other].block == own.block && graph_.channels[other].count == own.count)
      return feeders_[other];
  }
  // Whoever has fed nothing yet may be about to.
  uint64_t idle = ~uint64_t{0};
  for (uint32_t other = 0; other < graph_.channels.size(); ++other) idle &= ~feeders_[other];
  return idle;
}

void Pacing::note_contribution(State& state, uint32_t channel, const Strand& strand, bool is_of_copy) {
  if (is_of_copy) copiers_[graph_.first_in_row(channel)] |= bit_of(strand);
  feeders_[channel] |= bit_of(strand);
  feeders_[graph_.first_in_row(channel)] |= bit_of(strand);
  state.phases.at(channel).contributors |= bit_of(strand);
}

bool Pacing::rests_before(Strand& strand, const ir::Instruction& next) {
  if (!ir::is_rendezvous(next)) return false;
  strand.idle_in = ir::kNone;
  if (!fills_[strand.group.block]) return false;
  note_producer(strand);
  // A wait on an mbarrier is a rest in itself.
  const bool rests = strand.pace == Pace::OwesRest && next.op != ir::Op::AwaitPhase;
  strand.pace = rests ? Pace::Resting : Pace::Free;
  return rests;
}

/// If a producer asked early whether there is another tile, the consumers would finish this one once for each answer.
/// But where tiles differ in length, it must keep up in order that both skip the same ones.
bool Pacing::rests_before_branch(Strand& strand) {
  const ir::BlockId id = strand.group.block;
  if (strand.pace == Pace::Resting || !produces(strand) || lengths_vary_) return false;
  for (const size_t side : {0, 1}) {
    const std::optional<ir::Loop> left = quiet_.role_loop_left(kernel_, id, side);
    if (left && left->contains(id) && quiet_.has_role_loop({left->header + 1, id})) strand.pace = Pace::Resting;
  }
  return strand.pace == Pace::Resting;
}

/// In a cluster each producer also feeds the other blocks, so none may lag behind the others by a rest.
bool Pacing::rests_after(Strand& strand, ir::Loop loop) {
  if (!produces(strand) || graph_.blocks > 1 || lengths_vary_ || !quiet_.ends_turn(loop)) return false;
  strand.pace = Pace::Resting;
  return true;
}

/// Roles that skip the same turns, as for an empty tile, must skip them together: no invariant can say that all the
/// turns between two roles are idle.
void Pacing::note_turn(State& state, Strand& strand, bool goes_round) {
  const ir::BlockId header = strand.group.block;
  // A loop in which it meets nobody is no step of a pipeline.
  if (quiet_.after_loop[header] != ir::kNone) return;
  const bool was_idle = goes_round && strand.idle_in == header;
  strand.pace = Pace::OwesRest;
  if (!quiet_.may_idle[header]) return;
  if (strand.idle_in == ir::kNone || !flow_.loop_at(strand.idle_in).contains(header)) strand.idle_in = header;
  if (!goes_round) return;
  // A loop that idles in all its turns or in none needs no such care.
  if (was_idle && strand.busy_in == header && keep_idlers_in_step()) throw StartAgain();
  if (!was_idle) strand.busy_in = header;
  if (!keeps_idlers_in_step_) return;
  if (fills_[header]) strand.pace = Pace::Resting;
  if (was_idle && !std::exchange(strand.has_kept_up, true)) let_others_keep_up(state);
}

void Pacing::note_exit(State& state) const {
  if (keeps_idlers_in_step_) let_others_keep_up(state);
}

/// They take their next turn with no checkpoint before it, at which they would be one behind.
void Pacing::let_others_keep_up(State& state) const {
  for (Strand& other : state.strands) {
    if (other.status != Strand::Status::Turned || !quiet_.may_idle[other.group.block] ||
        std::exchange(other.has_kept_up, true))
      continue;
    other.status = Strand::Status::Running;
    other.pace = Pace::OwesRest;
  }
}

bool Pacing::leads(const State& state, const Strand& strand) {
  return !produces(strand) || std::ranges::all_of(state.strands, [&](const Strand& other) { return produces(other); });
}

bool Pacing::goes_together() const { return graph_.blocks > 1 || has_flattened_loop_; }

void Pacing::release_at_checkpoint(State& state) const {
  for (Strand& other : state.strands) {
    other.wakings = 0;
    if (goes_together() && other.status == Strand::Status::Turned) other.status = Strand::Status::Running;
  }
}

bool Pacing::needs_checkpoint(const State& state, Strand& strand) {
  return leads(state, strand) || ++strand.turns > kMaxTurnsUnchecked;
}

uint64_t Pacing::find_awaited(const State& state, uint64_t needed_producers) {
  uint64_t awaited = 0;
  for (const Strand& waiting : state.strands) {
    const bool is_needed = !produces(waiting) || (bit_of(waiting) & needed_producers) != 0;
    if (waiting.status == Strand::Status::AtPhase && is_needed && !can_run(state, waiting))
      awaited |= feeders(waiting.channel) & ~state.phases.at(waiting.channel).contributors;
  }
  return awaited;
}

uint64_t Pacing::find_awaited_copiers(const State& state) {
  uint64_t awaited = 0;
  for (const Strand& waiting : state.strands) {
    if (waiting.status != Strand::Status::AtPhase || produces(waiting) || can_run(state, waiting)) continue;
    const Phase& phase = state.phases.at(waiting.channel);
    const uint32_t row = graph_.first_in_row(waiting.channel);
    const uint64_t missing = feeders(waiting.channel) & ~phase.contributors;
    if (feeders_[row] == 0) {
      // The role that starts a flattened loop feeds its own mbarriers first, and misleads `feeders`.
      awaited |= has_flattened_loop_ ? producers_ : missing;
    } else if (missing == 0) {
      awaited |= producers_ & ~phase.contributors;
    } else if ((copiers_[row] & missing) != 0) {
      awaited |= missing;
    }
  }
  // A producer may have several warps, which meet at a barrier.
  const auto needs_others = [&](const Strand& one) {
    return one.status == Strand::Status::AtBarrier && (bit_of(one) & awaited) != 0;
  };
  if (std::ranges::any_of(state.strands, needs_others)) awaited |= producers_;
  return awaited;
}

/// Consumers go round their loops when everybody else has come to rest, and producers go on only when needed. Consumers
/// that go round together all get their data first.
std::optional<size_t> Pacing::choose(State& state, size_t last) {
  const bool together = goes_together();
  const uint64_t awaited = find_awaited(state, find_awaited(state, 0));
  const uint64_t pressing = together ? find_awaited_copiers(state) : 0;
  std::optional<size_t> chosen;
  int most_urgent = 0;
  for (size_t i = 0; i < state.strands.size(); ++i) {
    const Strand& candidate = state.strands[i];
    if (!can_run(state, candidate)) continue;
    const bool has_turned = candidate.status == Strand::Status::Turned;
    const uint64_t bit = bit_of(candidate);
    const int urgency = !rests(candidate)       ? (has_turned && leads(state, candidate) ? 3 : 5)
                        : (bit & pressing) != 0 ? 4
                        : (bit & awaited) != 0  ? 2
                                                : 1;
    // With nothing to go by, producers take turns.
    const bool is_due = together && urgency == 1 && most_urgent == 1 && chosen <= last && i > last;
    if (urgency <= most_urgent && !is_due) continue;
    most_urgent = urgency;
    chosen = i;
  }
  return chosen && rests(state.strands[*chosen]) ? wake(state, *chosen) : chosen;
}

bool Pacing::rests(const Strand& strand) {
  return strand.pace == Pace::Resting || (strand.status == Strand::Status::AtPhase && produces(strand));
}

/// The same producer in each block of a cluster has to take the same path through a step, as when they share a copy. So
/// one that lags goes first, before a checkpoint forgets which path that is.
size_t Pacing::wake(State& state, size_t needed) {
  const Strand& own = state.strands[needed];
  const auto twin = std::ranges::find_if(state.strands, [&](const Strand& other) {
    return other.focus == own.focus && other.group.position() == own.group.position() && other.wakings < own.wakings &&
           rests(other) && can_run(state, other);
  });
  const size_t woken = twin != state.strands.end() ? twin - state.strands.begin() : needed;
  ++state.strands[woken].wakings;
  return woken;
}

}  // namespace syncprove::roles
