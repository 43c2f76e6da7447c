// A producer warp tells a consumer warp through shared memory what is to be done.
// block: 64
// arch: sm_90a
#include "hopper.cuh"

struct Mailbox {
  Mbarrier full;
  Mbarrier empty;
  int tile;
  int data[32];
};

__device__ __forceinline__ Mailbox& open_mailbox() {
  __shared__ Mailbox box;
  if (threadIdx.x == 0) init(&box.full, 32), init(&box.empty, 32);
  __syncthreads();
  return box;
}

/// With `releases_early`, the next number can replace this one before it is read.
__device__ __forceinline__ void consume_tiles(Mailbox& box, int* out, int tiles, bool releases_early) {
  for (int parity = 0;; parity ^= 1) {
    wait(&box.full, parity);
    if (releases_early) arrive(&box.empty);
    const int tile = box.tile;
    if (tile >= tiles) return;
    out[tile * 32 + threadIdx.x % 32] = box.data[31 - threadIdx.x % 32];
    if (!releases_early) arrive(&box.empty);
  }
}

// verdict: faulty
extern "C" __global__ void tiles_from_a_queue(const int* in, int* out, int* next, int tiles) {
  Mailbox& box = open_mailbox();
#ifdef FIXED
  if (threadIdx.x >= 32) return consume_tiles(box, out, tiles, false);
#else
  if (threadIdx.x >= 32) return consume_tiles(box, out, tiles, true);  // <- error race
#endif
  for (int parity = 1;; parity ^= 1) {
    wait(&box.empty, parity);
    const int tile = __shfl_sync(~0U, threadIdx.x == 0 ? atomicAdd(next, 1) : 0, 0);
    if (threadIdx.x == 0) box.tile = tile;
    box.data[threadIdx.x] = in[threadIdx.x];
    arrive(&box.full);
    if (tile >= tiles) return;
  }
}

extern "C" __global__ void tiles_by_stride(const int* in, int* out, int tiles) {
  Mailbox& box = open_mailbox();
  if (threadIdx.x >= 32) return consume_tiles(box, out, tiles, false);
  for (int parity = 1, tile = blockIdx.x;; parity ^= 1, tile += gridDim.x) {
    wait(&box.empty, parity);
    if (threadIdx.x == 0) box.tile = tile;
    box.data[threadIdx.x] = in[threadIdx.x];
    arrive(&box.full);
    if (tile >= tiles) return;
  }
}

__device__ __forceinline__ void run_steps(Mailbox& box, const int* in, int* out) {
  const int steps = box.tile;
  if (threadIdx.x < 32) {
#pragma unroll 1
    for (int step = 0; step < steps; ++step) {
      wait(&box.empty, ~step & 1);
      box.data[threadIdx.x] = in[step * 32 + threadIdx.x];
      arrive(&box.full);
    }
  } else {
#pragma unroll 1
    for (int step = 0; step < box.tile; ++step) {
      wait(&box.full, step & 1);
      out[step * 32 + threadIdx.x] = box.data[63 - threadIdx.x];
      arrive(&box.empty);
    }
  }
}

// verdict: unproved
// mentions: not followed
extern "C" __global__ void trip_count_overwritten(const int* in, int* out, int* next) {
  Mailbox& box = open_mailbox();
  if (threadIdx.x == 0) box.tile = atomicAdd(next, 1);
#ifndef FIXED
  if (threadIdx.x == 0) atomicMax(&box.tile, 4);
#endif
  __syncthreads();
  run_steps(box, in, out);
}
