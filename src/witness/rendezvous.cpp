#include "witness/rendezvous.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace syncprove::witness {
namespace {

using ir::Signal;
using Kind = ProtocolFault::Kind;

constexpr int64_t kMaxCount = (1 << 20) - 1;
constexpr int64_t kNamedBarriers = 16;
/// Channels are keyed by an mbarrier's address, or by one of these.
constexpr uint64_t kFirstNamedKey = uint64_t{1} << 40, kClusterKey = kFirstNamedKey - 1;

}  // namespace

Rendezvous::Rendezvous(const ir::Kernel& kernel, unsigned threads_per_block, unsigned blocks, Hazards& hazards)
    : kernel_(kernel),
      threads_per_block_(threads_per_block),
      warps_per_block_((threads_per_block + ir::kWarpSize - 1) / ir::kWarpSize),
      hazards_(hazards),
      warps_clocks_(warps_per_block_ * blocks),
      threads_(size_t{threads_per_block} * blocks),
      warps_(size_t{warps_per_block_} * blocks),
      living_(blocks, threads_per_block),
      visits_(blocks),
      cluster_(channel_at(kClusterKey)) {
  for (unsigned thread = 0; thread < threads_.size(); ++thread)
    ++warps_[warp_of({thread / threads_per_block, thread % threads_per_block})].living;
}

uint32_t Rendezvous::channel_at(uint64_t key) {
  const auto [entry, is_new] = numbers_.try_emplace(key, channels_.size());
  if (is_new) channels_.emplace_back();
  return entry->second;
}

void Rendezvous::report(Kind kind, std::vector<Actor> actors) {
  if (std::none_of(faults.begin(), faults.end(), [&](const ProtocolFault& known) { return known.kind == kind; }))
    faults.push_back({kind, std::move(actors)});
}

void Rendezvous::note(std::vector<Event>& events, Actor actor, bool is_async) {
  const Event event{actor, warps_clocks_.now(warp_of(actor)), is_async};
  const bool repeats =
      !events.empty() && events.back().stamp.agent == event.stamp.agent && events.back().is_async == is_async;
  repeats ? void(events.back() = event) : events.push_back(event);
}

void Rendezvous::require_after(Actor actor, uint32_t number, uint32_t back, Kind kind) {
  const Channel& channel = channels_[number];
  if (channel.phases < channel.first_phase + back ||
      warps_clocks_.has_seen(warp_of(actor), number, channel.phases - back))
    return;
  for (const Event& earlier : channel.given[back]) {
    if (earlier.is_async || !warps_clocks_.is_before(earlier.stamp, warp_of(actor)))
      return report(kind, {earlier.actor, actor});
  }
}

void Rendezvous::contribute(Actor actor, uint32_t channel, bool is_async) {
  require_after(actor, channel, 1, Kind::EarlyArrival);
  note(channels_[channel].given[0], actor, is_async);
  warps_clocks_.release(warp_of(actor), channel);
}

void Rendezvous::complete(uint32_t number, Actor last) {
  Channel& channel = channels_[number];
  for (const auto& [events, kind] :
       {std::pair(&channel.waits, Kind::MissedPhase), std::pair(&channel.expectations, Kind::LateExpectation)}) {
    for (const Event& event : *events) {
      if (!warps_clocks_.has_heard(number, event.stamp)) report(kind, {event.actor, last});
    }
    events->clear();
  }
  channel.given = {{{}, std::move(channel.given[0]), std::move(channel.given[1])}};
  channel.last_votes = std::exchange(channel.votes, {});
  channel.pending = channel.expected;
  ++channel.phases;
  warps_clocks_.complete(number);
  hazards_.clocks().complete(number);
}

Progress Rendezvous::hold(Actor actor, uint32_t channel) {
  threads_[thread_of(actor)].waiting = actor;
  threads_[thread_of(actor)].channel = channel;
  return Progress::Blocked;
}

