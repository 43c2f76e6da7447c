// What a continuation remembers. Completing a copy has up to three steps, and each kind of work overrides its own:
//
//   1. the thread's cp.async group, if kUsesGroup;
//   2. await_barrier, for bulk copies;
//   3. realign, if misaligned(), once the whole team's bytes have landed.
//
// A copy that picks its path at run time lists every step it may need. A step with nothing to wait for is harmless,
// so no path can be waited on wrongly.
#pragma once

#include "ptx.cuh"
#include "span_copy.h"
#include "tile_copy.h"

namespace syncprove::detail {

struct Done {
  static constexpr bool kUsesGroup = false;
  static constexpr bool kUsesBarrier = false;

  SYNCPROVE_DEVICE bool signals_only(const void*) const { return true; }
  SYNCPROVE_DEVICE void await_barrier() const {}
  SYNCPROVE_DEVICE bool misaligned() const { return false; }
  template <class Team>
  SYNCPROVE_DEVICE void realign(const Team&) const {}
};

struct InGroup : Done {
  static constexpr bool kUsesGroup = Ptx::kHasAsyncCopy;
};

struct OnBarrier : Done {
  static constexpr bool kUsesBarrier = Ptx::kHasBulkCopy;

  BlockBarrier* barrier;

  SYNCPROVE_DEVICE bool signals_only(const void* mbarrier) const {
    return !kUsesBarrier || Ptx::mbarrier(*barrier) == mbarrier;
  }
  SYNCPROVE_DEVICE void await_barrier() const {
    if constexpr (kUsesBarrier) barrier->arrive_and_wait();
  }
};

template <class Layout>
struct CoveredTile : InGroup {
  char* tile;
  RowShifts<kChunk> shifts;
  bool covered;

  SYNCPROVE_DEVICE bool misaligned() const { return covered; }
  template <class Team>
  SYNCPROVE_DEVICE void realign(const Team& team) const {
    if (covered) realign_tile<Ptx, Layout>(team, tile, shifts);
  }
};

struct CoveredSpan : InGroup {
  char* destination;
  StagedChunks staged;

  SYNCPROVE_DEVICE bool misaligned() const { return staged.count != 0; }
  template <class Team>
  SYNCPROVE_DEVICE void realign(const Team& team) const {
    if (misaligned()) realign_span<Ptx>(team, destination, staged);
  }
};

template <class First, class Second>
struct Both {
  static constexpr bool kUsesGroup = First::kUsesGroup || Second::kUsesGroup;
  static constexpr bool kUsesBarrier = First::kUsesBarrier || Second::kUsesBarrier;

  First first;
  Second second;

  SYNCPROVE_DEVICE bool signals_only(const void* mbarrier) const {
    return first.signals_only(mbarrier) && second.signals_only(mbarrier);
  }
  // If both name one barrier, the second wait passes an empty phase.
  SYNCPROVE_DEVICE void await_barrier() const {
    first.await_barrier();
    second.await_barrier();
  }
  SYNCPROVE_DEVICE bool misaligned() const { return first.misaligned() || second.misaligned(); }
  template <class Team>
  SYNCPROVE_DEVICE void realign(const Team& team) const {
    first.realign(team);
    second.realign(team);
  }
};

template <class Work>
SYNCPROVE_DEVICE Work with_barrier(const Work& work, NoBarrier) {
  return work;
}

template <class Work>
SYNCPROVE_DEVICE Both<Work, OnBarrier> with_barrier(const Work& work, BlockBarrier& barrier) {
  return {work, {{}, &barrier}};
}

// Steps 2 and 3. Afterwards one barrier of the team publishes the data.
template <class Team, class Work>
SYNCPROVE_DEVICE void finish_after_group(const Team& team, const Work& work) {
  work.await_barrier();
  if (work.misaligned()) {
    team.sync();
    work.realign(team);
  }
}

template <class Team, class Work>
SYNCPROVE_DEVICE void finish(const Team& team, const Work& work) {
  if constexpr (Work::kUsesGroup) Ptx::wait_all();
  finish_after_group(team, work);
}

// Arranges that the mbarrier's phase, which this thread is about to arrive on, cannot end before the work has. Blocks
// only for what the hardware cannot finish alone.
template <class Team, class Work>
SYNCPROVE_DEVICE void tie_to_phase(const Team& team, const Work& work, const void* mbarrier) {
  if (!work.signals_only(mbarrier)) work.await_barrier();
  if (work.misaligned()) {
    Ptx::wait_all();
    team.sync();
    work.realign(team);
  } else if constexpr (Work::kUsesGroup) {
    Ptx::hold_phase(mbarrier);
  }
}

}  // namespace syncprove::detail
