// Roles with loops of their own, over tiles whose lengths differ and may be 0.
// block: 64
// arch: sm_90a
// flags: --allow counter-wrap
#include "hopper.cuh"

constexpr int kStages = 3;

struct Ring {
  int slots[kStages][32];
  Mbarrier full[kStages], empty[kStages];

  __device__ void start() {
    if (threadIdx.x < kStages) {
      init(&full[threadIdx.x], 1);
      init(&empty[threadIdx.x], 32);
    }
    __syncthreads();
  }

  __device__ void fill(int turn, const int* from) {
    const int stage = turn % kStages;
    wait(&empty[stage], (turn / kStages & 1) ^ 1);
    arrive_expecting(&full[stage], sizeof slots[0]);
    bulk_load(shared_address(slots[stage]), from, sizeof slots[0], &full[stage]);
  }

  __device__ int take(int turn) {
    const int stage = turn % kStages;
    wait(&full[stage], turn / kStages & 1);
    const int value = slots[stage][threadIdx.x];
    proxy_fence();
    arrive(&empty[stage]);
    return value;
  }
};

template <class Filled, class Taken>
__device__ __forceinline__ void run_tiles(const int* in, int* out, int tiles, Filled filled, Taken taken) {
  __shared__ __align__(128) Ring ring;
  ring.start();
  int turn = 0;
  if (threadIdx.x == 32) {
    for (int tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
      for (int step = 0, steps = filled(tile); step < steps; ++step) ring.fill(turn++, in + 32 * step);
    }
  } else if (threadIdx.x < 32) {
    for (int tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
      int sum = 0;
      for (int step = 0, steps = taken(tile); step < steps; ++step) sum += ring.take(turn++);
      out[tile * 32 + threadIdx.x] = sum;
    }
  }
}

extern "C" __global__ void loaded_lengths(const int* in, int* out, const int* __restrict__ lengths, int tiles) {
  const auto length = [=](int tile) { return lengths[tile]; };
  run_tiles(in, out, tiles, length, length);
}

extern "C" __global__ void loaded_lengths_of_at_least_one(const int* in, int* out, const int* __restrict__ lengths,
                                                          int tiles) {
  const auto length = [=](int tile) { return max(lengths[tile], 1); };
  run_tiles(in, out, tiles, length, length);
}

extern "C" __global__ void causal_lengths(const int* in, int* out, int tiles, int rows) {
  const auto length = [=](int tile) { return tile % rows + 1; };
  run_tiles(in, out, tiles, length, length);
}

// verdict: faulty
extern "C" __global__ void only_the_consumer_runs_empty_tiles(const int* in, int* out, const int* __restrict__ lengths,
                                                              int tiles) {
  const auto filled = [=](int tile) { return lengths[tile]; };
  const auto taken = [=](int tile) { return max(lengths[tile], 1); };
  run_tiles(in, out, tiles, filled, taken);  // <- error deadlock
}

// verdict: faulty|unproved
extern "C" __global__ void producer_skips_a_late_tile(const int* in, int* out, const int* __restrict__ lengths,
                                                      int tiles) {
  run_tiles(
      in, out, tiles, [=](int tile) { return tile == 100000 ? 0 : lengths[tile]; },
      [=](int tile) { return lengths[tile]; });
}

// verdict: faulty|unproved
extern "C" __global__ void skipped_steps(const int* in, int* out, const int* __restrict__ mask, int steps) {
  __shared__ __align__(128) Ring ring;
  ring.start();
  int turn = 0, sum = 0;
  if (threadIdx.x == 32) {
    for (int step = 0; step < steps; ++step) {
      if (mask[step] != 0) ring.fill(turn++, in + 32 * step);
    }
  } else if (threadIdx.x < 32) {
    for (int step = 0; step < steps; ++step) {
#ifdef FIXED
      if (mask[step] != 0) sum += ring.take(turn++);
#else
      if (mask[step] != 0 || step == 100000) sum += ring.take(turn++);
#endif
    }
    out[threadIdx.x] = sum;
  }
}
