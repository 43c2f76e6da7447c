// A concrete run of a few blocks of a grid, watched for races in global memory. Between blocks it follows the PTX
// memory model, but takes a warp for one thread and any fence of a block for each thread's own. That can only hide a
// race.
#pragma once

#include "witness/race.h"

namespace syncprove::witness {

struct GridRun {
  /// Only the accesses in `watched` are compared.
  GridRun(const ir::Kernel& kernel, const ir::ControlFlow& flow, const Inputs& inputs, const std::vector<bool>& watched,
          uint64_t max_steps);

  Races in_blocks;
  Races between_blocks;
  /// By instruction: the first access by a thread that none of its block could have told that the grid before has
  /// ended, and the first of all.
  std::map<ir::ValueId, Touch> early, made;
  Outcome outcome;
};

}  // namespace syncprove::witness
