// Misuse that compiles, and that `check` has to catch; and the repaired twin.
#include <syncprove/async_copy.cuh>

template <class Use>
__device__ void reverse(const float* in, float* out, Use use) {
  const syncprove::Block<64> block;
  __shared__ alignas(16) float values[64];
  use(syncprove::copy<16>(block, values, 64, in, 64), [&] { out[block.rank()] = values[63 - block.rank()]; });
}

extern "C" __global__ void __launch_bounds__(64) waits(const float* in, float* out) {
  reverse(in, out, [](auto copying, auto read) {
    cuda::std::move(copying).wait();
    read();
  });
}

extern "C" __global__ void __launch_bounds__(64) never_waits(const float* in, float* out) {
  reverse(in, out, [](auto, auto read) {
    __syncthreads();
    read();
  });
}

extern "C" __global__ void __launch_bounds__(64) waits_too_late(const float* in, float* out) {
  reverse(in, out, [](auto copying, auto read) {
    read();
    cuda::std::move(copying).wait();
  });
}

extern "C" __global__ void __launch_bounds__(64) waits_in_one_warp(const float* in, float* out) {
  reverse(in, out, [](auto copying, auto read) {
    if (threadIdx.x >= 32) cuda::std::move(copying).wait();
    read();
    __syncthreads();
  });
}
