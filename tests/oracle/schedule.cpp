// Which thread runs next, and when asynchronous operations end. Vector clocks show races under any schedule, but what
// an mbarrier does depends on timing; so some launches hold part of the threads back for as long as others can run.
#include "oracle/machine.h"

namespace syncprove::oracle {
namespace {

/// A thread that spins must not keep the others from running.
constexpr int kLongestTurn = 2000;
/// How often all waits may time out to no effect before that counts as a deadlock.
constexpr int kIdleTimeouts = 16;
/// Lanes need not run together, so some launches let `activemask` see only a few of those on one path.
constexpr uint64_t kLeastPatience = 50;
constexpr uint64_t kMostPatience = 50'000;

}  // namespace

Outcome Machine::run() && {
  const bool is_random = launch_.seed != 0;
  const int longest_turn = random_.pick({4, 40, kLongestTurn});
  patience_ = launch_.seed % 4 == 1 ? kLeastPatience : kMostPatience;
  if (is_random && program_.depends_on_pace) choose_pace();
  for (const Thread& thread : threads_) {
    if (!thread.has_exited) make_runnable(thread.id);
  }
  while (!is_stopped_) {
    if (runnable_.empty()) {
      if (!unblock()) break;
      continue;
    }
    if (is_random && !copies_.empty()) land(copies_[random_.below(copies_.size())]);
    if (!in_flight_.empty() && random_.percent(signal_percent_)) deliver_signal();
    Thread& thread = threads_[take_from(runnable_)];
    turn_ = is_random ? random_.between(1, longest_turn) : kLongestTurn;
    for (; turn_ > 0 && !thread.waiting_at && !thread.has_exited && !is_stopped_; --turn_) {
      if (keeps_warps_together_ && is_ahead_of_its_warp(thread)) break;
      step(thread);
    }
    if (thread.waiting_at) {
      arrive(thread, *thread.waiting_at);
    } else if (!thread.has_exited) {
      make_runnable(thread.id);
    }
    try_active_mask(thread.id / kWarpSize);
  }
  if (!is_stopped_ && live_threads_ != 0) report_deadlock();
  if (!is_stopped_ && live_threads_ == 0) {
    check_watches();
    check_leaks();
  }
  outcome_.global_words = memory_.written_global_words();
  return std::move(outcome_);
}

void Machine::choose_pace() {
  signal_percent_ = random_.pick({0, 0, 3, 100});
  signals_overtake_slow_threads_ = signal_percent_ != 0 || random_.percent(50);
  if (random_.percent(15)) return;
  const uint32_t unit = random_.pick({1U, kWarpSize, kWarpSize, kWarpSize, 4 * kWarpSize, threads_per_block_});
  // A lane that runs ahead would pass a wait for those that miss the phase.
  keeps_warps_together_ = unit > 1 && random_.percent(40);
  // Roles are often played by the first lane of a warp.
  const uint32_t chosen = random_.below(warps_.size()) * kWarpSize;
  const auto unit_of = [&](uint32_t id) { return id - id % threads_per_block_ % unit; };
  const bool chosen_is_slow = random_.percent(60);
  for (Thread& thread : threads_) thread.is_slow = (unit_of(thread.id) == unit_of(chosen)) == chosen_is_slow;
}

bool Machine::is_ahead_of_its_warp(const Thread& thread) const {
  const auto is_at_test = [](const Thread& lane) {
    return lane.frame.routine->code[lane.frame.next].op == Op::TestWait;
  };
  if (!is_at_test(thread)) return false;
  const size_t first = thread.id - thread.id % kWarpSize;
  const auto is_behind = [&](const Thread& lane) {
    return lane.rank == thread.rank && lane.is_slow == thread.is_slow && !lane.has_exited && !lane.waiting_at &&
           (!is_at_test(lane) || lane.all_passed_waits < thread.all_passed_waits);
  };
  return std::any_of(threads_.begin() + first, threads_.begin() + std::min(first + kWarpSize, threads_.size()),
                     is_behind);
}

void Machine::make_runnable(uint32_t id) { (threads_[id].is_slow ? held_back_ : runnable_).push_back(id); }

uint32_t Machine::take_from(std::deque<uint32_t>& queue) {
  if (launch_.seed != 0) std::swap(queue.front(), queue[random_.below(queue.size())]);
  const uint32_t id = queue.front();
  queue.pop_front();
  return id;
}

bool Machine::unblock() {
  if (!in_flight_.empty() && (held_back_.empty() || signals_overtake_slow_threads_)) {
    deliver_signal();
    return true;
  }
  if (!held_back_.empty()) {
    runnable_.push_back(take_from(held_back_));
    return true;
  }
  const size_t progress = ordering_.recorded() + threads_.size() - live_threads_;
  idle_timeouts_ = std::exchange(progress_at_timeout_, progress) == progress ? idle_timeouts_ + 1 : 0;
  if (idle_timeouts_ == kIdleTimeouts) return false;
  for (auto& [address, barrier] : mbarriers_) wake(barrier.suspended);
  return !runnable_.empty() || !held_back_.empty();
}

}  // namespace syncprove::oracle
