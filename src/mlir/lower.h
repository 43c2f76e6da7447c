// Turns one MLIR kernel, with its calls inlined, into the engine's IR.
#pragma once

#include "mlir/kernels.h"

namespace syncprove::plugin {

/// How thread indices are described to the engine, which always analyses one concrete block.
enum class ThreadModel : uint8_t {
  /// The block is the real one.
  Exact,
  /// Only one extent is unknown. The largest such block holds the threads of every smaller one.
  Largest,
  /// Each thread has an unknown index, which another may share. Any two stand for any two threads of any block.
  Anonymous,
};

/// The input line of the barrier that stands for the end of a kernel in a proof.
inline constexpr uint32_t kEndOfKernel = UINT32_MAX;

struct LoweringOptions {
  ThreadModel threads = ThreadModel::Exact;
  /// For a proof, what is not understood makes the kernel unproved. For edits, it touches all memory.
  bool for_edits = false;
  bool assume_no_alias = false;
};

/// Pointers that may alias share a root, so the engine is always told that different roots do not.
struct LoweredKernel {
  ir::Kernel kernel;
  std::vector<Operation*> sync_ops;  ///< By sync point
  OperationSet unfollowed;           ///< Calls and operations with regions whose insides were not lowered
};

LoweredKernel lower_kernel(const KernelSource& source, LoweringOptions options);

}  // namespace syncprove::plugin
