// Runs a kernel once from top to bottom with all threads in step, and records who may do what.
//
// In a kernel that is proved, and whose barriers all threads that have not exited reach together, any schedule gives
// each load the same value, so this order tells which store it is. A loop is run once, with the registers that it
// writes unknown.
#pragma once

#include <map>

#include "restructure/flow.h"
#include "restructure/machine.h"

namespace syncprove::restructure {

/// A line with an effect.
struct Step {
  LineId line = 0;
  uint32_t epoch = 0;
  LaneMask lanes;  ///< The threads that may have the effect
  LaneMask here;   ///< Those that reach the line once whenever the epoch starts
  std::vector<Touch> touches;
};

/// Code with no block barrier in it. Epochs that flow into each other form a chain: a stretch that the whole block runs
/// from its start to its end, once, with no way in or out between.
struct Epoch {
  LineId start = kNone;   ///< Code that is inserted here runs first
  LineId opener = kNone;  ///< The barrier before it
  LineId closer = kNone;  ///< The barrier through which every thread goes on to the next epoch; kNone ends a chain
  BlockId loop = kNone;   ///< The innermost loop round it
  LaneMask members;       ///< The threads that pass its opener
  uint32_t reach = 0;     ///< The last epoch that can run before it runs again; itself if it is in no loop
};

struct Trace {
  struct Branch {
    LaneMask taken;
    LaneMask falls;
  };

  std::vector<Step> steps;
  std::vector<Epoch> epochs;
  std::vector<Branch> branches;      ///< By block: the threads that may leave it each way
  std::vector<bool> reached;         ///< By block
  std::map<BlockId, Path> entries;   ///< By header: how its loop is entered
  std::map<LineId, Column> sources;  ///< Of the shuffles that surely run: as in Effects
  /// The results of `ld.param`, and the integers that become floats, where one number is known for all threads.
  std::map<std::pair<LineId, std::string_view>, int64_t> constants;
  /// False if something other than barriers of the whole block, or of whole warps, orders shared memory.
  bool is_in_step = true;
};

/// A kernel with all that the edits need to know about it.
struct Traced {
  /// Nothing if `find_flow` gives nothing.
  static std::unique_ptr<Traced> of(const Listing& listing, const values::Launch& launch);

  Listing listing;
  values::Launch launch;
  Flow flow;
  mutable Machine machine;  ///< What it keeps from one block to the next is only scratch
  Trace trace;
};

struct Trips {
  uint32_t most = 0;
  bool is_exact = true;  ///< It is known when each thread leaves
};

/// Nothing if the loop may run too often to be worth unrolling, or with `must_be_exact` if data can end it.
std::optional<Trips> count_trips(const Traced& kernel, BlockId header, bool must_be_exact);

}  // namespace syncprove::restructure
