// Numbers that a counter hands out. Each kernel has one mistake, which its twin lacks.
// block: 128
// global: faulty|unproved

#include "signals.cuh"

extern "C" __global__ void two_slots_for_one_ticket(int* out, const int* in, unsigned* count) {
  if (in[grid_thread()] <= 0) return;
#ifdef FIXED
  const unsigned slot = atomicAdd(count, 2);
#else
  const unsigned slot = atomicAdd(count, 1);
#endif
  out[slot] = grid_thread();
  out[slot + 1] = blockIdx.x;
}

extern "C" __global__ void ticket_given_back(int* out, const int* in, unsigned* counts) {
  out[atomicAdd(counts, 1)] = grid_thread();
#ifdef FIXED
  if (in[grid_thread()] < 0) atomicSub(counts + 1, 1);
#else
  if (in[grid_thread()] < 0) atomicSub(counts, 1);
#endif
}

extern "C" __global__ void two_counters_for_one_list(int* out, const int* in, unsigned* counts) {
  out[atomicAdd(counts, 1)] = grid_thread();
#ifdef FIXED
  if (in[grid_thread()] < 0) out[atomicAdd(counts, 1)] = -1;
#else
  if (in[grid_thread()] < 0) out[atomicAdd(counts + 1, 1)] = -1;
#endif
}

extern "C" __global__ void bucket_without_a_bound(int* buckets, const unsigned char* keys, int* counts) {
  const int key = keys[grid_thread()], slot = atomicAdd(counts + key, 1);
#ifdef FIXED
  if (slot >= 64) return;
#endif
  buckets[size_t{64} * key + slot] = grid_thread();
}

extern "C" __global__ void tile_of_the_whole_block(float* data, int* next, int tiles) {
  __shared__ int drawn;
  while (true) {
    if (threadIdx.x == 0) drawn = atomicAdd(next, 1);
    __syncthreads();
    const int tile = drawn;
    __syncthreads();
    if (tile >= tiles) return;
#ifdef FIXED
    data[tile * 128 + threadIdx.x] += 1;
#else
    data[tile] += threadIdx.x;
#endif
  }
}

extern "C" __global__ void counter_of_one_block(int* out, unsigned* count) {
#ifdef FIXED
  out[atomicAdd(count, 1)] = grid_thread();
#else
  out[atomicAdd(count + blockIdx.x, 1)] = grid_thread();
#endif
}
