// Seeded kernels: idioms inside random control flow.
#pragma once

#include <cstdint>
#include <string>

#include "fuzz/kernel.h"

namespace syncprove::fuzz {

/// One-, two- and three-dimensional shapes, not all of them whole warps.
Dim3 generate_block(uint64_t seed);

inline constexpr int kMaxParts = 3;

/// A part is an idiom or a control construct around idioms.
Kernel generate_kernel(std::string name, uint64_t seed, const Dim3& block, int max_parts = kMaxParts);

/// Makes the kernel write all its shared memory first, so that its results are defined on a real GPU.
void initialize_shared_memory(Kernel& kernel, const Dim3& block);

}  // namespace syncprove::fuzz
