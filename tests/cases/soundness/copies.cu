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
