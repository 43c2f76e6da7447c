// Block barriers and wait counts in kernels whose warps also meet through mbarriers and named barriers.
// block: 64
// arch: sm_90a
// flags: --assume-noalias
#include <cuda_pipeline.h>

#include "../roles/hopper.cuh"

/// The first warp passes any number of tiles to the second, which returns their sum.
__device__ __forceinline__ int sum_through_ring(const int* in, int tiles, Mbarrier* full, Mbarrier* empty) {
  __shared__ int ring[2][32];
  const int lane = threadIdx.x % 32;
  int sum = 0;
#pragma unroll 1
  for (int tile = 0; tile < tiles; ++tile) {
    const int stage = tile % 2, parity = tile / 2 & 1;
    if (threadIdx.x < 32) {
      wait(&empty[stage], parity ^ 1);
      ring[stage][lane] = in[tile * 32 + lane];
      arrive(&full[stage]);
    } else {
      wait(&full[stage], parity);
      sum += ring[stage][31 - lane];
      arrive(&empty[stage]);
    }
  }
  return sum;
}

// barriers-after: 1
// warp-barriers-after: 1
extern "C" __global__ void init_needs_the_only_block_barrier(const int* in, int* out, int tiles) {
  __shared__ Mbarrier full[2], empty[2];
  __shared__ int sums[64];
  if (threadIdx.x < 2) init(&full[threadIdx.x], 32), init(&empty[threadIdx.x], 32);
  __syncthreads();  // <- needed
  const int sum = sum_through_ring(in, tiles, full, empty);
  __syncthreads();  // <- redundant
  sums[threadIdx.x] = sum;
  __syncthreads();  // <- narrowable
  out[threadIdx.x] = sums[threadIdx.x ^ 1];
}

// barriers-after: 2
extern "C" __global__ void mbarriers_end_after_their_last_use(const int* in, int* out, int tiles) {
  __shared__ Mbarrier full[2], empty[2];
  if (threadIdx.x < 2) init(&full[threadIdx.x], 32), init(&empty[threadIdx.x], 32);
  __syncthreads();  // <- needed
  out[threadIdx.x] = sum_through_ring(in, tiles, full, empty);
  __syncthreads();  // <- needed
  if (threadIdx.x < 2) asm volatile("mbarrier.inval.shared.b64 [%0];" ::"r"(shared_address(&empty[threadIdx.x])));
}

// No data passes, but without the barrier thread 0 could end two phases before the others have seen one.
// barriers-after: 2
extern "C" __global__ void barrier_keeps_waiters_in_phase(int rounds) {
  __shared__ Mbarrier tick;
  if (threadIdx.x == 0) init(&tick, 1);
  __syncthreads();  // <- needed
#pragma unroll 1
  for (int round = 0; round < rounds; ++round) {
    if (threadIdx.x == 0) arrive(&tick);
    wait(&tick, round & 1);
    __syncthreads();  // <- needed
  }
}

// The same within one warp, whose lanes are scheduled independently.
// barriers-after: 1
// warp-barriers-after: 1
extern "C" __global__ void barrier_keeps_lanes_in_phase(int rounds) {
  __shared__ Mbarrier tick;
  if (threadIdx.x == 0) init(&tick, 1);
  __syncthreads();
#pragma unroll 1
  for (int round = 0; round < rounds; ++round) {
    if (threadIdx.x == 0) arrive(&tick);
    if (threadIdx.x < 32) wait(&tick, round & 1);
    __syncthreads();  // <- narrowable
  }
}

// barriers-after: 1
extern "C" __global__ void arrivals_keep_waiters_in_phase(int rounds) {
  __shared__ Mbarrier tick;
  if (threadIdx.x == 0) init(&tick, 64);
  __syncthreads();  // <- needed
#pragma unroll 1
  for (int round = 0; round < rounds; ++round) {
    arrive(&tick);
    wait(&tick, round & 1);
    __syncthreads();  // <- redundant
  }
}

// One thread arrives for all, so the barrier is what publishes the others' global writes.
// barriers-after: 1
extern "C" __global__ void barrier_before_a_delegates_arrival(int* data, int* out) {
  __shared__ Mbarrier ready;
  if (threadIdx.x == 0) init(&ready, 1);
  __syncthreads();  // <- redundant
  data[threadIdx.x] = threadIdx.x;
  __syncthreads();  // <- needed
  if (threadIdx.x == 0) arrive(&ready);
  wait(&ready, 0);
  out[threadIdx.x] = data[63 - threadIdx.x];
}

// barriers-after: 1
extern "C" __global__ void only_a_barrier_after_the_proxy_fence_counts(int* out) {
  __shared__ __align__(128) int tile[64];
  tile[threadIdx.x] = threadIdx.x;
  __syncthreads();  // <- redundant
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  __syncthreads();  // <- needed
  if (threadIdx.x == 0) bulk_store(out, tile, 256), await_bulk_reads();
}

// Either barrier orders the accesses, but only both put the one thread's fence between them.
// flags: --allow proxy-fence
// barriers-after: 2
extern "C" __global__ void barriers_round_a_delegates_proxy_fence(int* out) {
  __shared__ __align__(128) int tile[64];
  tile[threadIdx.x] = threadIdx.x;
  __syncthreads();  // <- needed
  if (threadIdx.x == 0) asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  __syncthreads();  // <- needed
  if (threadIdx.x == 32) bulk_store(out, tile, 256), await_bulk_reads();
}

