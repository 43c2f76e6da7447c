// Multistage pipelines over a ring of slots in shared memory.
#pragma once

#include "continuation.cuh"

namespace syncprove {
namespace detail {

// The producing side of a pipeline: the steps that have started and are not yet complete.
template <class Team, class Slot, int Stages, class Produce>
class Prefetcher {
  using Result = ::cuda::std::invoke_result_t<Produce&, int, Slot&>;
  static_assert(kIsContinuationOf<Result, Team>, "produce must return a continuation of the pipeline's team");
  static_assert(Stages >= 2, "a pipeline needs two stages");
  using Work = decltype(Access::work(::cuda::std::declval<Result>()));

 public:
  static constexpr int kAhead = Stages - 1;

  SYNCPROVE_DEVICE Prefetcher(const Team& team, Slot (&ring)[Stages], int steps, Produce& produce)
      : team_(team), steps_(steps), produce_(produce), current_(&ring[0]), previous_(&ring[Stages - 1]) {
    SYNCPROVE_UNROLL()
    for (int step = 0; step < kAhead; ++step) started_[step] = start(step < steps, step, ring[step]);
  }

  SYNCPROVE_DEVICE Slot& current_slot() const { return *current_; }

  // Completes this thread's part of the current step, or of one `Later`. The wait is harmless past the end, and
  // without a condition a checker need not reason about which steps exist.
  template <int Later>
  SYNCPROVE_DEVICE void complete(bool exists = true) const {
    if constexpr (Work::kUsesGroup) Ptx::wait_group<kAhead - 1 - Later>();
    if (exists) finish_after_group(team_, started_[Later]);
  }

  // Refills the slot of the step before `step`, whose readers must have passed a barrier, and moves on.
  SYNCPROVE_DEVICE void advance(int step) {
    SYNCPROVE_UNROLL()
    for (int i = 1; i < kAhead; ++i) started_[i - 1] = started_[i];
    started_[kAhead - 1] = start(step < steps_ - kAhead, step + kAhead, *previous_);
    previous_ = current_;
    current_ += slot_ == Stages - 1 ? 1 - Stages : 1;
    slot_ = slot_ == Stages - 1 ? 0 : slot_ + 1;
  }

  SYNCPROVE_DEVICE void drain() const {
    if constexpr (Work::kUsesGroup) Ptx::wait_group<0>();
    team_.sync();
  }

 private:
  // Every step commits a group, even an empty one past the end, so that one constant wait count is always right.
  // Groups that the callbacks commit themselves only make the wait stricter.
  SYNCPROVE_DEVICE Work start(bool exists, int step, Slot& slot) const {
    Work work = {};
    if (exists) work = Access::work(produce_(step, slot));
    if constexpr (Work::kUsesGroup) Ptx::commit_group();
    return work;
  }

  const Team& team_;
  int steps_;
  Produce& produce_;
  int slot_ = 0;
  // Carried along rather than derived from the index, for which ptxas would find the ring's address anew in every step.
  Slot* current_;
  Slot* previous_;
  // Oldest first. Shifted rather than indexed by slot, which keeps it in registers.
  Work started_[kAhead];
};

}  // namespace detail

// For each step from 0 to steps - 1, calls `produce(step, slot)`, which starts copies into the slot and returns their
// continuation, and later `consume(step, slot)`, in which the whole team may use the slot. Producing runs as far ahead
// as the ring allows. On return no copy is in flight and the team has synchronized, so the ring can be reused.
template <class Team, class Slot, int Stages, class Produce, class Consume>
SYNCPROVE_DEVICE void run_pipeline(const Team& team, Slot (&ring)[Stages], int steps, Produce&& produce,
                                   Consume&& consume) {
  detail::Prefetcher<Team, Slot, Stages, Produce> prefetcher(team, ring, steps, produce);
  SYNCPROVE_UNROLL(1)
  for (int step = 0; step < steps; ++step) {
    prefetcher.template complete<0>();
    team.sync();
    Slot& slot = prefetcher.current_slot();
    prefetcher.advance(step);
    consume(step, slot);
  }
  prefetcher.drain();
}

// The same for a consumer that reads through the async proxy, as wgmma does: `consume` only starts its reads, and
// `await_reads()` waits for them. The pipeline adds the proxy fence, and issues the next copies between the two calls.
template <class Team, class Slot, int Stages, class Produce, class Consume, class AwaitReads>
SYNCPROVE_DEVICE void run_pipeline(const Team& team, Slot (&ring)[Stages], int steps, Produce&& produce,
                                   Consume&& consume, AwaitReads&& await_reads) {
  static_assert(Stages >= 3, "asynchronous reads need three stages");
  detail::Prefetcher<Team, Slot, Stages, Produce> prefetcher(team, ring, steps, produce);
  prefetcher.template complete<0>(steps > 0);
  detail::Ptx::fence_shared_for_async_proxy();
  SYNCPROVE_UNROLL(1)
  for (int step = 0; step < steps; ++step) {
    team.sync();
    consume(step, prefetcher.current_slot());
    // The fence stalls behind fresh copies, so the next step is completed and fenced before more are issued.
    prefetcher.template complete<1>(step + 1 < steps);
    detail::Ptx::fence_shared_for_async_proxy();
    prefetcher.advance(step);
    await_reads();
  }
  prefetcher.drain();
}

}  // namespace syncprove
