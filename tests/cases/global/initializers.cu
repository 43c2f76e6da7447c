// What a module's initializers say overrides what is assumed of pointers and counters. Each kernel has one mistake,
// which its twin lacks.
// block: 128
// global: faulty|unproved

#include "signals.cuh"

__device__ float values[4096], others[4096];
__device__ float* next_values = values + 1;
__device__ float* views[] = {values, values + 1};
__constant__ float* constant_view = values + 1;

#ifdef FIXED
#define TARGET others
__device__ unsigned count = 0;
#else
#define TARGET values
__device__ unsigned count = 1;
#endif

extern "C" __global__ void pointer_into_an_array() { TARGET[grid_thread()] = next_values[grid_thread()]; }

extern "C" __global__ void constant_pointer_into_an_array() { constant_view[grid_thread()] = TARGET[grid_thread()]; }

extern "C" __global__ void two_pointers_into_one_array(const float* in) {
#ifdef FIXED
  views[0][grid_thread()] = in[grid_thread()];
#else
  views[0][grid_thread()] = views[1][grid_thread()];
#endif
}

extern "C" __global__ void counter_that_starts_at_one(float* parts, float* out) {
  if (threadIdx.x != 0) return;
  parts[blockIdx.x] = 1;
  __threadfence();
  if (atomicAdd(&count, 1) != gridDim.x - 1) return;
  __threadfence();
  *out = parts[0] + parts[1];
}
