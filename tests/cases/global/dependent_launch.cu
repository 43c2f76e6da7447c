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

extern "C" __global__ void pointer_in_two_words(float* in, float* out) {
  __shared__ volatile unsigned halves[2];
  if (threadIdx.x < 2) halves[threadIdx.x] = reinterpret_cast<size_t>(in) >> 32 * threadIdx.x;
  __syncthreads();
  const float* source = reinterpret_cast<float*>(halves[0] | size_t{halves[1]} << 32);
  out[grid_thread()] = __ldg(source + grid_thread());  // <- error dependent-launch
  await_grid();
}

extern "C" __global__ void pointer_through_an_atomic(float* in, float* out) {
  __shared__ unsigned long long source;
  if (threadIdx.x == 0) atomicExch(&source, reinterpret_cast<size_t>(in));
  __syncthreads();
  out[grid_thread()] = __ldg(reinterpret_cast<float*>(source) + grid_thread());  // <- error dependent-launch
  await_grid();
}

// global: faulty|unproved
extern "C" __global__ void pointer_by_a_product(float* in, float* other, float* out, long turn) {
  const float value = __ldg(other + turn * (in - other) + grid_thread());
  await_grid();
  out[grid_thread()] = value;
}

// global: faulty|unproved
extern "C" __global__ void texture_before_wait(cudaTextureObject_t in, float* out) {
  out[grid_thread()] = tex1Dfetch<float>(in, grid_thread());
  await_grid();
}

// global: proved
extern "C" __global__ void misalignment_as_an_index(float* in, float* weights, float* out) {
  const float weight = weights[reinterpret_cast<size_t>(in) % 16 + threadIdx.x];
  await_grid();
  out[grid_thread()] = weight * in[grid_thread()];
}

// global: proved|unproved
extern "C" __global__ void length_as_an_index(float* in, float* end, float* weights, float* out) {
  const float weight = weights[end - in];
  await_grid();
  out[grid_thread()] = weight * in[grid_thread()];
}
