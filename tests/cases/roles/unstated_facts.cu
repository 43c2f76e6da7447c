// What the PTX leaves open: the size of a tensor map's box, and how far a ring's count goes.
// block: 64
// arch: sm_90a
#include "hopper.cuh"

struct alignas(64) TensorMap {
  uint64_t words[16];
};

// The byte count is that of the first row alone, so it cannot stand for the box.
// verdict: unproved
// mentions: --box
extern "C" __global__ void expects_less_than_it_reads(const __grid_constant__ TensorMap map, int* out) {
  __shared__ alignas(128) int tile[2][64];
  __shared__ Mbarrier full;
  if (threadIdx.x == 0) init(&full, 1), proxy_fence();
  __syncthreads();
  if (threadIdx.x == 0) {
#ifdef FIXED
    arrive_expecting(&full, sizeof tile);
#else
    arrive_expecting(&full, sizeof tile[0]);
#endif
    asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {0, 0}], [%2];"
                 :
                 : "r"(shared_address(tile)), "l"(&map), "r"(shared_address(&full))
                 : "memory");
  }
  wait(&full, 0);
  out[threadIdx.x] = tile[0][threadIdx.x] + tile[1][threadIdx.x];  // <- warning|note async-hazard|race|deadlock
}

__device__ __forceinline__ void tensor_load(void* to, uint64_t map, Mbarrier* barrier) {
  asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {0, 0}], [%2];"
               :
               : "r"(shared_address(to)), "l"(map), "r"(shared_address(barrier))
               : "memory");
}

struct Operands {
  alignas(128) int a[2][64];
  int b[64];
  Mbarrier full;
};

// Each copy has only so much room, and together they need all of it. The twin expects the first alone.
// verdict: unproved
extern "C" __global__ void two_boxes_share_a_phase(const __grid_constant__ TensorMap a,
                                                   const __grid_constant__ TensorMap b, int* out) {
  __shared__ Operands shared;
  if (threadIdx.x == 0) init(&shared.full, 1), proxy_fence();
  __syncthreads();
  if (threadIdx.x == 0) {
#ifdef FIXED
    arrive_expecting(&shared.full, sizeof shared.a + sizeof shared.b);
#else
    arrive_expecting(&shared.full, sizeof shared.a);
#endif
    tensor_load(shared.a, reinterpret_cast<uint64_t>(&a), &shared.full);
    tensor_load(shared.b, reinterpret_cast<uint64_t>(&b), &shared.full);
  }
  wait(&shared.full, 0);
  out[threadIdx.x] = shared.a[0][threadIdx.x] + shared.a[1][threadIdx.x] + shared.b[threadIdx.x];
}

// The count includes an array that lies between the two tiles, so the phase never ends.
// verdict: unproved
extern "C" __global__ void room_holds_another_array(const __grid_constant__ TensorMap a,
                                                    const __grid_constant__ TensorMap b, int* out) {
  __shared__ Operands shared;
  if (threadIdx.x == 0) init(&shared.full, 1), proxy_fence();
  __syncthreads();
  if (threadIdx.x == 0) {
    arrive_expecting(&shared.full, sizeof shared.a + sizeof shared.b);
    tensor_load(shared.a[0], reinterpret_cast<uint64_t>(&a), &shared.full);
    tensor_load(shared.b, reinterpret_cast<uint64_t>(&b), &shared.full);
  }
  wait(&shared.full, 0);
  shared.a[1][threadIdx.x] = shared.a[0][threadIdx.x] + shared.b[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = shared.a[1][63 - threadIdx.x];
}

// verdict: unproved
// mentions: --allow counter-wrap
extern "C" __global__ void count_that_nothing_bounds(int* out, int tiles, int steps) {
  __shared__ int ring[3][32];
  __shared__ Mbarrier full[3], empty[3];
  if (threadIdx.x < 3) init(&full[threadIdx.x], 32), init(&empty[threadIdx.x], 32);
  __syncthreads();
  unsigned count = 0;
#pragma unroll 1
  for (int tile = 0; tile < tiles; ++tile) {
#pragma unroll 1
    for (int step = 0; step < steps; ++step, ++count) {
      const unsigned stage = count % 3, phase = count / 3 & 1;  // <- warning counter-wrap
      if (threadIdx.x < 32) {
        wait(&empty[stage], phase ^ 1);
        ring[stage][threadIdx.x] = step;
        arrive(&full[stage]);
      } else {
        wait(&full[stage], phase);
        out[threadIdx.x] += ring[stage][threadIdx.x - 32];
        arrive(&empty[stage]);
      }
    }
  }
}
