// The public interface for compilers that are built on MLIR 22. Link to the CMake target `syncprove::mlir`.
// Names follow MLIR's conventions. Everything else under src/mlir is private.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

namespace mlir {
class Pass;
class RewritePatternSet;
}  // namespace mlir

namespace syncprove {

struct EliminateBarriersOptions {
  /// One to three extents, for kernels whose own block size is unknown. The caller promises to launch them so.
  std::vector<uint32_t> blockSize;
  /// The caller promises that different memref arguments do not overlap.
  bool assumeNoAlias = false;
  /// Emit a remark on each barrier and wait that says why it went or stayed.
  bool remarks = false;
};

struct CheckOptions {
  /// As above. With neither this nor a size of the kernel's own, one is guessed.
  std::vector<uint32_t> blockSize;
  /// Fail on a kernel that is unproved, and not only on one that is faulty.
  bool strict = false;
};

/// Drops a `gpu.barrier` that follows another with only operations free of memory effects between them.
void populateCanonicalizeBarriersPatterns(mlir::RewritePatternSet& patterns);

/// The same rewrite as a pass, in one walk. Like the other two, it runs on `builtin.module`.
std::unique_ptr<mlir::Pass> createCanonicalizeBarriersPass();

/// Removes the barriers that order nothing, and loosens the counts of `nvgpu.device_async_wait`.
std::unique_ptr<mlir::Pass> createEliminateBarriersPass(const EliminateBarriersOptions& options = {});

/// Reports races, divergent barriers and misused asynchronous copies as diagnostics. Edits nothing.
std::unique_ptr<mlir::Pass> createCheckPass(const CheckOptions& options = {});

/// Makes the three passes known to pipeline parsers by their `syncprove-` names.
void registerPasses();

}  // namespace syncprove
