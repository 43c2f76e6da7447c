// Seeded kernels for sm_100a. They are launched like those for Hopper.
#pragma once

#include <cstdint>
#include <string>

#include "fuzz/hopper/target.h"
#include "fuzz/kernel.h"

namespace syncprove::fuzz::blackwell {

/// Two to six warps.
Dim3 generate_block(uint64_t seed);

hopper::Target generate_target(uint64_t seed);

/// About half have a mistake, which `Kernel::mistakes` names.
Kernel generate_kernel(std::string name, uint64_t seed, const Dim3& block, const hopper::Target& target);

}  // namespace syncprove::fuzz::blackwell
