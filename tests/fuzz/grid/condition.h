#pragma once

#include <string_view>

#include "oracle/oracle.h"

namespace syncprove::fuzz::grid {

/// Whether a launch meets an expression of `--assume`, over `blockDim`, `gridDim` and the 32-bit parameters of
/// generated kernels. One that divides by zero does not. Throws std::invalid_argument if it cannot be read.
bool meets(const oracle::Launch& launch, std::string_view condition);

}  // namespace syncprove::fuzz::grid
