// The grid before writes `in`, and may still be running.
// arch: sm_90
// block: 128
// flags: --depends-on in
// global: faulty

#include "signals.cuh"

__device__ __forceinline__ void await_grid() { asm volatile("griddepcontrol.wait;" ::: "memory"); }

extern "C" __global__ void read_before_wait(float* in, float* weights, float* out) {
  const float weight = weights[threadIdx.x];
#ifdef FIXED
  await_grid();
#endif
  const float value = in[grid_thread()];  // <- error dependent-launch
  await_grid();
  out[grid_thread()] = weight * value;
}

extern "C" __global__ void one_warp_waits(float* in, float* out) {
  if (threadIdx.x < 32) await_grid();
#ifdef FIXED
  __syncthreads();
#else
  __syncwarp();
#endif
  out[grid_thread()] = in[grid_thread()];  // <- error dependent-launch
}

extern "C" __global__ void one_block_waits(float* in, float* out) {
  if (blockIdx.x == 0) await_grid();
  __syncthreads();
  out[grid_thread()] = in[grid_thread()];  // <- error dependent-launch
}

extern "C" __global__ void non_coherent_read(float* in, float* out) {
  await_grid();
#ifdef FIXED
  out[grid_thread()] = __ldcg(in + grid_thread());
#else
  out[grid_thread()] = __ldg(in + grid_thread());  // <- error dependent-launch
#endif
}

extern "C" __global__ void pointer_through_shared_memory(float* in, float* out) {
  __shared__ float* source;
  if (threadIdx.x == 0) source = in;
  __syncthreads();
  out[grid_thread()] = source[grid_thread()];  // <- error dependent-launch
  await_grid();
}