void Rendezvous::acquire(Actor actor, uint32_t channel, bool orders_memory) {
  threads_[thread_of(actor)].waiting.reset();
  if (!warps_clocks_.has_seen(warp_of(actor), channel, channels_[channel].phases - 1))
    warps_clocks_.acquire(warp_of(actor), channel);
  if (orders_memory || hazards_.has_fenced()) hazards_.clocks().acquire(thread_of(actor), channel);
}

std::optional<uint32_t> Rendezvous::live_mbarrier(Actor actor, const Place& mbarrier) {
  const uint32_t number = channel_at(mbarrier.address);
  const std::optional<Event>& created = channels_[number].created;
  if (!created) {
    report(Kind::Uninitialised, {actor});
    return std::nullopt;
  }
  if (!warps_clocks_.is_before(created->stamp, warp_of(actor))) report(Kind::Uninitialised, {created->actor, actor});
  return number;
}

std::optional<Ending> Rendezvous::ending_on(Actor actor, const Place& mbarrier) {
  const auto number = live_mbarrier(actor, mbarrier);
  return number ? std::optional(Ending{ir::Queue::Mbarrier, false, *number, channels_[*number].phases}) : std::nullopt;
}

void Rendezvous::touch(const Touch& touch) {
  if (touch.place.space != ir::Space::Shared || touch.bytes == 0) return;
  const uint64_t address = touch.place.address, end = std::min(address + touch.bytes, kClusterKey);
  for (auto entry = numbers_.lower_bound(address - address % ir::kMbarrierBytes);
       entry != numbers_.end() && entry->first < end; ++entry) {
    if (const std::optional<Event>& created = channels_[entry->second].created)
      report(Kind::PlainAccess, {created->actor, {touch.block, touch.thread, touch.instruction}});
  }
}

std::optional<int64_t> Rendezvous::signal(Actor actor, const Place& mbarrier, Signal kind, int64_t amount,
                                          bool releases) {
  const bool counts_bytes = kind == Signal::Expect || kind == Signal::Deliver;
  // That is a fault only once the mbarrier is used.
  if (kind == Signal::Init && amount == 0) return 0;
  if (!counts_bytes && kind != Signal::Invalidate && (amount < 1 || amount > kMaxCount)) {
    report(Kind::BadCount, {actor});
    return std::nullopt;
  }
  if (kind == Signal::Init || kind == Signal::Invalidate) {
    Channel& channel = channels_[channel_at(mbarrier.address)];
    // The lanes of a warp that create it together get only a warning.
    const bool is_together = channel.created && channel.created->actor.instruction == actor.instruction &&
                             warp_of(channel.created->actor) == warp_of(actor) &&
                             channel.created->actor.thread < actor.thread;
    if (kind == Signal::Init && channel.created && !is_together)
      report(Kind::Reinitialised, {channel.created->actor, actor});
    if (kind == Signal::Invalidate && !channel.created) report(Kind::Uninitialised, {actor});
    // At the end of a pipeline that is only a warning.
    const bool ends_alone = kind == Signal::Invalidate && kernel_[actor.instruction].op == ir::Op::Signal;
    for (size_t back = 0; ends_alone && back < (channel.waits.empty() ? 2 : 1); ++back) {
      const auto copy = std::ranges::find(channel.given[back], true, &Event::is_async);
      if (copy != channel.given[back].end()) report(Kind::EndedEarly, {copy->actor, actor});
    }
    channel = {.mbarrier = mbarrier,
               .expected = amount,
               .pending = amount,
               .phases = channel.phases,
               .first_phase = channel.phases};
    if (kind == Signal::Init) channel.created = {actor, warps_clocks_.now(warp_of(actor))};
    return 0;
  }
  const auto number = live_mbarrier(actor, mbarrier);
  if (!number) return std::nullopt;
  Channel& channel = channels_[*number];
  const int64_t token = 2 * int64_t{*number} + (channel.phases - channel.first_phase) % 2;
  const bool follows_copies = kind == Signal::ArriveAfterCopies || kind == Signal::ExpectCopies;
  if (kind == Signal::Drop) {
    channel.expected -= amount;
    return token;
  }
  const bool commits = kind == Signal::ArriveAfterProducts;
  if (kind == Signal::Arrive || kind == Signal::ArriveAfterCopies || commits) channel.pending -= amount;
  if (channel.pending < 0) {
    report(Kind::Overflow, {actor});
    return std::nullopt;
  }
  if (counts_bytes) channel.bytes += kind == Signal::Expect ? amount : -amount;
  if (commits) trust_earlier_commits(actor);
  if (follows_copies || commits)
    hazards_.tie(thread_of(actor), commits ? ir::Queue::TensorCore : ir::Queue::Copy, *number, channel.phases);
  // The ISA can be read as saying that `st.async` releases what came before it, so no error may rest on the contrary.
  const ir::Instruction& step = kernel_[actor.instruction];
  const bool is_store = step.op == ir::Op::BulkCopy && ir::BulkCopy(step).route == ir::BulkCopy::Route::Value;
  if (is_store || commits || (kind == Signal::Arrive && (releases || hazards_.has_fenced())))
    hazards_.clocks().release(thread_of(actor), *number);
  const bool is_async = follows_copies || commits || kind == Signal::Deliver;
  visit(actor, mbarrier.block,
        is_async ? std::optional(Ending{ir::Queue::Mbarrier, false, *number, channel.phases}) : std::nullopt);
  if (kind == Signal::Expect) {
    require_after(actor, *number, 1, Kind::EarlyArrival);
    note(channel.expectations, actor);
  } else {
    contribute(actor, *number, is_async);
  }
  if (channel.pending != 0 || channel.bytes != 0) return token;
  if (step.op == ir::Op::Signal && (step.index & ir::kNoComplete) != 0) report(Kind::FinalArrival, {actor});
  complete(*number, actor);
  return token;
}

