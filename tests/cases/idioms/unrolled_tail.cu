// nvcc unrolls this loop by four, and the loop for the last turns starts where that one has ended.
// block: 64
#include <cuda_pipeline.h>

// verdict: unproved
extern "C" __global__ void guarded_prefetch_in_an_unrolled_loop(const int* __restrict__ in, int* out, int bytes) {
  __shared__ int ring[4][64];
  const int steps = bytes / 256;
  const auto prefetch = [&](int slot, int step, int end) {
    int* const to = &ring[slot][threadIdx.x];
    if (step < end) __pipeline_memcpy_async(to, &in[step * 64 + threadIdx.x], 4);  // <- warning copy-in-flight-at-exit
    __pipeline_commit();
  };
  for (int step = 0; step < 3; ++step) prefetch(step, step, steps);
  int sum = 0;
#pragma unroll 4
  for (int step = 0; step < steps; ++step) {
    __pipeline_wait_prior(2);
    __syncthreads();
#ifdef FIXED
    prefetch((step + 3) & 3, step + 3, steps);
#else
    prefetch((step + 3) & 3, step + 3, steps + 1);
#endif
    sum += ring[step & 3][63 - threadIdx.x];
  }
  out[blockIdx.x * 64 + threadIdx.x] = sum;
}
