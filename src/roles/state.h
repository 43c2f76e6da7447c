// One moment of one schedule of a cluster, for all the inputs that lead to it.
#pragma once

#include <map>

#include "roles/focus.h"
#include "roles/knowledge.h"
#include "values/evaluator.h"
#include "values/world.h"

namespace syncprove::roles {

inline int64_t count_of(const LaneMask& lanes) {
  int64_t count = 0;
  for (unsigned warp = 0; warp < LaneMask::kWarps; ++warp) count += std::popcount(lanes.warp(warp));
  return count;
}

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
  int turns = 0;  ///< Of its loops, since the last checkpoint
  Pace pace = Pace::Free;
  ir::BlockId idle_in = ir::kNone;  ///< The outermost loop in whose present turn it has met nobody
  ir::BlockId busy_in = ir::kNone;  ///< The last that may idle, and in a turn of which it has not
  bool has_kept_up = false;         ///< With an idle turn, since the last checkpoint

  const LaneMask& lanes() const { return focus->lanes(); }
};

/// The counts of an mbarrier, or in `bytes` the contents of a cell.
struct Phase {
  /// Of a cell: what has been done to it since it was set. Once Cleared, it holds only which bits are known to be 0.
  /// Chosen is like Set, but for a value that sends roles different ways.
  enum class Use : uint8_t { Mbarrier, Set, AddedTo, CountedDown, Cleared, Chosen };
  int64_t expected = 0;
  int64_t pending = 0;
  bool parity = false;
  Value bytes = nullptr;
  uint64_t contributors = 0;  ///< Bears only on the schedule
  uint64_t announced = 0;     ///< The bytes expected so far; bears only on the report
  Use use = Use::Mbarrier;

  /// Whether states that differ in `bytes` are kept apart. A cell may take ever new values.
  bool is_exact() const {
    return (use == Use::Mbarrier || use == Use::Cleared || use == Use::Chosen) && bytes->is_concrete();
  }
};

/// A named barrier at which some threads have arrived.
struct Round {
  int64_t threads = 0;  ///< 0 for all of the block
  LaneMask arrived;
  LaneMask arrived_twice;
};

struct State {
  std::vector<Strand> strands;  ///< By rank and first lane
  std::map<uint32_t, Phase> phases;
  std::map<uint32_t, Round> rounds;
  std::vector<values::Allocation> allocations;
  /// By rank: the most columns that the block may still ask for at once. One that is missing may have all.
  std::map<unsigned, int64_t> permits;
  std::optional<bool> tossed;  ///< What the step that is repeated is to get from `Decider::toss`
  bool cluster_parity = false;
  bool has_looped = false;  ///< Bears only on which invariants are tried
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
