// One moment of one schedule of a cluster, for all the inputs that lead to it.
#pragma once

#include <map>

#include "roles/focus.h"
#include "roles/knowledge.h"
#include "roles/protocol.h"
#include "values/evaluator.h"
#include "values/world.h"

namespace syncprove::roles {

/// Threads of one block that are at the same instruction. Which they are is known exactly.
struct Strand {
  enum class Status : uint8_t {
    Running,
    Turned,     ///< It has just taken a back edge
    Rejoining,  ///< It lets the other side of a branch catch up, for as long as anything else can run
    InWarp,     ///< It waits for lanes of its warps at a shuffle, vote, election or warp barrier
    AtPhase,    ///< It waits until `channel` has left the phase of parity `parity`
    AtBarrier,  ///< It waits until `channel` releases it
    AtPair,     ///< It waits for a warp of the other block, to allocate or free with it
  };
  /// A producer stops once in each turn of its loop, so that it does not run ahead of its consumers.
  enum class Pace : uint8_t { Free, OwesRest, Resting };
  struct Join {
    ir::BlockId block;
    const Focus* threads;

    bool operator==(const Join&) const = default;
  };

  unsigned rank = 0;
  Focus* focus = nullptr;
  values::Group group;
  std::vector<Join> joins;  ///< The innermost last
  Status status = Status::Running;
  uint32_t channel = 0;
  bool parity = false;
  /// The parity of the cluster barrier's phase, if it has arrived there and not yet waited.
  std::optional<bool> cluster_phase;
  bool has_met_cluster = false;
  bool has_met_pair = false;  ///< At the instruction that it is about to run
  // These bear only on the schedule.
  int turns = 0;    ///< Of its loops, since the last checkpoint
  int wakings = 0;  ///< How often it has gone on from a rest, since the last checkpoint
  Pace pace = Pace::Free;
  ir::BlockId idle_in = ir::kNone;  ///< The outermost loop in whose present turn it has met nobody
  ir::BlockId busy_in = ir::kNone;  ///< The last that may idle, and in a turn of which it has not
  bool has_kept_up = false;         ///< With an idle turn, since the last checkpoint

  const LaneMask& lanes() const { return focus->lanes(); }
};

struct Checkpoint;

struct State {
  /// The version of a checkpoint from which it has come.
  struct Origin {
    const Checkpoint* checkpoint = nullptr;
    int version = 0;
  };

  std::vector<Strand> strands;  ///< By rank and first lane
  std::map<uint32_t, Phase> phases;
  std::map<uint32_t, Round> rounds;
  std::vector<values::Allocation> allocations;
  /// By rank: the most columns that the block may still ask for at once. One that is missing may have all.
  std::map<unsigned, int64_t> permits;
  std::optional<bool> tossed;  ///< What the step that is repeated is to get from `Decider::toss`
  uint32_t free_origins = 0;   ///< A bit for each ring whose origin is no longer known to be 0
  bool cluster_parity = false;
  bool was_refused = false;     ///< A request to cancel a launch has failed
  bool has_looped = false;      ///< Bears only on which invariants are tried
  bool may_leave_loop = false;  ///< It has been postponed at the branch that it is about to take
  Origin origin;
  Knowledge* knowledge = nullptr;
  std::vector<values::EventId> tails;

  /// The threads of a block that have not exited.
  LaneMask living(unsigned rank) const {
    LaneMask lanes;
    for (const Strand& strand : strands) {
      if (strand.rank == rank) lanes = lanes | strand.lanes();
    }
    return lanes;
  }
  values::Threads living() const {
    values::Threads threads;
    for (const Strand& strand : strands) {
      threads.resize(strand.rank + 1);
      threads.back() = threads.back() | strand.lanes();
    }
    return threads;
  }
};

}  // namespace syncprove::roles
