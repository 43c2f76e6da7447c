#include "mlir/kernels.h"

namespace syncprove::plugin {
namespace {

bool is_kernel(Operation* op) {
  auto function = dyn_cast<gpu::GPUFuncOp>(op);
  return function ? function.isKernel() : isa<gpu::LaunchOp>(op);
}

std::optional<uint32_t> as_extent(std::optional<int64_t> number) {
  return number && *number >= 1 && *number <= INT32_MAX ? std::optional<uint32_t>(*number) : std::nullopt;
}

Extents constant_extents(gpu::KernelDim3 size) {
  return {as_extent(mlir::getConstantIntValue(size.x)), as_extent(mlir::getConstantIntValue(size.y)),
          as_extent(mlir::getConstantIntValue(size.z))};
}

/// By kernel: the extents on which all its launches in this module agree.
llvm::DenseMap<Operation*, Extents> survey_launches(Operation* module) {
  llvm::DenseMap<Operation*, Extents> by_kernel;
  mlir::SymbolTableCollection symbols;
  module->walk([&](Operation* op) {
    op->getAttrDictionary().walk<mlir::WalkOrder::PreOrder>([&](mlir::SymbolRefAttr symbol) {
      if (symbol.getNestedReferences().empty()) return mlir::WalkResult::skip();
      // Any other use of the kernel's name may stand for a launch of any size.
      auto launch = dyn_cast<gpu::LaunchFuncOp>(op);
      const Extents own = launch ? constant_extents(launch.getBlockSizeOperandValues()) : Extents();
      Extents& agreed = by_kernel.try_emplace(symbols.lookupNearestSymbolFrom(op, symbol), own).first->second;
      if (agreed != own) agreed = {};
      return mlir::WalkResult::skip();
    });
  });
  return by_kernel;
}

/// A kernel whose loops are yet to be mapped to threads has only a placeholder for a block size.
bool awaits_mapping(Operation* kernel) {
  return kernel
      ->walk([](Operation* op) {
        const bool is_mapped = isa<scf::ForallOp, scf::ParallelOp>(op) && op->hasAttr("mapping");
        return is_mapped ? mlir::WalkResult::interrupt() : mlir::WalkResult::advance();
      })
      .wasInterrupted();
}

void apply_given_shape(KernelSource& kernel, ir::Shape given) {
  for (unsigned axis = 0; axis < 3; ++axis) {
    if (kernel.extents[axis].value_or(given.extent[axis]) != given.extent[axis]) return;
  }
  llvm::copy(given.extent, kernel.extents.begin());
}

}  // namespace

std::optional<ir::Shape> KernelSource::shape() const {
  ir::Shape shape;
  for (unsigned axis = 0; axis < 3; ++axis) {
    shape.extent[axis] = extents[axis].value_or(UINT32_MAX);
    if (shape.extent[axis] > ir::kMaxThreads) return std::nullopt;
  }
  return shape.threads() <= ir::kMaxThreads ? std::optional(shape) : std::nullopt;
}

std::vector<KernelSource> find_kernels(Operation* module, std::optional<ir::Shape> given) {
  const llvm::DenseMap<Operation*, Extents> launched = survey_launches(module);
  std::vector<KernelSource> kernels;
  module->walk<mlir::WalkOrder::PreOrder>([&](Operation* op) {
    if (!is_kernel(op)) return;
    KernelSource& kernel = kernels.emplace_back(KernelSource{op});
    if (auto launch = dyn_cast<gpu::LaunchOp>(op)) {
      auto host = op->getParentOfType<mlir::FunctionOpInterface>();
      kernel.name = host ? host.getName().str() : "gpu.launch";
      kernel.extents = constant_extents(launch.getBlockSizeOperandValues());
    } else {
      auto function = cast<gpu::GPUFuncOp>(op);
      const std::optional<ArrayRef<int32_t>> known = function.getKnownBlockSize();
      kernel.name = function.getName().str();
      kernel.states_size = known.has_value();
      kernel.extents = known && known->size() == 3
                           ? Extents{as_extent((*known)[0]), as_extent((*known)[1]), as_extent((*known)[2])}
                           : launched.lookup(op);
      // Only a whole size can be recorded on the kernel.
      if (!known && !kernel.shape()) kernel.extents = {};
    }
    if (awaits_mapping(op)) {
      kernel.extents = {};
    } else if (given) {
      apply_given_shape(kernel, *given);
    }
  });
  return kernels;
}

bool CallerSurvey::sees_every_caller(Operation* op) {
  for (; op != nullptr && !isa<mlir::FunctionOpInterface>(op) && !is_kernel(op); op = op->getParentOp()) {
    if (unfollowed_.contains(op)) return false;
  }
  if (op == nullptr || is_kernel(op)) return kernels_.contains(op);
  // The entry stays false while the callers are visited, which settles recursion.
  if (const auto [entry, is_new] = by_function_.try_emplace(op, false); !is_new) return entry->second;
  if (!cast<mlir::FunctionOpInterface>(op).isPrivate()) return false;
  const auto uses = mlir::SymbolTable::getSymbolUses(op, op->getParentOp());
  const bool all_seen = uses && llvm::all_of(*uses, [&](const mlir::SymbolTable::SymbolUse& use) {
                          return name_of(use.getUser()) == "func.call" && sees_every_caller(use.getUser());
                        });
  return by_function_[op] = all_seen;
}

}  // namespace syncprove::plugin
