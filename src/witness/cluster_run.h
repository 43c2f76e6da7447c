// A concrete run of a kernel that has roles, asynchronous products or a cluster.
#pragma once

#include "witness/rendezvous.h"
#include "witness/tensor_memory.h"

namespace syncprove::witness {

class ClusterRun {
 public:
  /// Only the accesses in `watched` are looked at.
  ClusterRun(const ir::Kernel& kernel, const ir::ControlFlow& flow, const Inputs& inputs,
             const std::vector<bool>& watched, uint64_t max_steps);

  Hazards hazards;
  Rendezvous rendezvous;
  TensorMemory tensor_memory;
  uint32_t cancelled = 0;  ///< The clusters whose work this one has taken over
  /// As in GridRun, but early only if no thread at all had waited.
  std::map<ir::ValueId, Touch> early, made;
  bool has_awaited_grid = false;
  Outcome outcome;
};

}  // namespace syncprove::witness
