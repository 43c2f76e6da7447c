// A concrete run of a kernel that has roles, asynchronous products or a cluster.
#pragma once

#include "witness/rendezvous.h"

namespace syncprove::witness {

class ClusterRun {
 public:
  /// Only the accesses in `watched` are looked at.
  ClusterRun(const ir::Kernel& kernel, const ir::ControlFlow& flow, const Inputs& inputs,
             const std::vector<bool>& watched, uint64_t max_steps);

  Hazards hazards;
  Rendezvous rendezvous;
  Outcome outcome;
};

}  // namespace syncprove::witness
