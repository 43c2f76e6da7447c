// Locks, turns, flags and tickets that are used again and again. Each kernel has one mistake, which its twin lacks.
// block: 128
// global: faulty|unproved

#include "signals.cuh"

__device__ __forceinline__ void lock(unsigned* word) {
  while (atomicCAS(word, 0, 1) != 0) {
  }
  __threadfence();
}

__device__ __forceinline__ void unlock(unsigned* word) {
  __threadfence();
  atomicExch(word, 0);
}

extern "C" __global__ void lock_left_before_the_block_is_done(float* sums, unsigned* word, int tiles) {
  for (int tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
    if (threadIdx.x == 0) lock(word);
    __syncthreads();
#ifdef FIXED
    sums[threadIdx.x] += tile;
    __syncthreads();
    if (threadIdx.x == 0) unlock(word);
#else
    if (threadIdx.x == 0)
      unlock(word);
    else
      sums[threadIdx.x] += tile;
    __syncthreads();
#endif
  }
}

extern "C" __global__ void lock_of_another_tile(float* sums, unsigned* words, int tiles) {
  for (int tile = 0; tile < tiles; ++tile) {
    if (threadIdx.x == 0) lock(words + tile);
    __syncthreads();
    sums[tile * 128 + threadIdx.x] += blockIdx.x;
#ifndef FIXED
    sums[tile * 128 + 128 + threadIdx.x] += 1;
#endif
    __syncthreads();
    if (threadIdx.x == 0) unlock(words + tile);
  }
}

extern "C" __global__ void second_section_on_an_old_attempt(float* sum, unsigned* word, float* out) {
  if (threadIdx.x != 0) return;
  bool is_held = atomicCAS(word, 0, 1) == 0;
#pragma unroll 1
  for (int pass = 0; pass < gridDim.y + 1; ++pass) {
    if (is_held) {
      __threadfence();
      *sum += blockIdx.x;
      unlock(word);
    }
#ifdef FIXED
    lock(word);
    *sum *= 2;
    unlock(word);
    break;
#endif
  }
}

// A barrier does not make a thread's lock that of its block.
extern "C" __global__ void lock_of_one_thread(float* sum, unsigned* word) {
  if (threadIdx.x % 32 == 0) lock(word);
#ifdef FIXED
  if (threadIdx.x % 32 == 0) {
    *sum += grid_thread();
    unlock(word);
  }
#else
  __syncwarp();
  *sum += grid_thread();
  __syncwarp();
  if (threadIdx.x % 32 == 0) unlock(word);
#endif
}

extern "C" __global__ void lock_for_each_bin(float* bins, const int* keys, unsigned* words) {
  const int key = keys[grid_thread()];
#ifdef FIXED
  unsigned* word = words + key;
#else
  unsigned* word = words + keys[grid_thread() + 1];
#endif
  for (bool is_done = false; !is_done;) {
    if (atomicCAS(word, 0, 1) == 0) {
      __threadfence();
      bins[key] += grid_thread();
      unlock(word);
      is_done = true;
    }
  }
}

extern "C" __global__ void turn_taken_twice(float* sums, unsigned* turn, int tiles) {
  for (int tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
#ifdef FIXED
    const unsigned number = tile;
#else
    const unsigned number = blockIdx.x;
#endif
    while (threadIdx.x == 0 && load_acquire(turn) < number) {
    }
    __syncthreads();
    sums[threadIdx.x] += tile;
    __syncthreads();
    if (threadIdx.x == 0) store_release(turn, number + 1);
  }
}

// The wait of CUTLASS's semaphore, and its last block's reset.
extern "C" __global__ void turn_by_vote(float* sums, unsigned* turns) {
#ifdef FIXED
  unsigned state = ~0u;
#else
  unsigned state = 1;
#endif
  while (__syncthreads_and(state != blockIdx.x)) {
    if (threadIdx.x == 0) state = load_acquire(turns + blockIdx.y);
  }
  __syncthreads();
  sums[blockIdx.y * 128 + threadIdx.x] += blockIdx.x;
  __syncthreads();
  if (threadIdx.x == 0) store_release(turns + blockIdx.y, blockIdx.x + 1 == gridDim.x ? 0 : blockIdx.x + 1);
}

extern "C" __global__ void one_flag_for_all_steps(float* data, float* out, unsigned* flags, int steps) {
  for (int step = 0; step < steps; ++step) {
#ifdef FIXED
    unsigned* flag = flags + step;
#else
    unsigned* flag = flags;
#endif
    if (blockIdx.x == 0) {
      data[step * 128 + threadIdx.x] = step;
      publish(flag);
    } else {
      await(flag);
      out[grid_thread()] += data[step * 128 + threadIdx.x];
    }
  }
}

