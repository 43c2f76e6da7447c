// One loop over the steps of all tiles, with a role that acts only at each tile's last step.
// block: 96
// arch: sm_90a
// flags: --assume 'tiles >= 1 && tiles <= 10000 && depth >= 1 && depth <= 10000'
#include "hopper.cuh"

template <int kLastStepSeenEarly>
__device__ __forceinline__ void sum_tiles(const int* in, int* out, int tiles, int depth) {
  __shared__ __align__(128) int slots[3][32], sums[32];
  __shared__ Mbarrier full[3], empty[3], summed, stored;
  if (threadIdx.x < 3) init(&full[threadIdx.x], 1), init(&empty[threadIdx.x], 32);
  if (threadIdx.x == 0) init(&summed, 32), init(&stored, 32);
  __syncthreads();
  const unsigned lane = threadIdx.x % 32;
  int slot = 0, phase = 0, tile_phase = 0, step = 0, sum = 0;
  if (threadIdx.x == 64) {
#pragma unroll 1
    for (int left = tiles * depth; left > 0; --left) {
      wait(&empty[slot], phase ^ 1);
      arrive_expecting(&full[slot], sizeof slots[0]);
      bulk_load(shared_address(slots[slot]), in, sizeof slots[0], &full[slot]);
      if (++slot == 3) slot = 0, phase ^= 1;
    }
  } else if (threadIdx.x / 32 == 1) {
#pragma unroll 1
    for (int left = tiles * depth; left > 0; --left, step = step == depth - 1 ? 0 : step + 1) {
      wait(&full[slot], phase);
      sum += slots[slot][lane];
      proxy_fence();
      arrive(&empty[slot]);
      if (++slot == 3) slot = 0, phase ^= 1;
      if (step != depth - 1) continue;
      wait(&stored, tile_phase ^= 1);
      sums[lane] = sum;
      arrive(&summed);
    }
  } else if (threadIdx.x < 32) {
    const int last = depth - 1 - kLastStepSeenEarly;
#pragma unroll 1
    for (int left = tiles * depth; left > 0; --left, step = step == last ? 0 : step + 1) {
      if (step != last) continue;
      wait(&summed, tile_phase);
      tile_phase ^= 1;
      out[left * 32 + lane] = sums[31 - lane];
      arrive(&stored);
    }
  }
}

extern "C" __global__ void stores_at_the_last_step(const int* in, int* out, int tiles, int depth) {
  sum_tiles<0>(in, out, tiles, depth);
}

// verdict: faulty
extern "C" __global__ void counts_shorter_tiles(const int* in, int* out, int tiles, int depth) {
  sum_tiles<1>(in, out, tiles, depth);  // <- error deadlock
}
