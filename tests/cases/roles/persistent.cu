// Rings that go on from one tile to the next, with any number of tiles and of steps in each, none included.
// block: 96
// arch: sm_90a
// flags: --allow counter-wrap
#include "hopper.cuh"

// The consumer frees the stages first, and later releases each one step late.
// verdict: faulty
extern "C" __global__ void primed_ring_with_late_release(const int* in, int* out, int tiles, int steps) {
  __shared__ int ring[3][32];
  __shared__ Mbarrier full[3], empty[3];
  const int lane = threadIdx.x % 32;
  if (threadIdx.x < 3) init(&full[threadIdx.x], 32), init(&empty[threadIdx.x], 32);
  __syncthreads();
  unsigned count = 0;
  if (threadIdx.x < 32) {
#pragma unroll 1
    for (int tile = 0; tile < tiles; ++tile) {
#pragma unroll 1
      for (int step = 0; step < steps; ++step, ++count) {
        wait(&empty[count % 3], count / 3 & 1);
        ring[count % 3][lane] = in[step];
        arrive(&full[count % 3]);
      }
    }
  } else if (threadIdx.x < 64) {
#pragma unroll 1
    for (int stage = 0; stage < 3; ++stage) arrive(&empty[stage]);
#pragma unroll 1
    for (int tile = 0; tile < tiles; ++tile) {
#pragma unroll 1
      for (int step = 0; step < steps; ++step, ++count) {
        wait(&full[count % 3], count / 3 & 1);  // <- error deadlock
        out[lane] += ring[count % 3][31 - lane];
        if (step > 0) arrive(&empty[(count - 1) % 3]);
      }
#ifdef FIXED
      if (steps > 0) arrive(&empty[(count - 1) % 3]);
#endif
    }
  }
}

// verdict: faulty
extern "C" __global__ void prefetches_within_each_tile(const int* in, int* out, int tiles, int steps) {
  __shared__ __align__(128) int ring[3][96];
  __shared__ Mbarrier full[3];
  if (threadIdx.x < 3) init(&full[threadIdx.x], 1);
  proxy_fence();
  __syncthreads();
  unsigned filled = 0, used = 0;
  const auto fill = [&] {
    if (threadIdx.x == 0) {
      arrive_expecting(&full[filled % 3], sizeof ring[0]);
      bulk_load(shared_address(ring[filled % 3]), in + filled * 96, sizeof ring[0], &full[filled % 3]);
    }
    ++filled;
  };
#pragma unroll 1
  for (int tile = 0; tile < tiles; ++tile) {
    for (int step = 0; step < 3; ++step) {
      if (step < steps) fill();
    }
#pragma unroll 1
    for (int step = 0; step < steps; ++step, ++used) {
      wait(&full[used % 3], used / 3 & 1);  // <- error deadlock
      out[threadIdx.x] += ring[used % 3][95 - threadIdx.x];
      proxy_fence();
      __syncthreads();
#ifdef FIXED
      if (step + 3 < steps) fill();
#else
      if (step + 4 < steps) fill();
#endif
    }
  }
}

// nvcc gives the consumer a second loop for the last `steps % 4`, and the producer none.
extern "C" __global__ void one_role_is_unrolled(const int* in, int* out, int steps) {
  __shared__ int ring[3][32];
  __shared__ Mbarrier full[3], empty[3];
  const int lane = threadIdx.x % 32;
  if (threadIdx.x < 3) init(&full[threadIdx.x], 32), init(&empty[threadIdx.x], 32);
  __syncthreads();
  unsigned count = 0;
  if (threadIdx.x < 32) {
#pragma unroll 1
    for (int step = 0; step < steps; ++step, ++count) {
      wait(&empty[count % 3], (count / 3 & 1) ^ 1);
      ring[count % 3][lane] = in[step];
      arrive(&full[count % 3]);
    }
  } else if (threadIdx.x < 64) {
#pragma unroll 4
    for (int step = 0; step < steps; ++step, ++count) {
      wait(&full[count % 3], count / 3 & 1);
      out[lane] += ring[count % 3][31 - lane];
      arrive(&empty[count % 3]);
    }
  }
}

extern "C" __global__ void only_the_producer_is_unrolled(int* out, int tiles, int steps) {
  __shared__ int ring[2][32];
  __shared__ Mbarrier full[2], empty[2];
  if (threadIdx.x < 2) init(&full[threadIdx.x], 32), init(&empty[threadIdx.x], 32);
  __syncthreads();
  int stage = 0, phase = 0;
  if (threadIdx.x < 32) {
    for (int tile = 0; tile < tiles; ++tile) {
#pragma unroll 4
      for (int step = 0; step < steps; ++step) {
        wait(&empty[stage], phase ^ 1);
        ring[stage][threadIdx.x] = step;
        arrive(&full[stage]);
        if (++stage == 2) stage = 0, phase ^= 1;
      }
    }
  } else if (threadIdx.x < 64) {
    for (int tile = 0; tile < tiles; ++tile) {
#pragma unroll 1
      for (int step = 0; step < steps; ++step) {
        wait(&full[stage], phase);
        out[32 * step + threadIdx.x] = ring[stage][0];
        arrive(&empty[stage]);
        if (++stage == 2) stage = 0, phase ^= 1;
      }
    }
  }
}