// Another role's arrivals pair up with a counted barrier, so it stays even where it orders nothing.
// barriers-after: 2
extern "C" __global__ void named_barrier_stays(int* out) {
  if (threadIdx.x < 32) {
    named_arrive(1, 64);
  } else {
    named_sync(1, 64);  // <- needed
  }
  out[threadIdx.x] = 0;
}

/// The second warp fills buffers in turn, and its first lane has them stored.
template <int Buffers, class Await>
__device__ __forceinline__ void store_tiles(int* out, int tiles, Await await) {
  __shared__ __align__(128) int staged[Buffers][32];
  if (threadIdx.x < 32) return named_arrive(1, 64);
  named_sync(1, 64);
#pragma unroll 1
  for (int tile = 0; tile < tiles; ++tile) {
    staged[tile % Buffers][threadIdx.x - 32] = tile;
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    __syncwarp();
    if (threadIdx.x == 32) bulk_store(out + tile * 32, staged[tile % Buffers], 128), await(tile);
    __syncwarp();
  }
  await_bulk_reads();
}

// waits-after: 2 0
extern "C" __global__ void bulk_stores_from_three_buffers(int* out, int tiles) {
  store_tiles<3>(out, tiles, [](int) {
    await_bulk_reads();  // <- too-strict
  });
}

// waits-after: 0 0
extern "C" __global__ void bulk_stores_from_one_buffer(int* out, int tiles) {
  store_tiles<1>(out, tiles, [](int) {
    await_bulk_reads();  // <- needed
  });
}

// The buffers would allow a looser count, but another block may be waiting for the tile.
// waits-after: 0 0
extern "C" __global__ void bulk_stores_before_a_flag(int* out, int tiles, volatile int* done) {
  store_tiles<3>(out, tiles, [&](int tile) {
    asm volatile("cp.async.bulk.wait_group 0;" ::: "memory");  // <- needed
    *done = tile;
  });
}

/// The first warp starts to copy a tile, and then hands over the one that is `Lag` tiles older.
template <int Lag>
__device__ __forceinline__ void copy_ahead(const int* in, int* out, int tiles) {
  __shared__ int ring[2][32];
  __shared__ Mbarrier full[2], empty[2];
  const int lane = threadIdx.x % 32;
  if (threadIdx.x < 2) init(&full[threadIdx.x], 32), init(&empty[threadIdx.x], 32);
  __syncthreads();
  int sum = 0;
#pragma unroll 1
  for (int tile = 0; tile < tiles; ++tile) {
    const int handed = tile - Lag;
    if (threadIdx.x < 32) {
      wait(&empty[tile % 2], (tile / 2 & 1) ^ 1);
      __pipeline_memcpy_async(&ring[tile % 2][lane], in + tile * 32 + lane, 4);
      __pipeline_commit();
      __pipeline_wait_prior(0);
      if (handed >= 0) arrive(&full[handed & 1]);
    } else if (handed >= 0) {
      wait(&full[handed & 1], handed >> 1 & 1);
      sum += ring[handed & 1][31 - lane];
      arrive(&empty[handed & 1]);
    }
  }
  __pipeline_wait_prior(0);
  out[threadIdx.x] = sum;
}

// waits-after: 1 0
extern "C" __global__ void producer_awaits_a_copy_early(const int* in, int* out, int tiles) {
  copy_ahead<1>(in, out, tiles);
}

// waits-after: 0 0
extern "C" __global__ void producer_hands_over_its_newest_copy(const int* in, int* out, int tiles) {
  copy_ahead<0>(in, out, tiles);
}

// The first wait could leave one product in flight.
// block: 128
// waits-after: 0 0
extern "C" __global__ void product_wait_stays(const int* in, float* out) {
  __shared__ __align__(128) int tiles[640];
  for (int i = 0; i < 5; ++i) tiles[i * 128 + threadIdx.x] = in[i * 128 + threadIdx.x];
  proxy_fence();
  __syncthreads();
  float first[4] = {}, second[4] = {};
  product_fence();
  product(first, tiles, tiles + 512);
  product(second, tiles, tiles + 576);
  await_products();  // <- needed
  out[threadIdx.x] = first[0];
  await_products();
  out[128 + threadIdx.x] = second[0];
}

// The first mbarrier's end rests on the warpgroup's wait. That is no reason to let the second one's rest on it too.
// block: 128
// flags: --assume-noalias --allow warpgroup-wait
// barriers-after: 2
extern "C" __global__ void barrier_spares_an_assumption(float* out) {
  __shared__ __align__(128) int tiles[640];
  __shared__ Mbarrier first, second;
  if (threadIdx.x == 0) init(&first, 1), init(&second, 1), arrive(&first), arrive(&second);
  __syncthreads();  // <- needed
  wait(&first, 0);
  wait(&second, 0);
  float sums[4] = {};
  product_fence();
  product(sums, tiles, tiles + 512);
  await_products();
  if (threadIdx.x == 0) invalidate(&first);
  __syncthreads();  // <- needed
  if (threadIdx.x == 0) invalidate(&second);
  out[threadIdx.x] = sums[0];
}
