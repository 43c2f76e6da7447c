// Blocks that hand data to each other. Each kernel lacks one link, which its twin has.
// block: 128
// global: faulty

#include "signals.cuh"

// after-fix: proved
extern "C" __global__ void last_block_without_release(float* parts, float* out, unsigned* count) {
  __shared__ bool is_last;
  if (threadIdx.x == 0) {
    parts[blockIdx.x] = blockIdx.x + 1;  // <- error race
#ifdef FIXED
    __threadfence();
#endif
    is_last = atomicAdd(count, 1) == gridDim.x - 1;
    __threadfence();
  }
  __syncthreads();
  if (is_last) out[threadIdx.x] = parts[threadIdx.x];  // <- error race
}

// after-fix: proved
extern "C" __global__ void last_block_without_barrier(float* parts, float* out, unsigned* count) {
  __shared__ bool is_last;
  parts[grid_thread()] = grid_thread() + 1;  // <- error race
#ifdef FIXED
  __syncthreads();
#endif
  if (threadIdx.x == 0) {
    __threadfence();
    is_last = atomicInc(count, gridDim.x - 1) == gridDim.x - 1;
    __threadfence();
  }
  __syncthreads();
  if (is_last) out[threadIdx.x] = parts[threadIdx.x] + parts[threadIdx.x + 128];  // <- error race
}

// global: unproved
// proved-if: blocks == gridDim.x
extern "C" __global__ void last_block_by_argument(float* parts, float* out, unsigned* count, int blocks) {
  if (threadIdx.x != 0) return;
  parts[blockIdx.x] = blockIdx.x + 1;
  __threadfence();
  if (atomicAdd(count, 1) != blocks - 1) return;
  __threadfence();
  *out = parts[0] + parts[1];
  *count = 0;
}

// after-fix: proved
extern "C" __global__ void flag_without_acquire(float* data, float* out, unsigned* flag) {
  if (blockIdx.x == 0) {
    data[threadIdx.x] = threadIdx.x + 1;  // <- error race
    publish(flag);
    return;
  }
  if (threadIdx.x == 0) {
    while (load_relaxed(flag) == 0) {
    }
#ifdef FIXED
    fence_acq_rel();
#endif
  }
  __syncthreads();
  out[grid_thread()] = data[threadIdx.x];  // <- error race
}

extern "C" __global__ void flag_with_narrow_fence(float* data, float* out, unsigned* flag) {
  if (blockIdx.x != 0) {
    await(flag);
    out[grid_thread()] = data[threadIdx.x];  // <- error race
    return;
  }
  data[threadIdx.x] = threadIdx.x + 1;  // <- error race
  __syncthreads();
  if (threadIdx.x != 0) return;
#ifdef FIXED
  __threadfence();
#else
  __threadfence_block();
#endif
  store_relaxed(flag, 1);
}

// global: faulty|unproved
extern "C" __global__ void flag_with_timeout(float* data, float* out, unsigned* flag) {
  if (blockIdx.x == 0) {
    data[threadIdx.x] = threadIdx.x + 1;
    publish(flag);
    return;
  }
  for (int tries = 0; threadIdx.x == 0 && tries < 1000 && load_acquire(flag) == 0; ++tries) {
  }
  __syncthreads();
  out[grid_thread()] = data[threadIdx.x];
}

// after-fix: proved
extern "C" __global__ void turn_passed_early(float* tiles, unsigned* turns) {
  unsigned* turn = turns + blockIdx.y;
  while (threadIdx.x == 0 && load_acquire(turn) != blockIdx.x) {
  }
  __syncthreads();
  tiles[blockIdx.y * 128 + threadIdx.x] += 1;  // <- error race
#ifdef FIXED
  __syncthreads();
#endif
  if (threadIdx.x == 0) store_release(turn, blockIdx.x + 1);
}

// after-fix: proved
extern "C" __global__ void lock_without_release(float* sum, unsigned* lock) {
  if (threadIdx.x != 0) return;
  while (atomicCAS(lock, 0, 1) != 0) {
  }
  __threadfence();
  *sum += blockIdx.x + 1;  // <- error race
#ifdef FIXED
  __threadfence();
#endif
  atomicExch(lock, 0);
}

// global: faulty|unproved
extern "C" __global__ void two_locks_for_one_sum(float* sum, unsigned* locks) {
  if (threadIdx.x != 0) return;
#ifndef FIXED
  locks += blockIdx.x % 2;
#endif
  while (atomicCAS(locks, 0, 1) != 0) {
  }
  __threadfence();
  *sum += blockIdx.x + 1;
  __threadfence();
  atomicExch(locks, 0);
}

extern "C" __global__ void counted_barrier(float* data, float* out, unsigned* count) {
  data[grid_thread()] = grid_thread() + 1;  // <- error race
  __syncthreads();
  if (threadIdx.x == 0) {
    __threadfence();
    atomicAdd(count, 1);
    while (load_acquire(count) < gridDim.x) {
    }
  }
#ifdef FIXED
  __syncthreads();
#endif
  out[grid_thread()] = data[threadIdx.x];  // <- error race
}

// Fences alone do not mend it: both sides also need a barrier.
// after-fix: proved
extern "C" __global__ void flag_without_any_link(float* data, float* out, unsigned* flag) {
  if (blockIdx.x == 0) {
    data[threadIdx.x] = threadIdx.x + 1;  // <- error race
    if (threadIdx.x == 0) store_relaxed(flag, 1);
    return;
  }
  if (threadIdx.x == 0) {
    while (load_relaxed(flag) == 0) {
    }
  }
  out[grid_thread()] = data[threadIdx.x];  // <- error race
}

extern "C" __global__ void poll_by_adding_zero(float* data, float* out, unsigned* count) {
  data[grid_thread()] = blockIdx.x;  // <- error race
  __syncthreads();
  if (threadIdx.x == 0) {
    __threadfence();
    atomicAdd(count, 1);
    while (atomicAdd(count, 0) < gridDim.x) {
    }
#ifdef FIXED
    __threadfence();
#endif
  }
  __syncthreads();
  out[grid_thread()] = data[(gridDim.x - 1 - blockIdx.x) * 128 + threadIdx.x];  // <- error race
}
