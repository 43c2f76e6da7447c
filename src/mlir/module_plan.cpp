#include "mlir/module_plan.h"

#include "mlir/diagnostics.h"
#include "mlir/local_barriers.h"

namespace syncprove::plugin {
namespace {

using Choice = ordering::SyncPlan::Choice;

constexpr const char* kUnknownCallers = "not all of its function's callers are known";

}  // namespace

ModulePlan::ModulePlan(Operation* module, std::vector<KernelSource> kernels, PlanOptions options)
    : module_(module), kernels_(std::move(kernels)) {
  for (const KernelSource& kernel : kernels_) plans_.push_back(plan_kernel(kernel, pins_, options));
  // A kernel that must keep a helper's barrier after all may then be able to spare one of its own.
  while (pin_contested()) {
    for (size_t i = 0; i < kernels_.size(); ++i) {
      if (llvm::any_of(plans_[i].sync_ops, [&](Operation* op) { return pins_.contains(op); }))
        plans_[i] = plan_kernel(kernels_[i], pins_, options);
    }
  }
  for (const auto& [op, spokesman] : spokesmen_) {
    if (plans_[spokesman.first].sync.choices[spokesman.second].form == ordering::BarrierForm::None) removed_.insert(op);
  }
  find_repeats(options.only_reached);
}

bool ModulePlan::pin_contested() {
  OperationSet planned, unfollowed;
  for (size_t i = 0; i < kernels_.size(); ++i) {
    planned.insert(kernels_[i].op);
    unfollowed.insert_range(plans_[i].unfollowed);
  }
  CallerSurvey survey(planned, unfollowed);
  const size_t pinned_before = pins_.size();
  spokesmen_.clear();
  for (size_t kernel = 0; kernel < plans_.size(); ++kernel) {
    const KernelPlan& plan = plans_[kernel];
    for (size_t point = 0; point < plan.sync_ops.size(); ++point) {
      Operation* op = plan.sync_ops[point];
      Spokesman& first = spokesmen_.try_emplace(op, kernel, point).first->second;
      if (!survey.sees_every_caller(op)) {
        pins_.try_emplace(op, kUnknownCallers);
      } else if (plans_[first.first].sync.choices[first.second] != plan.sync.choices[point]) {
        pins_.try_emplace(op, "another caller of its function needs it");
      }
    }
  }
  return pins_.size() > pinned_before;
}

/// These need no caller, so they can go even where the engine had nothing to say.
void ModulePlan::find_repeats(bool only_reached) {
  OperationSet held_back;
  for (const KernelPlan& plan : plans_) {
    if (!plan.held_back.empty()) held_back.insert_range(plan.sync_ops);
  }
  for (Operation* op : find_repeated_barriers(module_, [&](Operation* op) { return removed_.contains(op); })) {
    if (!held_back.contains(op) && (!only_reached || spokesmen_.contains(op))) repeats_.insert(op);
  }
  removed_.insert_range(repeats_);
}

void ModulePlan::emit_remarks() const {
  module_->walk([&](Operation* op) {
    if (!isa<gpu::BarrierOp, nvgpu::DeviceAsyncWaitOp>(op)) return;
    const bool is_barrier = isa<gpu::BarrierOp>(op);
    mlir::InFlightDiagnostic remark = mlir::emitRemark(op->getLoc(), is_barrier ? "barrier " : "wait ");
    if (repeats_.contains(op)) {
      remark << "removed: nothing touches memory between it and the previous barrier";
    } else if (!spokesmen_.contains(op)) {
      remark << "kept: no kernel is known to reach it";
    } else {
      const auto [kernel, point] = spokesmen_.at(op);
      const KernelPlan& plan = plans_[kernel];
      const edit::SyncNote& note = plan.explanation.notes[point];
      const Choice choice = plan.sync.choices[point];
      if (choice.count != note.count) {
        remark << "loosened from " << note.count << " to " << choice.count << ": nothing needs the newer groups yet";
      } else if (!plan.held_back.empty()) {
        remark << "kept: " << plan.held_back;
      } else {
        remark << (removed_.contains(op) ? "removed: " : "kept: ") << note.reason;
        attach_locations(remark, note.accesses);
      }
    }
  });
}

EditCounts ModulePlan::apply() {
  EditCounts counts{.barriers_removed = removed_.size()};
  for (const auto& [op, spokesman] : spokesmen_) {
    auto wait = dyn_cast<nvgpu::DeviceAsyncWaitOp>(op);
    const uint32_t count = plans_[spokesman.first].sync.choices[spokesman.second].count;
    if (!wait || count <= wait.getNumGroups().value_or(0)) continue;
    wait.setNumGroups(count);
    ++counts.waits_loosened;
  }
  for (size_t i = 0; i < kernels_.size(); ++i) {
    const std::optional<ir::Shape> shape = kernels_[i].shape();
    if (!shape || kernels_[i].states_size || !plans_[i].rests_on_size) continue;
    cast<gpu::GPUFuncOp>(kernels_[i].op).setKnownBlockSize(llvm::to_vector_of<int32_t>(shape->extent));
  }
  for (Operation* op : removed_) op->erase();
  module_->walk([&](gpu::BarrierOp) { ++counts.barriers_kept; });
  return counts;
}

}  // namespace syncprove::plugin
