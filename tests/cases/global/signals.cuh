// Strong accesses and a fence with the scope of the device, and the thread's index in the grid.
#pragma once

__device__ __forceinline__ unsigned grid_thread() { return blockIdx.x * blockDim.x + threadIdx.x; }

__device__ __forceinline__ unsigned load_relaxed(unsigned* word) {
  unsigned value;
  asm volatile("ld.relaxed.gpu.global.u32 %0, [%1];" : "=r"(value) : "l"(word) : "memory");
  return value;
}

__device__ __forceinline__ unsigned load_acquire(unsigned* word) {
  unsigned value;
  asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(value) : "l"(word) : "memory");
  return value;
}

__device__ __forceinline__ void store_relaxed(unsigned* word, unsigned value) {
  asm volatile("st.relaxed.gpu.global.u32 [%0], %1;" ::"l"(word), "r"(value) : "memory");
}

__device__ __forceinline__ void store_release(unsigned* word, unsigned value) {
  asm volatile("st.release.gpu.global.u32 [%0], %1;" ::"l"(word), "r"(value) : "memory");
}

/// Unlike `__threadfence()` it is not sequentially consistent, so it counts only in the thread that signals or waits.
__device__ __forceinline__ void fence_acq_rel() { asm volatile("fence.acq_rel.gpu;" ::: "memory"); }

/// Every thread of the block calls these two.
__device__ __forceinline__ void publish(unsigned* flag) {
  __syncthreads();
  if (threadIdx.x == 0) store_release(flag, 1);
}

__device__ __forceinline__ void await(unsigned* flag) {
  while (threadIdx.x == 0 && load_acquire(flag) == 0) {
  }
  __syncthreads();
}
