// The edits for a whole module. A barrier in a helper goes only if every kernel that reaches it can spare it.
#pragma once

#include "mlir/kernel_plan.h"

namespace syncprove::plugin {

struct EditCounts {
  unsigned barriers_removed = 0;
  unsigned barriers_kept = 0;
  unsigned waits_loosened = 0;
};

class ModulePlan {
 public:
  /// Barriers that a kernel outside `kernels` may reach are left alone. Throws what the engine throws.
  ModulePlan(Operation* module, std::vector<KernelSource> kernels, PlanOptions options);

  const std::vector<KernelSource>& kernels() const { return kernels_; }
  const KernelPlan& of_kernel(size_t index) const { return plans_[index]; }

  /// One for each barrier and wait of the module. The plan must have been made with `explains`.
  void emit_remarks() const;
  /// Edits the module, after which the plan's operations are no longer valid.
  EditCounts apply();

 private:
  /// The kernel and the sync point that speak for an operation.
  using Spokesman = std::pair<size_t, size_t>;

  /// Returns whether it pinned anything new.
  bool pin_contested();
  void find_repeats(bool only_reached);

  Operation* module_;
  std::vector<KernelSource> kernels_;
  std::vector<KernelPlan> plans_;
  llvm::DenseMap<Operation*, std::string> pins_;
  llvm::DenseMap<Operation*, Spokesman> spokesmen_;
  OperationSet removed_;
  OperationSet repeats_;
};

}  // namespace syncprove::plugin
