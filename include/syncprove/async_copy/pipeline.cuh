// A multistage pipeline over a ring of slots in shared memory.
#pragma once

#include "continuation.cuh"

namespace syncprove {

// How `consume` reads its slot.
enum class Reads {
  // With loads that have finished when it returns.
  kSynchronous,
  // Through the async proxy, as wgmma does, and until the next call of `consume` returns. The pipeline adds the proxy
  // fence and leaves that slot alone. Finishing the last step's reads is up to the caller.
  kAsynchronous,
};

// For each step from 0 to steps - 1, calls `produce(step, slot)`, which starts copies into the slot and returns their
// continuation, and later `consume(step, slot)`, in which the whole team may use the slot. Producing runs as far ahead
// as the ring allows. On return no copy is in flight and the team has synchronized, so the ring can be reused.
template <Reads How = Reads::kSynchronous, class Team, class Slot, int Stages, class Produce, class Consume>
SYNCPROVE_DEVICE void run_pipeline(const Team& team, Slot (&ring)[Stages], int steps, Produce&& produce,
                                   Consume&& consume) {
  using detail::Ptx;
  static_assert(detail::kIsContinuationOf<decltype(produce(0, ring[0])), Team>,
                "produce must return a continuation of the pipeline's team");
  using Work = decltype(detail::Access::work(produce(0, ring[0])));
  constexpr bool kAsynchronous = How == Reads::kAsynchronous;
  constexpr int kAhead = Stages - (kAsynchronous ? 2 : 1);
  static_assert(kAhead >= 1, "a pipeline needs two stages, or three with asynchronous reads");

  // Every step commits a group, even an empty one past the end, so that one constant wait count is always right.
  // Groups that the callbacks commit themselves only make the wait stricter.
  const auto start = [&](bool exists, int step, int slot) {
    Work work = {};
    if (exists) work = detail::Access::work(produce(step, ring[slot]));
    if constexpr (Work::kUsesGroup) Ptx::commit_group();
    return work;
  };

  // Oldest first. Shifted rather than indexed by slot, which keeps it in registers.
  Work in_flight[kAhead];
  SYNCPROVE_UNROLL()
  for (int step = 0; step < kAhead; ++step) in_flight[step] = start(step < steps, step, step);

  int read_slot = 0;
  int write_slot = kAhead;
  SYNCPROVE_UNROLL(1)
  for (int step = 0; step < steps; ++step) {
    if constexpr (Work::kUsesGroup) Ptx::wait_group<kAhead - 1>();
    detail::finish_after_group(team, in_flight[0]);
    if constexpr (kAsynchronous) Ptx::fence_shared_for_async_proxy();
    // Publishes this step's slot, and shows that the last readers of the slot written next have finished.
    team.sync();

    // Whichever of the two only starts work goes first, so that the other overlaps it.
    if constexpr (kAsynchronous) consume(step, ring[read_slot]);
    SYNCPROVE_UNROLL()
    for (int i = 1; i < kAhead; ++i) in_flight[i - 1] = in_flight[i];
    in_flight[kAhead - 1] = start(step < steps - kAhead, step + kAhead, write_slot);
    if constexpr (!kAsynchronous) consume(step, ring[read_slot]);

    read_slot = read_slot == Stages - 1 ? 0 : read_slot + 1;
    write_slot = write_slot == Stages - 1 ? 0 : write_slot + 1;
  }
  if constexpr (Work::kUsesGroup) Ptx::wait_group<0>();
  team.sync();
}

}  // namespace syncprove
