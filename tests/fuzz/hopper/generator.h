// Seeded kernels for sm_90a: warp-specialised and lockstep pipelines, and exchanges in a cluster.
#pragma once

#include <cstdint>
#include <string>

#include "fuzz/hopper/target.h"
#include "fuzz/kernel.h"

namespace syncprove::fuzz::hopper {

/// About half have a mistake, which `Kernel::mistakes` names.
Kernel generate_kernel(std::string name, uint64_t seed, const Dim3& block, const Target& target);

/// Lengthens the trip counts of a launch, so that the longest ring often wraps twice, and gives it the target.
void adapt(oracle::Launch& launch, const Target& target);

}  // namespace syncprove::fuzz::hopper
