// Asks the engine about one kernel.
//
// Edits need no proof that the kernel is free of races. The engine's test of an edit is that any two accesses that may
// collide, and that were ordered, still are; that holds as long as its picture of the kernel's values does. That is
// what check/edit_basis.h provides.
#pragma once

#include "driver/driver.h"
#include "edit/explanation.h"
#include "mlir/kernels.h"

namespace syncprove::plugin {

driver::Lowered for_driver(const KernelSource& source);

struct PlanOptions {
  bool assume_no_alias = false;
  bool explains = false;
  /// Leaves alone even the repeated barriers that none of the given kernels reaches.
  bool only_reached = false;
};

struct KernelPlan {
  std::vector<Operation*> sync_ops;
  OperationSet unfollowed;
  ordering::SyncPlan sync;  ///< In the order of `sync_ops`, like the explanation's notes
  std::vector<edit::SyncNote> edits;
  edit::Explanation explanation;  ///< Only if asked for
  bool rests_on_size = false;
  std::string held_back;  ///< Why none of its barriers may be touched, or empty
};

/// `pins` says why a barrier or wait must stay as it is. Throws what the engine throws.
KernelPlan plan_kernel(const KernelSource& source, const llvm::DenseMap<Operation*, std::string>& pins,
                       PlanOptions options);

}  // namespace syncprove::plugin
