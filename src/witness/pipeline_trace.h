// One run of a cp.async pipeline, cut into steps at its waits. It illustrates; the proof does not rest on it.
#pragma once

#include <map>
#include <set>

#include "witness/machine.h"

namespace syncprove::witness {

struct PipelineTrace {
  /// From one wait to the next. A tile is what is committed in one step.
  struct Step {
    ir::ValueId wait = ir::kNone;  ///< The one that opens it; kNone for the prologue
    int64_t newest_landed = -1;
    std::set<int64_t> filled;
    std::set<int64_t> in_flight;
    std::set<int64_t> read;
  };
  std::vector<Step> steps;
  std::map<int64_t, size_t> stage_of_tile;
  size_t stages = 0;
  int64_t groups_per_tile = 1;
};

PipelineTrace trace_pipeline(const ir::Kernel& kernel, const ir::ControlFlow& flow, const Inputs& inputs);

}  // namespace syncprove::witness
