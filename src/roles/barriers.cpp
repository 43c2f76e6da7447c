// Block barriers, named barriers and the cluster barrier, among strands.
#include <fmt/core.h>

#include "ir/async.h"
#include "roles/scheduler.h"

namespace syncprove::roles {
namespace {

using ir::Op;
using values::Event;
using Kind = values::Problem::Kind;
using Status = Strand::Status;

std::vector<Strand*> waiting_at(State& state, uint32_t channel) {
  std::vector<Strand*> waiting;
  for (Strand& strand : state.strands) {
    if (strand.status == Status::AtBarrier && strand.channel == channel) waiting.push_back(&strand);
  }
  return waiting;
}

}  // namespace

Scheduler::Step Scheduler::arrive_at_barrier(ir::ValueId id) {
  const ir::Instruction& barrier = kernel_[id];
  const Value number = settled(barrier.operands[0]), count = settled(barrier.operands[1]);
  if (number->level != domain::Level::Block || count->level != domain::Level::Block)
    return make_uniform({number, count}, barrier.site, ir::kNone);
  if (!number->scalar() || !count->scalar())
    throw values::GiveUp{barrier.site, "a barrier's number or count is not known" + evaluator_.fixing_hint(count, {})};
  Strand& own = strand();
  const int64_t threads = count->constant.offset;
  const uint32_t channel = channels_.named(own.rank, number->constant.offset, barrier.site);
  if (threads < 0 || threads % ir::kWarpSize != 0 || (threads == 0 && barrier.op == Op::BarrierArrive))
    fail(Kind::Deadlock, {barrier.site},
         fmt::format("a barrier's count of {} is not a number of whole warps", threads));
  join_round(id, channel, threads);
  if (threads == 0) {
    release_block(channel);
    return Step::Interrupted;
  }
  if (!has_whole_warps()) fail(Kind::DivergentBarrier, {barrier.site}, "");
  count_arrival(id, channel);
  return barrier.op == Op::Barrier ? Step::Interrupted : Step::Done;
}

void Scheduler::join_round(ir::ValueId id, uint32_t channel, int64_t threads) {
  const ir::Instruction& barrier = kernel_[id];
  Strand& own = strand();
  Round& round = state_.rounds.try_emplace(channel, Round{threads}).first->second;
  switch (round.join(own.lanes(), threads, barrier.op == Op::Barrier)) {
    case Round::Joined::OtherCount:
      fail(Kind::PhaseSlip, {barrier.site}, "threads that meet at a barrier may disagree about its count");
    case Round::Joined::Again:
      fail(Kind::PhaseSlip, {barrier.site}, "a warp may arrive at a barrier again before the others have arrived once");
    case Round::Joined::Twice: context_.recorder.report({Kind::DoubleArrival, {barrier.site}}); break;
    case Round::Joined::Once: break;
  }
  if (barrier.op != Op::BarrierArrive) {
    own.status = Status::AtBarrier;
    own.channel = channel;
  }
}

void Scheduler::count_arrival(ir::ValueId id, uint32_t channel) {
  const Round& round = state_.rounds.at(channel);
  const int64_t threads = round.threads, count = round.counted();
  if (count > threads) {
    fail(Kind::PhaseSlip, {kernel_[id].site},
         fmt::format("{} threads may arrive at a barrier that counts {}", count, threads));
  }
  channels_[channel].count = threads;
  record({.kind = Event::Kind::Arrive, .instruction = id, .number = channel, .orders_memory = true}, strand());
  if (count == threads) release_named(channel, id);
}

void Scheduler::resume_from_barrier(const std::vector<Strand*>& waiting) {
  Value result = nullptr;
  for (Strand* strand : waiting) {
    const ir::ValueId id = instruction_at(*strand);
    if (kernel_[id].detail != kernel_[instruction_at(*waiting.back())].detail)
      fail(Kind::DivergentBarrier, {kernel_[id].site, kernel_[instruction_at(*waiting.back())].site}, "");
    if (!context_.slice.contains(id)) continue;
    if (result == nullptr)
      result = algebra_.fresh_symbol({{0, kernel_[id].width == 1 ? 1 : ir::kMaxThreads}, domain::Level::Block});
    strand->group.values[context_.slice.slot[id]] = result;
  }
  for (Strand* strand : waiting) {
    strand->status = Status::Running;
    ++strand->group.offset;
  }
}

void Scheduler::release_named(uint32_t channel, ir::ValueId id) {
  const std::vector<Strand*> waiting = waiting_at(state_, channel);
  LaneMask gone_on = state_.rounds.at(channel).arrived;
  for (const Strand* strand : waiting) gone_on = gone_on - strand->lanes();
  if (!waiting.empty() && !gone_on.empty() && kernel_[instruction_at(*waiting[0])].detail != 0) {
    fail(Kind::PhaseSlip, {kernel_[instruction_at(*waiting[0])].site},
         "a barrier that reduces may be met by one that only arrives");
  }
  state_.rounds.erase(channel);
  record({Event::Kind::Complete, id, channel}, strand());
  for (const Strand* strand : waiting)
    record(
        {.kind = Event::Kind::Await, .instruction = instruction_at(*strand), .number = channel, .orders_memory = true},
        *strand);
  for (const Strand* strand : waiting) {
    if (kernel_[instruction_at(*strand)].op == Op::WordBarrier) leave_word(*strand);
  }
  resume_from_barrier(waiting);
}

void Scheduler::release_block(uint32_t channel) {
  const LaneMask living = state_.living(channels_[channel].block);
  if (state_.rounds.at(channel).arrived != living) return;
  state_.rounds.erase(channel);
  const std::vector<Strand*> waiting = waiting_at(state_, channel);
  const ir::ValueId first = instruction_at(*waiting[0]);
  values::Problem meeting{Kind::MatchedBarriers};
  std::map<ir::ValueId, LaneMask> lanes_at;
  for (const Strand* strand : waiting)
    lanes_at[instruction_at(*strand)] = lanes_at[instruction_at(*strand)] | strand->lanes();
  bool aligned = false;
  for (const auto& [id, lanes] : lanes_at) {
    meeting.sites.push_back(kernel_[id].site);
    if (!kernel_.sync_points[kernel_[id].index].aligned) continue;
    aligned = true;
    if ((lanes.whole_warps() & living) != lanes) meeting.kind = Kind::DivergentBarrier;
  }
  if (lanes_at.size() > 1 && aligned) context_.recorder.report(std::move(meeting));
  if (living != algebra_.pool().all()) context_.recorder.report({Kind::ExitBeforeBarrier, {kernel_[first].site}});
  record({.kind = Event::Kind::Barrier,
          .instruction = first,
          .number = lanes_at.size() == 1 ? kernel_[first].index : ir::kNone,
          .guard = focus_on(living)->guard(),
          .access = {.channel = channel}},
         *waiting[0]);
  resume_from_barrier(waiting);
}

Scheduler::Step Scheduler::cluster_barrier(ir::ValueId id) {
  const ir::Instruction& instruction = kernel_[id];
  const uint32_t channel = channels_.cluster(instruction.site);
  const bool arrives = instruction.op == Op::ClusterArrive;
  Strand& own = strand();
  if ((instruction.index & ir::kAligned) != 0 && !has_whole_warps()) return wait_for_warp();
  if (own.cluster_phase.has_value() == arrives) {
    fail(Kind::Deadlock, {instruction.site},
         arrives ? "a thread may arrive at the cluster barrier twice with no wait between"
                 : "a thread may wait at the cluster barrier without having arrived");
  }
  if (own.cluster_phase == state_.cluster_parity) {
    own.status = Status::AtBarrier;
    own.channel = channel;
    return Step::Interrupted;
  }
  record({.kind = arrives ? Event::Kind::Arrive : Event::Kind::Await,
          .instruction = id,
          .number = channel,
          .orders_memory = static_cast<ir::Ordering>(instruction.immediate) != ir::Ordering::Relaxed,
          .only_shared = (instruction.index & ir::kOnlyShared) != 0,
          .orders_tensors = (instruction.index & ir::kOrdersTensors) != 0},
         own);
  own.cluster_phase = arrives ? std::optional(state_.cluster_parity) : std::nullopt;
  own.has_met_cluster |= !arrives;
  take_viewpoint();
  if (arrives) complete_cluster_barrier();
  return Step::Done;
}

void Scheduler::complete_cluster_barrier() {
  const auto has_arrived = [&](const Strand& other) { return other.cluster_phase == state_.cluster_parity; };
  if (state_.strands.empty() || !std::all_of(state_.strands.begin(), state_.strands.end(), has_arrived)) return;
  const uint32_t channel = channels_.cluster(kernel_.site);
  state_.cluster_parity = !state_.cluster_parity;
  record({Event::Kind::Complete, ir::kNone, channel}, state_.strands[0]);
  for (Strand* waiting : waiting_at(state_, channel)) waiting->status = Status::Running;
}

void Scheduler::report_deadlock() {
  std::vector<ir::SiteId> sites;
  for (const Strand& waiting : state_.strands) {
    const ir::SiteId site = kernel_[instruction_at(waiting)].site;
    if (std::find(sites.begin(), sites.end(), site) == sites.end()) sites.push_back(site);
    if (waiting.status != Status::AtPhase) continue;
    const Phase& phase = state_.phases.at(waiting.channel);
    const Value bytes = state_.knowledge->simplify(phase.bytes);
    if (const std::string hint = evaluator_.fixing_hint(bytes, 0); phase.pending == 0 && !hint.empty())
      throw values::GiveUp{site, "the bytes that an mbarrier expects are not known to be those that are copied" + hint};
  }
  fail(Kind::Deadlock, std::move(sites), "all threads may end up waiting");
}

}  // namespace syncprove::roles