/// That they may arrive after this one is only a warning.
void Rendezvous::trust_earlier_commits(Actor actor) {
  const auto is_earlier = [&](const Event& event) {
    const ir::Instruction& step = kernel_[event.actor.instruction];
    return thread_of(event.actor) == thread_of(actor) && event.actor.instruction != actor.instruction &&
           step.op == ir::Op::Signal && static_cast<Signal>(step.detail) == Signal::ArriveAfterProducts;
  };
  for (Channel& channel : channels_) {
    for (std::vector<Event>& events : channel.given) {
      for (Event& event : events) event.is_async &= !is_earlier(event);
    }
  }
  for (auto& visits : visits_) std::erase_if(visits, [&](const auto& entry) { return is_earlier(entry.second.event); });
}

std::optional<bool> Rendezvous::has_ended(Actor actor, const Place& mbarrier, int64_t parity) {
  const auto number = live_mbarrier(actor, mbarrier);
  if (!number) return std::nullopt;
  return (channels_[*number].phases - channels_[*number].first_phase) % 2 != (parity & 1);
}

Progress Rendezvous::await_phase(Actor actor, const Place& mbarrier, int64_t parity_or_token, bool acquires) {
  const auto number = live_mbarrier(actor, mbarrier);
  if (!number) return Progress::Stuck;
  Channel& channel = channels_[*number];
  if (kernel_[actor.instruction].detail != 0 && parity_or_token / 2 != *number) {
    report(Kind::ForeignToken, {actor});
    return Progress::Stuck;
  }
  if ((channel.phases - channel.first_phase) % 2 == (parity_or_token & 1)) return hold(actor, *number);
  require_after(actor, *number, 2, Kind::StaleWait);
  // A test that comes too late only fails.
  if (kernel_[actor.instruction].op != ir::Op::PeekPhase) note(channel.waits, actor);
  threads_[thread_of(actor)].waiting.reset();
  if (channel.phases > channel.first_phase) acquire(actor, *number, acquires);
  return Progress::Done;
}

