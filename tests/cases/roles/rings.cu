// A producer warp and a consumer warp that pass any number of tiles through a ring.
// block: 64
// arch: sm_90a
#include "hopper.cuh"

constexpr int kStages = 3;

// verdict: faulty
// mentions: race
extern "C" __global__ void released_before_it_is_read(const int* in, int* out, int tiles) {
  __shared__ int ring[kStages][32];
  __shared__ Mbarrier full[kStages], empty[kStages];
  const int lane = threadIdx.x % 32;
  if (threadIdx.x < kStages) init(&full[threadIdx.x], 32), init(&empty[threadIdx.x], 32);
  __syncthreads();
  int stage = 0, parity = 0;
#pragma unroll 1
  for (int tile = 0; tile < tiles; ++tile) {
    if (threadIdx.x < 32) {
      wait(&empty[stage], parity ^ 1);
      ring[stage][lane] = in[tile * 32 + lane];  // <- error race
      arrive(&full[stage]);
    } else {
      wait(&full[stage], parity);
#ifdef FIXED
      out[tile * 32 + lane] = ring[stage][31 - lane];
      arrive(&empty[stage]);
#else
      arrive(&empty[stage]);
      out[tile * 32 + lane] = ring[stage][31 - lane];  // <- error race
#endif
    }
    if (++stage == kStages) stage = 0, parity ^= 1;
  }
}

extern "C" __global__ void bulk_ring(const int* in, int* out, int tiles) {
  __shared__ __align__(128) int ring[kStages][32];
  __shared__ Mbarrier full[kStages], empty[kStages];
  if (threadIdx.x < kStages) init(&full[threadIdx.x], 1), init(&empty[threadIdx.x], 32);
  proxy_fence();
  __syncthreads();
  if (threadIdx.x == 0) {
#pragma unroll 1
    for (int tile = 0; tile < tiles; ++tile) {
      const int stage = tile % kStages;
      wait(&empty[stage], (tile / kStages & 1) ^ 1);
      arrive_expecting(&full[stage], 128);
      bulk_load(shared_address(ring[stage]), in + tile * 32, 128, &full[stage]);
    }
  } else if (threadIdx.x >= 32) {
#pragma unroll 1
    for (int tile = 0; tile < tiles; ++tile) {
      const int stage = tile % kStages;
      wait(&full[stage], tile / kStages & 1);
      out[tile * 32 + threadIdx.x - 32] = ring[stage][63 - threadIdx.x];
      proxy_fence();
      arrive(&empty[stage]);
    }
  }
}

// verdict: faulty
extern "C" __global__ void named_barriers_one_way(const int* in, int* out, int tiles) {
  __shared__ int tile[32];
#pragma unroll 1
  for (int i = 0; i < tiles; ++i) {
    if (threadIdx.x < 32) {
      tile[threadIdx.x] = in[i * 32 + threadIdx.x];  // <- error race
      named_sync(1, 64);
#ifdef FIXED
      named_sync(2, 64);
#endif
    } else {
      named_sync(1, 64);
      out[i * 32 + threadIdx.x - 32] = tile[63 - threadIdx.x];  // <- error race
#ifdef FIXED
      named_arrive(2, 64);
#endif
    }
  }
}
