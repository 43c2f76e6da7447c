// Seeded kernels whose blocks share global memory. `out` holds the contested data, `in` inputs and each thread's own
// results, and `control` the counters, flags and locks. n0 and n1 are extents, and n2 is a stride.
#pragma once

#include <cstdint>
#include <string>

#include "fuzz/kernel.h"

namespace syncprove::fuzz::grid {

/// One or two whole warps, in one to three dimensions.
Dim3 generate_block(uint64_t seed);

/// About half have a mistake, which `Kernel::mistakes` names. Others race only for some strides.
Kernel generate_kernel(std::string name, uint64_t seed, const Dim3& block);

}  // namespace syncprove::fuzz::grid
