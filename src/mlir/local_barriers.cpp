#include "mlir/local_barriers.h"

#include <mlir/IR/PatternMatch.h>

#include "syncprove/mlir_passes.h"

namespace syncprove::plugin {
namespace {

struct RepeatFinder {
  /// Returns whether the operation is free of memory effects. Asking MLIR would visit a body once for each level.
  bool visit(Operation* op) {
    bool is_quiet_inside = true;
    for (mlir::Region& region : op->getRegions()) {
      for (mlir::Block& block : region) is_quiet_inside &= visit(block);
    }
    if (!is_quiet_inside) return false;
    if (auto declared = dyn_cast<mlir::MemoryEffectOpInterface>(op)) return declared.hasNoEffect();
    const auto [entry, is_new] = has_only_its_bodys_effects.try_emplace(op->getName());
    if (is_new) entry->second = mlir::isMemoryEffectFree(op);
    return entry->second;
  }

  bool visit(mlir::Block& block) {
    bool is_quiet = true, follows_barrier = false;
    for (Operation& op : block) {
      if (visit(&op)) continue;
      is_quiet = false;
      if (!isa<gpu::BarrierOp>(op)) {
        follows_barrier = false;
      } else if ((!is_gone || !is_gone(&op)) && std::exchange(follows_barrier, true)) {
        repeated.push_back(&op);
      }
    }
    return is_quiet;
  }

  llvm::function_ref<bool(Operation*)> is_gone;
  std::vector<Operation*> repeated;
  llvm::DenseMap<mlir::OperationName, bool> has_only_its_bodys_effects;
};

mlir::LogicalResult drop_repeated_barrier(gpu::BarrierOp barrier, mlir::PatternRewriter& rewriter) {
  Operation* previous = barrier->getPrevNode();
  while (previous != nullptr && mlir::isMemoryEffectFree(previous)) previous = previous->getPrevNode();
  if (!llvm::isa_and_nonnull<gpu::BarrierOp>(previous)) return mlir::failure();
  rewriter.eraseOp(barrier);
  return mlir::success();
}

}  // namespace

std::vector<Operation*> find_repeated_barriers(Operation* root, llvm::function_ref<bool(Operation*)> is_gone) {
  RepeatFinder finder{is_gone, {}, llvm::DenseMap<mlir::OperationName, bool>()};
  finder.visit(root);
  return std::move(finder.repeated);
}

}  // namespace syncprove::plugin

void syncprove::populateCanonicalizeBarriersPatterns(mlir::RewritePatternSet& patterns) {
  patterns.add(plugin::drop_repeated_barrier);
}
