// cp.async pipelines that reuse a stage after the loop without a final drain. That is correct only because the
// guard on the prefetch implies that the loop goes on to wait for the copy.
#include <cuda_pipeline.h>

extern "C" __global__ void prefetch_one_ahead(const float* in, float* out, int n) {
  __shared__ float s[2][256];
  const int t = threadIdx.x;
  float sum = 0;
  if (n < 1) return;
  __pipeline_memcpy_async(&s[0][t], in + t, 4);
  __pipeline_commit();
#pragma unroll 1
  for (int k = 0; k < n; ++k) {
    if (k + 1 < n) __pipeline_memcpy_async(&s[(k + 1) & 1][t], in + (k + 1) * 256 + t, 4);
    __pipeline_commit();
    __pipeline_wait_prior(1);
    __syncthreads();
    sum += s[k & 1][255 - t];
    __syncthreads();
  }
  s[0][t] = sum;
  __syncthreads();
  out[t] = s[0][255 - t];
}

extern "C" __global__ void prefetch_two_ahead(const float* in, float* out, int n) {
  __shared__ float s[3][256];
  const int t = threadIdx.x;
  float sum = 0;
  if (n < 2) return;
  for (int i = 0; i < 2; ++i) {
    __pipeline_memcpy_async(&s[i][t], in + i * 256 + t, 4);
    __pipeline_commit();
  }
#pragma unroll 1
  for (int k = 0; k < n; ++k) {
    __pipeline_wait_prior(1);
    __syncthreads();
    if (k + 2 < n) __pipeline_memcpy_async(&s[(k + 2) % 3][t], in + (k + 2) * 256 + t, 4);
    __pipeline_commit();
    sum += s[k % 3][255 - t];
  }
  __syncthreads();
  s[0][t] = sum;
  __syncthreads();
  out[t] = s[0][255 - t];
}