void Rendezvous::complete_barrier_if_due(uint32_t number, Actor last) {
  Channel& channel = channels_[number];
  // Without a count, it is for all the warps that are left.
  const auto first = warps_.begin() + static_cast<ptrdiff_t>(channel.block) * warps_per_block_;
  const auto warps = std::count_if(first, first + warps_per_block_, [](const Warp& warp) { return warp.living > 0; });
  if (channel.pending == 0 || channel.pending < (channel.expected != 0 ? channel.expected : warps * ir::kWarpSize))
    return;
  complete(number, last);
  channel.pending = 0;
}

void Rendezvous::count_warp(Warp& warp) {
  if (warp.gathered.empty() || warp.gathered.size() < warp.living) return;
  const Actor first = warp.gathered[0];
  const uint32_t number = threads_[thread_of(first)].channel;
  for (const Actor lane : std::exchange(warp.gathered, {})) {
    threads_[thread_of(lane)].ticket = channels_[number].phases;
    hazards_.clocks().release(thread_of(lane), number);
  }
  if (const std::vector<Event>& met = channels_[number].given[0];
      !met.empty() && kernel_[met[0].actor.instruction].detail != kernel_[first.instruction].detail)
    report(Kind::MixedReduction, {met[0].actor, first});
  contribute(first, number, false);
  channels_[number].pending += ir::kWarpSize;
  complete_barrier_if_due(number, first);
}

Progress Rendezvous::barrier(Actor actor, int64_t id, int64_t count, std::array<int64_t, 2>& votes) {
  if (id < 0 || id >= kNamedBarriers) return Progress::Stuck;
  const uint32_t number = channel_at(kFirstNamedKey + actor.block * kNamedBarriers + id);
  const bool waits = kernel_[actor.instruction].op == ir::Op::Barrier;
  Channel& channel = channels_[number];
  Thread& thread = threads_[thread_of(actor)];
  if (!thread.waiting) {
    Warp& warp = warps_[warp_of(actor)];
    const auto is_aligned = [&](ir::ValueId step) {
      return kernel_[step].op == ir::Op::Barrier && kernel_.sync_points[kernel_[step].index].aligned;
    };
    if (const Actor first = warp.gathered.empty() ? actor : warp.gathered[0];
        first.instruction != actor.instruction && (threads_[thread_of(first)].channel != number ||
                                                   is_aligned(first.instruction) || is_aligned(actor.instruction))) {
      report(Kind::SplitWarp, {first, actor});
      return Progress::Stuck;
    }
    if (count < 0 || count % ir::kWarpSize != 0 ||
        (channel.pending != 0 && channel.expected != count && channel.expected != 0 && count != 0)) {
      report(Kind::BadCount, {actor});
      return Progress::Stuck;
    }
    channel.id = id;
    channel.block = actor.block;
    channel.expected = count;
    channel.votes = {is_unknown(channel.votes[0]) || is_unknown(votes[0]) ? kUnknown : channel.votes[0] + votes[0],
                     channel.votes[1] + 1};
    hold(actor, number);
    warp.gathered.push_back(actor);
    count_warp(warp);
  }
  if (!thread.ticket || (waits && *thread.ticket == channel.phases)) return Progress::Blocked;
  // The run lets a later round end before this thread has looked; it then cannot tell what the thread acquired.
  if (waits && *thread.ticket + 1 != channel.phases) return Progress::Stuck;
  if (waits) acquire(actor, number, true);
  thread.ticket.reset();
  thread.waiting.reset();
  votes = channel.last_votes;
  return Progress::Done;
}

void Rendezvous::complete_cluster_if_due(Actor last) {
  Channel& channel = channels_[cluster_];
  if (channel.pending != 0 && channel.pending == std::accumulate(living_.begin(), living_.end(), int64_t{0}))
    complete(cluster_, last);
}

