// What a continuation remembers. Completing a copy has up to three steps, and each kind of work overrides its own:
//
//   1. the thread's cp.async group, if kUsesGroup;
//   2. await_barriers, for bulk and tensor copies, less the one that the caller is about to arrive on;
//   3. realign, if misaligned(), once the whole team's bytes have landed.
//
// A copy that picks its path at run time lists every step it may need. A step with nothing to wait for is harmless,
// so no path can be waited on wrongly.
#pragma once

#include "box_copy.h"
#include "ptx.cuh"
#include "span_copy.h"
#include "tile_copy.h"

namespace syncprove::detail {

struct Done {
  static constexpr bool kUsesGroup = false;
  static constexpr bool kUsesBarrier = false;

  template <class Except>
  SYNCPROVE_DEVICE void await_barriers(Except) const {}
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

  SYNCPROVE_DEVICE void await_barriers(NoBarrier) const {
    if constexpr (kUsesBarrier) barrier->arrive_and_wait();
  }
  SYNCPROVE_DEVICE void await_barriers(const void* except) const {
    if (Ptx::mbarrier(*barrier) != except) await_barriers(NoBarrier{});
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

// A tile that may have come through its maps, or else in whole chunks that leave the ends of its rows to be loaded.
template <class Layout, int Unit>
struct BoxedTile : InGroup {
  char* tile;
  Window window;
  bool lacks_ends;

  SYNCPROVE_DEVICE bool misaligned() const { return lacks_ends; }
  template <class Team>
  SYNCPROVE_DEVICE void realign(const Team& team) const {
    if (lacks_ends) load_row_ends<Ptx, Layout, Unit>(team, tile, window);
  }
};

template <class First, class Second>
struct Both {
  static constexpr bool kUsesGroup = First::kUsesGroup || Second::kUsesGroup;
  static constexpr bool kUsesBarrier = First::kUsesBarrier || Second::kUsesBarrier;

  First first;
  Second second;

  // If both name one barrier, the second wait passes an empty phase.
  template <class Except>
  SYNCPROVE_DEVICE void await_barriers(Except except) const {
    first.await_barriers(except);
    second.await_barriers(except);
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
template <class Team, class Work, class Except = NoBarrier>
SYNCPROVE_DEVICE void finish_after_group(const Team& team, const Work& work, Except except = {}) {
  work.await_barriers(except);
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
  work.await_barriers(mbarrier);
  if (work.misaligned()) {
    Ptx::wait_all();
    team.sync();
    work.realign(team);
  } else if constexpr (Work::kUsesGroup) {
    Ptx::hold_phase(mbarrier);
  }
}

// The same where the async proxy comes next. Only a thread can fence, so this also blocks for cp.async.
template <class Team, class Work>
SYNCPROVE_DEVICE void finish_for_async_proxy(const Team& team, const Work& work, const void* mbarrier) {
  if constexpr (Work::kUsesGroup) Ptx::wait_all();
  finish_after_group(team, work, mbarrier);
  Ptx::fence_shared_for_async_proxy();
}

}  // namespace syncprove::detail