extern "C" __global__ void progress_awaited_a_step_short(float* data, float* out, unsigned* progress, int steps) {
  for (int step = 0; step < steps; ++step) {
    if (blockIdx.x == 0) {
      data[step * 128 + threadIdx.x] = step;
      __syncthreads();
      if (threadIdx.x == 0) store_release(progress, step + 1);
    } else {
#ifdef FIXED
      const unsigned needed = step + 1;
#else
      const unsigned needed = step;
#endif
      while (threadIdx.x == 0 && load_acquire(progress) < needed) {
      }
      __syncthreads();
      out[grid_thread()] += data[step * 128 + threadIdx.x];
    }
  }
}

extern "C" __global__ void last_block_of_each_step(float* parts, float* out, unsigned* counts, int steps) {
  __shared__ bool is_last;
#pragma unroll 1
  for (int step = 0; step < steps; ++step) {
#ifdef FIXED
    float* own = parts + step * gridDim.x * 128;
#else
    float* own = parts;
#endif
    own[grid_thread()] = step;
    __syncthreads();
    if (threadIdx.x == 0) {
      __threadfence();
      is_last = atomicAdd(counts + step, 1) == gridDim.x - 1;
      if (is_last) __threadfence();
    }
    __syncthreads();
    if (is_last) out[step * 128 + threadIdx.x] = own[threadIdx.x] + own[(gridDim.x - 1) * 128 + threadIdx.x];
  }
}

extern "C" __global__ void fence_for_the_wrong_ticket(float* parts, float* out, unsigned* count) {
  __shared__ bool is_last;
  parts[grid_thread()] = grid_thread();
  __syncthreads();
  if (threadIdx.x == 0) {
    __threadfence();
    const bool is_mine = atomicAdd(count, 1) == gridDim.x - 1;
    is_last = is_mine;
#ifdef FIXED
    if (is_mine) __threadfence();
#else
    if (!is_mine) __threadfence();
#endif
  }
  __syncthreads();
  if (is_last) out[threadIdx.x] = parts[threadIdx.x] + parts[threadIdx.x + 128];
}

// The compiler gives block 0 a path of its own, with a constant for its index.
extern "C" __global__ void chain_of_flags(float* data, unsigned* flags) {
  float sum = 0;
  if (blockIdx.x > 0) {
#ifdef FIXED
    await(flags + blockIdx.x - 1);
#else
    await(flags);
#endif
    sum = data[grid_thread() - 128];
  }
  data[grid_thread()] = sum + 1;
  publish(flags + blockIdx.x);
}

// Ordered accesses through generic pointers, as `cuda::atomic_ref` makes them.
extern "C" __global__ void generic_lock_for_each_bin(float* bins, const int* keys, unsigned* words) {
  const int key = keys[grid_thread()];
  for (unsigned old = 1; old != 0;)
    asm volatile("atom.exch.acquire.gpu.b32 %0, [%1], 1;" : "=r"(old) : "l"(words + key) : "memory");
  bins[key] += 1;
#ifdef FIXED
  asm volatile("st.release.gpu.b32 [%0], 0;" ::"l"(words + key) : "memory");
#else
  asm volatile("st.relaxed.gpu.b32 [%0], 0;" ::"l"(words + key) : "memory");
#endif
}

extern "C" __global__ void turns_from_the_last_block(float* sum, unsigned* turn) {
  if (threadIdx.x != 0) return;
#ifdef FIXED
  const unsigned number = gridDim.x - 1 - blockIdx.x;
#else
  const unsigned number = gridDim.x - 1 - blockIdx.x / 2 * 2;
#endif
  while (load_acquire(turn) != number) {
  }
  *sum += 1;
  store_release(turn, number + 1);
}

// The second turn of each block has the number of the next block's first.
extern "C" __global__ void turn_by_a_sum(float* sum, unsigned* turn, int steps) {
  if (threadIdx.x != 0) return;
#pragma unroll 1
  for (int step = 0; step < steps; ++step) {
#ifdef FIXED
    const unsigned number = blockIdx.x + step * gridDim.x;
#else
    const unsigned number = blockIdx.x + step;
#endif
    while (load_acquire(turn) < number) {
    }
    *sum += 1;
    store_release(turn, number + 1);
  }
}
