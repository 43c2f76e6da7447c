// Waits for more cp.async groups than the reads need.
// block: 128

#include <cuda_pipeline.h>

// A four-stage pipeline waits for every copy, where the two newest may stay in flight.
// PTX loses `__restrict__` on the source of a copy, hence the flag.
// flags: --assume-noalias
// barriers-after: 1
// waits-after: 2
extern "C" __global__ void async_waits_too_much(const float* __restrict__ in, float* __restrict__ out, int n) {
  __shared__ __align__(16) float s[4][512];
  const int t = threadIdx.x;
  for (int i = 0; i < 3; ++i) {
    if (i < n) __pipeline_memcpy_async(&s[i][4 * t], in + i * 512 + 4 * t, 16);
    __pipeline_commit();
  }
  float sum = 0;
#pragma unroll 1
  for (int i = 0; i < n; ++i) {
    __pipeline_wait_prior(0);  // <- too-strict
    __syncthreads();
    if (i + 3 < n) __pipeline_memcpy_async(&s[(i + 3) % 4][4 * t], in + (i + 3) * 512 + 4 * t, 16);
    __pipeline_commit();
    sum += s[i % 4][511 - t] + s[i % 4][t];
    __syncthreads();  // <- redundant
  }
  out[t] = sum;
}
