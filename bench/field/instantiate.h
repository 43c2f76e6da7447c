// What the benchmark's instantiation files share.
#pragma once

#include <cstddef>

/// Naming a kernel in host code makes nvcc emit it.
template <class... Kernels>
void instantiate(Kernels...) {}

/// Puts sizes and offsets that only the compiler knows into the PTX, from which syncprove.toml quotes them.
#define LAUNCH_FACTS(name, ...) __device__ unsigned long long facts_of_##name[] = {__VA_ARGS__}
