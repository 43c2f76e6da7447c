// The first phase follows one schedule. This checks that every other one pairs arrivals and waits the same way, which
// holds if
//
//   - whatever counts towards a phase is ordered after all that counted towards the one before;
//   - an arrival is also ordered after some wait for the phase before, as the ISA demands;
//   - a wait is ordered after the phase before the one that it is for, and before the end of the one after;
//   - an expectation, or an arrival that must not end its phase, is ordered before some arrival of that phase;
//   - an mbarrier is used only between its creation and its end, and its bytes only outside that time;
//   - no write but those that were followed reaches a cell before it is read;
//   - a block is reached only while it lives.
#pragma once

#include "ordering/walk.h"

namespace syncprove::ordering {

/// What hardware does and libraries rely on, though the ISA does not promise it.
struct Trust {
  /// A wait for matrix products shows that its whole warpgroup started them, and one thread's commits arrive in order.
  bool in_products = false;
  /// The lanes of a warp that arrive by one instruction do so at once, and need not wait to be seen.
  bool in_lanes = false;
  /// A thread's fence for its mbarriers also publishes one that it creates after that fence.
  bool in_fence = false;

  bool operator==(const Trust&) const = default;
};

struct Slip {
  enum class Kind : uint8_t {
    EarlyArrival,     ///< The second may count towards the phase of the first
    StaleWait,        ///< The second may pass before the phase that the first counts towards has ended
    MissedPhase,      ///< The first may come only after the second has ended the next phase too
    LateExpectation,  ///< The first may come after its phase has ended
    Lifetime,         ///< The two are not ordered, and one creates or ends the mbarrier
    PeerExit,         ///< The first may reach a block that has ended; there is no second
    FinalArrival,     ///< The first may end its phase, though it promises not to
    PlainAccess,      ///< The second may touch the bytes of the mbarrier that the first creates
    ChangedCell,      ///< The first may change a cell that the second reads
    UnseenPhase,      ///< The second may arrive before any wait has seen the phase that the first ends
  };
  Kind kind = Kind::EarlyArrival;
  ir::ValueId first = ir::kNone;
  ir::ValueId second = ir::kNone;
  std::vector<uint32_t> weakened;  ///< The edited barriers between them
  bool is_of_commit = false;       ///< The first is a `tcgen05.commit`
  Trust trust;                     ///< The least with which it goes away, if any
};

struct PhaseCheck {
  std::vector<Slip> slips;
  std::vector<Slip> trusted;  ///< Those that some trust excludes
  /// Stages whose arrival after their copies may come after their pipeline has ended.
  std::set<ir::ValueId> unawaited;
  bool finished = true;  ///< False past the limit on work
  /// Those that were dropped by taking the lanes of a warp that wait together to see the same phase.
  std::vector<Slip> slips_of_lanes;
};

/// Unless the plan edits something, one of the trusted slips of an event stands for all.
PhaseCheck check_phases(const ir::Kernel& kernel, Walker& walker, const SyncPlan& plan);

}  // namespace syncprove::ordering
