#include <mlir/Pass/PassRegistry.h>

#include "mlir/diagnostics.h"
#include "mlir/local_barriers.h"
#include "mlir/module_plan.h"
#include "support/error.h"
#include "syncprove/mlir_passes.h"

namespace syncprove::plugin {
namespace {

/// A pass that runs the engine. MLIR is built without exceptions, so none may leave it.
template <class Derived>
class EnginePass : public mlir::PassWrapper<Derived, mlir::OperationPass<mlir::ModuleOp>> {
 public:
  EnginePass() = default;
  EnginePass(const EnginePass& other) : mlir::PassWrapper<Derived, mlir::OperationPass<mlir::ModuleOp>>(other) {}

  void runOnOperation() final {
    try {
      return run_engine(find_kernels(this->getOperation(), given_shape()));
    } catch (const InputError& error) {
      mlir::emitError(this->getOperation().getLoc()) << error.what();
    } catch (const std::exception& error) {
      mlir::emitError(this->getOperation().getLoc())
          << "internal error in syncprove (a bug: please report it with the input): " << error.what();
    }
    this->signalPassFailure();
  }

 protected:
  virtual void run_engine(std::vector<KernelSource> kernels) = 0;

  mlir::Pass::ListOption<uint32_t> block_size_{
      *this, "block-size", llvm::cl::desc("X[,Y[,Z]] threads, for kernels whose own block size is unknown")};

 private:
  std::optional<ir::Shape> given_shape() const {
    if (block_size_.empty()) return std::nullopt;
    KernelSource given{.extents = {1, 1, 1}};
    for (size_t axis = 0; axis < std::min<size_t>(block_size_.size(), 3); ++axis)
      given.extents[axis] = block_size_[axis];
    if (block_size_.size() > 3 || llvm::is_contained(given.extents, 0U) || !given.shape())
      throw InputError("`block-size` takes one to three positive extents, with at most 1024 threads in all");
    return given.shape();
  }
};

class CanonicalizeBarriers : public mlir::PassWrapper<CanonicalizeBarriers, mlir::OperationPass<mlir::ModuleOp>> {
 public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(CanonicalizeBarriers)

  CanonicalizeBarriers() = default;
  CanonicalizeBarriers(const CanonicalizeBarriers& other) : PassWrapper(other) {}

  StringRef getArgument() const override { return "syncprove-canonicalize-barriers"; }
  StringRef getDescription() const override {
    return "Drop barriers that follow another with no memory effect between";
  }

  void runOnOperation() override {
    const std::vector<Operation*> repeated = find_repeated_barriers(getOperation());
    for (Operation* barrier : repeated) barrier->erase();
    removed_ += repeated.size();
    if (repeated.empty()) markAllAnalysesPreserved();
  }

 private:
  Statistic removed_{this, "barriers-removed", "Barriers removed"};
};

class EliminateBarriers : public EnginePass<EliminateBarriers> {
 public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(EliminateBarriers)

  explicit EliminateBarriers(const EliminateBarriersOptions& options) {
    block_size_ = options.blockSize;
    assume_no_alias_ = options.assumeNoAlias;
    remarks_ = options.remarks;
  }
  EliminateBarriers(const EliminateBarriers& other) : EnginePass(other) {}

  StringRef getArgument() const override { return "syncprove-eliminate-barriers"; }
  StringRef getDescription() const override {
    return "Remove barriers that order nothing, and loosen waits for copies";
  }

 private:
  void run_engine(std::vector<KernelSource> kernels) override {
    ModulePlan plan(getOperation(), std::move(kernels), {assume_no_alias_, remarks_});
    if (remarks_) plan.emit_remarks();
    const EditCounts counts = plan.apply();
    removed_ += counts.barriers_removed;
    kept_ += counts.barriers_kept;
    loosened_ += counts.waits_loosened;
    if (statistics_) {
      mlir::emitRemark(getOperation().getLoc())
          << "barriers-removed: " << counts.barriers_removed << ", barriers-kept: " << counts.barriers_kept
          << ", waits-loosened: " << counts.waits_loosened;
    }
    if (counts.barriers_removed + counts.waits_loosened == 0) markAllAnalysesPreserved();
  }

  Option<bool> assume_no_alias_{*this, "assume-noalias", llvm::cl::desc("Different memref arguments do not overlap")};
  Option<bool> remarks_{*this, "remarks", llvm::cl::desc("Say why each barrier and wait went or stayed")};
  Option<bool> statistics_{*this, "statistics",
                           llvm::cl::desc("Give the statistics as a remark; release builds of MLIR print none")};
  Statistic removed_{this, "barriers-removed", "Barriers removed"};
  Statistic kept_{this, "barriers-kept", "Barriers kept"};
  Statistic loosened_{this, "waits-loosened", "Waits whose count was raised"};
};

class Check : public EnginePass<Check> {
 public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(Check)

  explicit Check(const CheckOptions& options) {
    block_size_ = options.blockSize;
    strict_ = options.strict;
  }
  Check(const Check& other) : EnginePass(other) {}

  StringRef getArgument() const override { return "syncprove-check"; }
  StringRef getDescription() const override { return "Prove the synchronization of each kernel, or report its faults"; }

 private:
  void run_engine(std::vector<KernelSource> kernels) override {
    for (const KernelSource& kernel : kernels) {
      const report::Report checked = driver::check({for_driver(kernel)}, {});
      if (!checked.is_complete()) {
        mlir::emitError(kernel.op->getLoc())
            << "kernel `" << kernel.name << "` is not checked: " << checked.unchecked[0].reason;
        signalPassFailure();
        continue;
      }
      const diagnose::KernelReport& report = checked.entries[0].kernel;
      emit_report(kernel.op, report, strict_);
      ++(report.verdict == check::Verdict::Proved   ? proved_
         : report.verdict == check::Verdict::Faulty ? faulty_
                                                    : unproved_);
      if (report.verdict >= (strict_ ? check::Verdict::Unproved : check::Verdict::Faulty)) signalPassFailure();
    }
    markAllAnalysesPreserved();
  }

  Option<bool> strict_{*this, "strict", llvm::cl::desc("Fail on unproved kernels too")};
  Statistic proved_{this, "kernels-proved", "Kernels proved"};
  Statistic unproved_{this, "kernels-unproved", "Kernels neither proved nor faulty"};
  Statistic faulty_{this, "kernels-faulty", "Kernels with a confirmed fault"};
};

}  // namespace
}  // namespace syncprove::plugin

namespace syncprove {

std::unique_ptr<mlir::Pass> createCanonicalizeBarriersPass() {
  return std::make_unique<plugin::CanonicalizeBarriers>();
}

std::unique_ptr<mlir::Pass> createEliminateBarriersPass(const EliminateBarriersOptions& options) {
  return std::make_unique<plugin::EliminateBarriers>(options);
}

std::unique_ptr<mlir::Pass> createCheckPass(const CheckOptions& options) {
  return std::make_unique<plugin::Check>(options);
}

void registerPasses() {
  mlir::registerPass(createCanonicalizeBarriersPass);
  mlir::registerPass([] { return createEliminateBarriersPass(); });
  mlir::registerPass([] { return createCheckPass(); });
}

}  // namespace syncprove
