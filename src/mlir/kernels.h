// Finds a module's kernels, their block sizes, and the helpers whose callers are all in sight.
#pragma once

#include "ir/kernel.h"
#include "mlir/dialects.h"

namespace syncprove::plugin {

using OperationSet = llvm::DenseSet<Operation*>;

/// A block size of which only some extents may be known.
using Extents = std::array<std::optional<uint32_t>, 3>;

struct KernelSource {
  Operation* op = nullptr;  ///< A `gpu.launch`, or a `gpu.func` that is a kernel
  std::string name;
  Extents extents;
  bool states_size = true;  ///< False if the extents come from elsewhere, so that an edit must record them

  /// Nothing unless every extent is known and the engine can hold that many threads.
  std::optional<ir::Shape> shape() const;
};

/// `given` is for the kernels whose size is unknown, where it agrees with the extents that are known.
std::vector<KernelSource> find_kernels(Operation* module, std::optional<ir::Shape> given);

/// Whether every way to reach `op` starts in one of the kernels and avoids the operations in `unfollowed`.
class CallerSurvey {
 public:
  CallerSurvey(const OperationSet& kernels, const OperationSet& unfollowed)
      : kernels_(kernels), unfollowed_(unfollowed) {}

  bool sees_every_caller(Operation* op);

 private:
  const OperationSet& kernels_;
  const OperationSet& unfollowed_;
  llvm::DenseMap<Operation*, bool> by_function_;
};

}  // namespace syncprove::plugin
