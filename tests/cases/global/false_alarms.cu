// Kernels that are correct as they are meant to be launched.
// block: 128
// global: proved|unproved

#include "signals.cuh"

// It is meant for one block, though it uses the result of an atomic.
extern "C" __global__ void append_from_one_block(const float* in, float* totals, float* kept, int* count) {
  const float value = in[threadIdx.x];
  totals[threadIdx.x] += value;
  if (value >= 0) kept[atomicAdd(count, 1)] = value;
}

// `half` is `n / 2`, rounded up.
extern "C" __global__ void fold_step(float* data, int n, int half) {
  const int i = grid_thread();
  if (i + half < n) data[i] += data[i + half];
}

extern "C" __global__ void bitonic_step(float* data, unsigned distance, unsigned size) {
  const unsigned i = grid_thread(), partner = i ^ distance;
  if (partner <= i) return;
  const float low = data[i], high = data[partner];
  if ((low > high) != ((i & size) == 0)) return;
  data[i] = high;
  data[partner] = low;
}

extern "C" __global__ void clamped_index(const float* in, float* out, int n) {
  const int i = min(static_cast<int>(grid_thread()), n - 1);
  out[i] = 2 * in[i];
}

extern "C" __global__ void first_comer(int* is_taken, unsigned* winner) {
  if (atomicExch(is_taken, 1) == 0) *winner = grid_thread();
}

// The counter starts at the number of blocks.
extern "C" __global__ void count_down(float* parts, float* out, unsigned* count) {
  if (threadIdx.x != 0) return;
  parts[blockIdx.x] = 1;
  __threadfence();
  if (atomicSub(count, 1) != 1) return;
  __threadfence();
  *out = parts[0] + parts[1];
}

extern "C" __global__ void ticket_lock(float* sum, unsigned* next, unsigned* serving) {
  if (threadIdx.x != 0) return;
  const unsigned ticket = atomicAdd(next, 1);
  while (load_acquire(serving) != ticket) {
  }
  *sum += blockIdx.x;
  store_release(serving, ticket + 1);
}
