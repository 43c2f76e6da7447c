// Stands in for PyTorch's header. FlashAttention keeps a generator's state in its parameters, and only dropout uses it.
#pragma once

#include <cstdint>
#include <tuple>

namespace at {

struct PhiloxCudaState {
  uint64_t seed, offset;
};

namespace cuda::philox {

__device__ inline std::tuple<uint64_t, uint64_t> unpack(PhiloxCudaState state) { return {state.seed, state.offset}; }

}  // namespace cuda::philox
}  // namespace at
