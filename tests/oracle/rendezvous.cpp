// Block barriers count warps, each of which arrives once all its live lanes wait (PTX ISA, "bar, barrier"). Of the
// warp-level instructions only `bar.warp.sync` orders memory. Nobody waits for a thread that has exited, and nothing
// is ordered after what it did since its last barrier.
#include <algorithm>
#include <bit>

#include "oracle/machine.h"

namespace syncprove::oracle {
namespace {

bool is_block_barrier(Op op) { return op == Op::BarSync || op == Op::BarArrive || op == Op::BarRed; }

/// The barrier itself keeps the threads that wait at one of these.
bool is_split_wait(Op op) { return op == Op::TestWait || op == Op::ClusterWait; }

std::vector<uint32_t> threads_of(uint32_t warp, uint32_t lanes) {
  std::vector<uint32_t> threads;
  threads.reserve(std::popcount(lanes));
  for (; lanes != 0; lanes &= lanes - 1) threads.push_back(warp * 32 + std::countr_zero(lanes));
  return threads;
}

}  // namespace

void Machine::arrive(Thread& thread, const Instruction& instruction) {
  Warp& warp = warps_[thread.id / kWarpSize];
  const uint32_t lane = 1U << thread.id % kWarpSize;
  if (is_split_wait(instruction.op)) return;
  if (instruction.op == Op::Wgmma) return arrive_at_product(thread);
  if (is_block_barrier(instruction.op)) {
    warp.at_block_barrier |= lane;
    if (warp.at_block_barrier == warp.live) arrive_as_warp(thread.id / kWarpSize);
  } else if (instruction.op == Op::ActiveMask) {
    if (warp.at_active_mask == 0) warp.gathering_since = outcome_.steps;
    warp.at_active_mask |= lane;
  } else {
    warp.at_warp_operation |= lane;
    try_warp_operation(thread);
  }
}

void Machine::advance_warp(uint32_t index) {
  const Warp& warp = warps_[index];
  if (warp.live != 0 && warp.at_block_barrier == warp.live) arrive_as_warp(index);
  for (const uint32_t id : threads_of(index, warp.at_warp_operation)) {
    if (threads_[id].waiting_at) try_warp_operation(threads_[id]);
  }
}

void Machine::try_warp_operation(const Thread& thread) {
  const auto mask_of = [&](const Thread& lane) -> uint32_t {
    return takes_whole_warp(lane.waiting_at->op) ? ~0U : read(lane, lane.waiting_at->sources.back()).bits;
  };
  Warp& warp = warps_[thread.id / kWarpSize];
  const Instruction& instruction = *thread.waiting_at;
  const uint32_t mask = mask_of(thread);
  if ((mask >> thread.id % kWarpSize & 1) == 0) {
    is_stopped_ = true;
    return report(Event::BadWarpOperation, thread, instruction);
  }
  if ((mask & warp.live & ~warp.at_warp_operation) != 0) return;
  const std::vector<uint32_t> lanes = threads_of(thread.id / kWarpSize, mask & warp.live);
  for (const uint32_t id : lanes) {
    const Instruction& other = *threads_[id].waiting_at;
    if (other.op != instruction.op || other.mode != instruction.mode || mask_of(threads_[id]) != mask) return;
    if (takes_whole_warp(instruction.op) && &other != &instruction) return;
  }

  check_masks(thread, mask);
  if ((mask & warp.existing & ~warp.live) != 0) report(Event::ExitBeforeBarrier, thread, instruction);
  warp.at_warp_operation &= ~mask;
  const bool converges = takes_whole_warp(instruction.op) && launch_.allowances.converged_lanes;
  if (converges) order_lanes(lanes);
  if (instruction.op == Op::WarpSync) {
    order_lanes(lanes);
  } else if (instruction.op >= Op::Alloc) {
    if (!run_tensor_collective(lanes)) return;
  } else if (instruction.op == Op::Shfl) {
    shuffle(lanes);
  } else if (instruction.op == Op::Match) {
    match(lanes);
  } else if (takes_whole_warp(instruction.op)) {
    move_matrices(lanes);
  } else if (instruction.op == Op::Elect) {
    elect(lanes, mask);
  } else {
    reduce(lanes);
  }
  if (converges) order_lanes(lanes);
  resume(lanes);
}

void Machine::order_lanes(Lanes lanes) {
  Clock clock;
  ordering_.release(lanes, clock);
  ordering_.acquire(lanes, std::move(clock), lanes.size() == live_threads_);
}

// A lane that is named here but went through with other partners causes no hang if it then exits, or comes to a like
// instruction.
void Machine::check_masks(const Thread& thread, uint32_t mask) {
  Warp& warp = warps_[thread.id / kWarpSize];
  std::array<uint32_t, kWarpSize>& last_masks = warp.last_masks[thread.waiting_at];
  for (const uint32_t id : threads_of(thread.id / kWarpSize, mask & warp.existing)) {
    uint32_t& last = last_masks[id % kWarpSize];
    if (threads_[id].waiting_at == thread.waiting_at) {
      last = mask;
    } else if (last != 0 && (last >> thread.id % kWarpSize & 1) == 0) {
      report(Event::BadWarpOperation, thread, *thread.waiting_at);
    }
  }
}

// The lanes at the earliest `activemask` go on once no other can join them, or when they have waited long enough.
void Machine::try_active_mask(uint32_t index) {
  Warp& warp = warps_[index];
  if (warp.at_active_mask == 0) return;
  const auto waits = [&](uint32_t id) { return threads_[id].waiting_at != nullptr; };
  if (outcome_.steps - warp.gathering_since < patience_ && !std::ranges::all_of(threads_of(index, warp.live), waits))
    return;
  std::vector<uint32_t> lanes = threads_of(index, warp.at_active_mask);
  const Thread& first =
      threads_[std::ranges::min(lanes, {}, [&](uint32_t id) { return threads_[id].waiting_at->ptx_line; })];
  std::erase_if(lanes, [&](uint32_t id) { return threads_[id].waiting_at != first.waiting_at; });
  uint32_t mask = 0;
  for (const uint32_t id : lanes) mask |= 1U << id % kWarpSize;
  for (const uint32_t id : lanes) write(threads_[id], first.waiting_at->results.at(0), {mask, kFromThreadId});
  report(Event::ActiveMaskRead, first, *first.waiting_at);
  warp.at_active_mask &= ~mask;
  warp.gathering_since = outcome_.steps;
  resume(lanes);
}

void Machine::arrive_as_warp(uint32_t warp) {
  const auto id_of = [&](const Thread& lane) { return read(lane, lane.waiting_at->sources.at(0)).bits % 16; };
  const std::vector<uint32_t> lanes = threads_of(warp, warps_[warp].live);
  const Thread& first = threads_[lanes[0]];
  for (const uint32_t id : lanes) {
    check_alignment(Event::DivergentBarrier, first, threads_[id]);
    if (id_of(threads_[id]) != id_of(first)) return;
  }

  const Instruction& instruction = *first.waiting_at;
  const bool has_count = instruction.sources.size() == (instruction.op == Op::BarRed ? 3 : 2);
  Block& block = blocks_[first.rank];
  Barrier& barrier = block.barriers[id_of(first)];
  const uint32_t count = has_count ? read(first, instruction.sources[1]).bits : 0;
  const std::vector<uint32_t>& arrived = barrier.arrived_warps;
  const auto in_warps = [&](uint32_t threads) {
    return ((threads != 0 ? threads : threads_per_block_) - 1) / kWarpSize;
  };
  if (std::count(arrived.begin(), arrived.end(), warp) != 0 ||
      (!arrived.empty() && in_warps(count) != in_warps(barrier.expected_threads))) {
    report(Event::BarrierMisuse, first, instruction);
  }
  barrier.expected_threads = count;
  if (!has_count && !barrier.waiting.empty()) {
    check_alignment(Event::WarpsAtDifferentBarriers, threads_[barrier.waiting[0]], first);
  }
  barrier.arrived_warps.push_back(warp);
  warps_[warp].at_block_barrier = 0;
  ordering_.release(lanes, barrier.clock);
  if (instruction.op == Op::BarArrive) {
    resume(lanes);
  } else {
    barrier.waiting.insert(barrier.waiting.end(), lanes.begin(), lanes.end());
  }
  try_barrier(block, barrier);
}

void Machine::try_barrier(const Block& block, Barrier& barrier) {
  if (barrier.arrived_warps.empty()) return;
  const bool has_everyone = barrier.waiting.size() == block.live_threads;
  const bool is_counted = barrier.expected_threads != 0;
  if (is_counted ? barrier.arrived_warps.size() * kWarpSize < barrier.expected_threads : !has_everyone) return;
  if (!barrier.waiting.empty()) {
    const Thread& first = threads_[barrier.waiting[0]];
    if (block.live_threads != volume(launch_.block)) report(Event::ExitBeforeBarrier, first, *first.waiting_at);
    reduce(barrier.waiting);
    ordering_.acquire(barrier.waiting, std::move(barrier.clock), barrier.waiting.size() == live_threads_);
    resume(barrier.waiting);
  }
  barrier = {};
}

// One instruction reached through different calls counts as two barriers, as it would be after inlining.
void Machine::check_alignment(Event event, const Thread& a, const Thread& b) {
  if (!a.waiting_at->is_aligned && !b.waiting_at->is_aligned) return;
  const auto same_call = [](const Frame& x, const Frame& y) { return x.routine == y.routine && x.next == y.next; };
  const bool same_calls = std::equal(a.callers.begin(), a.callers.end(), b.callers.begin(), b.callers.end(), same_call);
  if (a.waiting_at != b.waiting_at || !same_calls) {
    outcome_.add({event, {a.id, a.waiting_at->ptx_line}, {b.id, b.waiting_at->ptx_line}});
  }
}

void Machine::resume(Lanes participants) {
  for (const uint32_t id : participants) {
    threads_[id].waiting_at = nullptr;
    make_runnable(id);
  }
}

void Machine::report_deadlock() {
  const bool has_split_wait = std::any_of(threads_.begin(), threads_.end(), [](const Thread& thread) {
    return thread.waiting_at && is_split_wait(thread.waiting_at->op);
  });
  std::optional<Finding> deadlock;
  for (const Thread& thread : threads_) {
    if (!thread.waiting_at) continue;
    const Op op = thread.waiting_at->op;
    // The mask of a shuffle or vote names a lane that never comes.
    if (!has_split_wait && !is_block_barrier(op) && op != Op::WarpSync && op != Op::Alloc && op != Op::Dealloc)
      report(Event::BadWarpOperation, thread, *thread.waiting_at);
    const Site site{thread.id, thread.waiting_at->ptx_line};
    if (!deadlock) deadlock = {Event::Deadlock, site, site};
    if (site.ptx_line != deadlock->first.ptx_line) deadlock->second = site;
  }
  if (deadlock) outcome_.add(*deadlock);
}

}  // namespace syncprove::oracle
