// Misuses of cp.async other than a missing wait.
// block: 64
#include <cuda_pipeline.h>

// verdict: faulty
extern "C" __global__ void source_overwritten(int* data, int* out, int pitch) {
  __shared__ int s[64];
  int* source = data + threadIdx.x * pitch;
  __pipeline_memcpy_async(&s[threadIdx.x], source, 4);  // <- error async-hazard
  __pipeline_commit();
  *source = 0;
  __pipeline_wait_prior(0);
  out[threadIdx.x] = s[threadIdx.x];
}

// verdict: unproved
extern "C" __global__ void misaligned_destination(const int* in, int* out) {
  __shared__ __align__(16) int s[256];
  __pipeline_memcpy_async(&s[2 * threadIdx.x + 1], in + 2 * threadIdx.x, 8);  // <- note misaligned-async-copy
  __pipeline_commit();
  __pipeline_wait_prior(0);
  __syncthreads();
  out[threadIdx.x] = s[threadIdx.x];
}

// verdict: unproved
extern "C" __global__ void never_awaited(const int* in) {
  __shared__ int s[64];
  __pipeline_memcpy_async(&s[threadIdx.x], in + threadIdx.x, 4);  // <- warning copy-in-flight-at-exit
  __pipeline_commit();
#ifdef FIXED
  __pipeline_wait_prior(0);
#endif
}

// verdict: faulty
extern "C" __global__ void source_at_loaded_index_overwritten(int* data, const int* indices, int* out) {
  __shared__ int s[64];
  int* source = data + indices[threadIdx.x];
  __pipeline_memcpy_async(&s[threadIdx.x], source, 4);  // <- error async-hazard
  __pipeline_commit();
  *source = 0;
  __pipeline_wait_prior(0);
  out[threadIdx.x] = s[threadIdx.x];
}

// No run meets the condition by chance.
// verdict: unproved
extern "C" __global__ void rarely_abandoned(const int* in, int key) {
  __shared__ int s[64];
  __pipeline_memcpy_async(&s[threadIdx.x], in + threadIdx.x, 4);  // <- note copy-in-flight-at-exit
  __pipeline_commit();
  if (key * key == 0x3f0b4e91 + in[0]) return;
  __pipeline_wait_prior(0);
}

// verdict: unproved
extern "C" __global__ void awaited_by_one_warp(const int* in, int* out) {
  __shared__ int s[64];
  __pipeline_memcpy_async(&s[threadIdx.x], in + threadIdx.x, 4);  // <- warning copy-in-flight-at-exit
  __pipeline_commit();
  if (threadIdx.x >= 32) return;
  __pipeline_wait_prior(0);
  out[threadIdx.x] = s[threadIdx.x];
}
