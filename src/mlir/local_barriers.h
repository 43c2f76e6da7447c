// The cheap tier: a barrier orders nothing if only operations without memory effects lie between it and the previous
// barrier of its block. Every thread passes both or neither, so this needs no block size and no alias analysis.
#pragma once

#include "mlir/dialects.h"

namespace syncprove::plugin {

/// Visits each operation once. Barriers for which `is_gone` holds are looked through, and are not returned.
std::vector<Operation*> find_repeated_barriers(Operation* root, llvm::function_ref<bool(Operation*)> is_gone = nullptr);

}  // namespace syncprove::plugin
