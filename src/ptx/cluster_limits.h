// Uses of a cluster's shared memory that the IR cannot express, and that so keep a kernel from being proved.
#pragma once

#include <set>

#include "ir/kernel.h"
#include "ptx/opcode.h"

namespace syncprove::ptx {

class ClusterLimits {
 public:
  /// To be called for each instruction that is lowered.
  void note(const Opcode& opcode, ir::SiteId site);
  /// Marks the kernel, which must be in SSA form, as unsupported if it passes a limit.
  void apply(ir::Kernel& kernel) const;

 private:
  std::set<ir::SiteId> in_cluster_window_;
  bool maps_addresses_ = false;
  ir::SiteId block_scoped_access_ = ir::kNone;
};

}  // namespace syncprove::ptx