Progress Rendezvous::cluster_barrier(Actor actor, bool arrives, bool orders_memory) {
  Thread& thread = threads_[thread_of(actor)];
  Channel& channel = channels_[cluster_];
  if (thread.cluster_ticket.has_value() == arrives) return Progress::Stuck;
  if (!arrives && thread.cluster_ticket == channel.phases) return hold(actor, cluster_);
  thread.cluster_ticket = arrives ? std::optional(channel.phases) : std::nullopt;
  if (!arrives) {
    acquire(actor, cluster_, true);
    return Progress::Done;
  }
  if (orders_memory || hazards_.has_fenced()) hazards_.clocks().release(thread_of(actor), cluster_);
  warps_clocks_.release(warp_of(actor), cluster_);
  ++channel.pending;
  complete_cluster_if_due(actor);
  return Progress::Done;
}

void Rendezvous::visit(Actor actor, unsigned block, std::optional<Ending> ending) {
  if (block == actor.block) return;
  // No cluster barrier has shown that the block has started.
  if (living_[block] == 0 || !warps_clocks_.has_seen(warp_of(actor), cluster_, 0)) report(Kind::PeerExit, {actor});
  visits_[block][{warp_of(actor), actor.instruction}] = {{actor, warps_clocks_.now(warp_of(actor))}, ending};
}

void Rendezvous::meet_in_warpgroup(Actor actor) {
  std::vector<unsigned> warps;
  const unsigned first = actor.thread / ir::kWarpgroupSize * ir::kWarpgroupSize;
  for (unsigned thread = first; thread < std::min(first + ir::kWarpgroupSize, threads_per_block_);
       thread += ir::kWarpSize)
    warps.push_back(warp_of({actor.block, thread}));
  warps_clocks_.meet(warps);
}

void Rendezvous::exit(unsigned block, unsigned thread) {
  const Actor actor{block, thread};
  Warp& warp = warps_[warp_of(actor)];
  --living_[block];
  --warp.living;
  channels_[cluster_].pending -= threads_[thread_of(actor)].cluster_ticket == channels_[cluster_].phases ? 1 : 0;
  count_warp(warp);
  for (uint32_t number = 0; warp.living == 0 && number < channels_.size(); ++number) {
    if (channels_[number].id && channels_[number].block == block) complete_barrier_if_due(number, actor);
  }
  complete_cluster_if_due(actor);
  if (living_[block] > 0) return;
  for (const auto& [who, visit] : visits_[block]) {
    bool is_known = false;
    for (unsigned own = block * warps_per_block_; own < (block + 1) * warps_per_block_; ++own) {
      is_known |= visit.ending ? warps_clocks_.has_seen(own, visit.ending->channel, visit.ending->phase)
                               : warps_clocks_.is_before(visit.event.stamp, own);
    }
    if (!is_known) report(Kind::PeerExit, {visit.event.actor});
  }
}

void Rendezvous::report_deadlock() {
  ProtocolFault fault;
  std::map<std::pair<uint32_t, ir::ValueId>, size_t> stalls;
  for (const Thread& thread : threads_) {
    if (!thread.waiting) continue;
    const auto [entry, is_new] = stalls.try_emplace({thread.channel, thread.waiting->instruction}, fault.stalls.size());
    const Channel& channel = channels_[thread.channel];
    const int64_t everyone =
        channel.id ? living_[channel.block] : std::accumulate(living_.begin(), living_.end(), int64_t{0});
    const int64_t arrivals = channel.mbarrier || channel.expected != 0 ? channel.expected : everyone;
    if (is_new) {
      fault.actors.push_back(*thread.waiting);
      fault.stalls.push_back({*thread.waiting, 0, channel.mbarrier, channel.id,
                              channel.mbarrier ? channel.pending : arrivals - channel.pending, arrivals, channel.bytes,
                              channel.phases - channel.first_phase});
    }
    ++fault.stalls[entry->second].threads;
  }
  if (!fault.stalls.empty()) faults.push_back(std::move(fault));
}

}  // namespace syncprove::witness
