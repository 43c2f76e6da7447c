// The ways in which libraries move through a ring, and count its turns.
// block: 96
// arch: sm_90a
#include "hopper.cuh"

constexpr unsigned kSlots = 6;

struct Place {
  unsigned slot = 0, phase = 0;

  __device__ void step(unsigned slots = kSlots) {
    if (++slot == slots) slot = 0, phase ^= 1;
  }

  /// With a `lap` other than the ring's length, it lands in the wrong phase.
  __device__ void skip(unsigned steps, unsigned lap = kSlots) {
    if (steps < kSlots && slot + steps >= kSlots) phase ^= 1;
    if (steps >= kSlots && (slot + steps) / lap % 2 == 1) phase ^= 1;
    slot = (slot + steps) % kSlots;
  }
};

struct Ring {
  int slots[kSlots][32];
  Mbarrier full[kSlots], empty[kSlots];

  __device__ void start() {
    if (threadIdx.x < kSlots) init(&full[threadIdx.x], 1), init(&empty[threadIdx.x], 32);
    __syncthreads();
  }

  __device__ void fill(Place at, const int* from) {
    wait(&empty[at.slot], at.phase ^ 1);
    arrive_expecting(&full[at.slot], sizeof slots[0]);
    bulk_load(shared_address(slots[at.slot]), from, sizeof slots[0], &full[at.slot]);
  }

  __device__ int take(Place at) {
    wait(&full[at.slot], at.phase);
    const int value = slots[at.slot][threadIdx.x % 32];
    proxy_fence();
    arrive(&empty[at.slot]);
    return value;
  }

  __device__ void fill_tile(Place at, int steps, const int* from) {
#pragma unroll 1
    for (; steps > 0; --steps, at.step()) fill(at, from);
  }

  __device__ int take_tile(Place at, int steps) {
    int sum = 0;
#pragma unroll 1
    for (; steps > 0; --steps, at.step()) sum += take(at);
    return sum;
  }
};

__device__ __forceinline__ void skip_tiles(const int* in, int* out, int tiles, int steps, int skipped, unsigned lap) {
  __shared__ __align__(128) Ring ring;
  ring.start();
  Place at;
  if (threadIdx.x == 64) {
#pragma unroll 1
    for (int tile = 0; tile < tiles; ++tile, at.skip(steps)) ring.fill_tile(at, steps, in);
  } else if (threadIdx.x < 32) {
#pragma unroll 1
    for (int tile = 0; tile < tiles; ++tile, at.skip(skipped, lap))
      out[tile * 96 + threadIdx.x] = ring.take_tile(at, steps);
  }
}

// flags: --assume 'depth >= 1'
extern "C" __global__ void skips_each_tile(const int* in, int* out, int tiles, int depth) {
  skip_tiles(in, out, tiles, (depth + 63) / 64, (depth + 63) / 64, kSlots);
}

// verdict: faulty
// flags: --assume 'depth >= 1'
extern "C" __global__ void skips_one_step_too_few(const int* in, int* out, int tiles, int depth) {
  const int steps = (depth + 63) / 64;
  skip_tiles(in, out, tiles, steps, steps - 1, kSlots);  // <- error deadlock, warning copy-in-flight-at-exit
}

// verdict: faulty
// flags: --assume 'depth >= 1'
extern "C" __global__ void skips_to_the_wrong_phase(const int* in, int* out, int tiles, int depth) {
  skip_tiles(in, out, tiles, (depth + 63) / 64, (depth + 63) / 64, kSlots + 1);  // <- error deadlock
}

// Two warps take every other tile, and pass a turn to each other.
// verdict: faulty
// flags: --assume 'steps >= 1 && steps <= 100000'
extern "C" __global__ void ping_pong(const int* in, int* out, int tiles, int steps) {
  __shared__ __align__(128) Ring ring;
  __shared__ Mbarrier turn[2];
  if (threadIdx.x < 2) init(&turn[threadIdx.x], 32);
  ring.start();
  Place at;
  const int warp = threadIdx.x / 32;
  if (threadIdx.x == 64) {
#pragma unroll 1
    for (int tile = 0; tile < tiles; ++tile, at.skip(steps))
      ring.fill_tile(at, steps, in);  // <- warning copy-in-flight-at-exit
  } else if (warp < 2) {
#ifdef FIXED
    if (warp == 1) at.skip(steps);
#endif
#pragma unroll 1
    for (int tile = warp, phase = warp ^ 1; tile < tiles; tile += 2, phase ^= 1, at.skip(2 * steps)) {
      wait(&turn[warp], phase);
      const int sum = ring.take_tile(at, steps);  // <- error deadlock
      arrive(&turn[warp ^ 1]);
      out[tile * 96 + threadIdx.x] = sum;
    }
  }
}

// The producer fills the ring in one loop and keeps it full in another.
// verdict: faulty
// flags: --assume 'steps >= 1'
extern "C" __global__ void two_loops_feed_one(const int* in, int* out, int tiles, int steps) {
  __shared__ __align__(128) Ring ring;
  ring.start();
  Place at;
  const int first = min(steps, 6);
  if (threadIdx.x == 64) {
#pragma unroll 1
    for (int tile = 0; tile < tiles; ++tile) {
#pragma unroll 1
      for (int step = 0; step < first; ++step, at.step()) ring.fill(at, in);
#ifdef FIXED
      const int rest = steps - first;
#else
      const int rest = steps - 5;
#endif
#pragma unroll 1
      for (int step = 0; step < rest; ++step, at.step()) ring.fill(at, in + 32);  // <- error deadlock
    }
  } else if (threadIdx.x < 32) {
#pragma unroll 1
    for (int tile = 0; tile < tiles; ++tile) {
#pragma unroll 1
      for (int step = 0; step < steps; ++step, at.step()) out[tile * 96 + threadIdx.x] += ring.take(at);
    }
  }
}

// One lane draws the next tile, and tells its own warp by a shuffle and the consumers through a word.
// verdict: faulty
extern "C" __global__ void tiles_drawn_from_a_counter(const int* in, int* out, int* drawn, int tiles) {
  __shared__ __align__(128) Ring ring;
  __shared__ int next;
  ring.start();
  Place at;
  if (threadIdx.x >= 64) {
    for (int tile = blockIdx.x; tile < tiles; at.step()) {
      if (threadIdx.x == 64) ring.fill(at, in), tile = atomicAdd(drawn, 1) + gridDim.x;
      named_sync(1, 64);
#ifdef FIXED
      if (threadIdx.x == 64) next = tile;
#else
      if (threadIdx.x == 64) next = tile - 1;
#endif
      tile = __shfl_sync(~0U, tile, 0);
      named_arrive(2, 64);
    }
  } else if (threadIdx.x < 32) {
    for (int tile = blockIdx.x; tile < tiles; at.step()) {
      out[tile * 96 + threadIdx.x] = ring.take(at);  // <- error deadlock
      named_arrive(1, 64);
      named_sync(2, 64);
      tile = next;
    }
  }
}

__device__ __forceinline__ void run_ring(const int* in, int* out, int steps, unsigned filled, unsigned taken) {
  __shared__ __align__(128) Ring ring;
  for (unsigned slot = 0; threadIdx.x == 0 && slot < filled; ++slot)
    init(&ring.full[slot], 1), init(&ring.empty[slot], 32);
  __syncthreads();
  Place at;
  if (threadIdx.x == 64) {
#pragma unroll 1
    for (int step = 0; step < steps; ++step, at.step(filled)) ring.fill(at, in);
  } else if (threadIdx.x < 32) {
#pragma unroll 1
    for (int step = 0; step < steps; ++step) out[step * 96 + threadIdx.x] = ring.take({step % taken, step / taken % 2});
  }
}

// flags: --assume 'slots >= 1 && slots <= 6'
extern "C" __global__ void ring_of_run_time_length(const int* in, int* out, int steps, int slots) {
  run_ring(in, out, steps, slots, slots);
}

// verdict: faulty
// flags: --assume 'slots >= 1 && slots <= 6'
extern "C" __global__ void roles_disagree_about_one_length(const int* in, int* out, int steps, int slots) {
  run_ring(in, out, steps, slots, min(slots, 5));  // <- error deadlock
}

// verdict: unproved
extern "C" __global__ void ring_of_any_length(const int* in, int* out, int steps, int slots) {
  run_ring(in, out, steps, slots, slots);
}

// The roles compute one length by sums that could overflow at different indices.
// mentions: blockIdx.x <=
extern "C" __global__ void causal_length_by_role(const int* in, int* out) {
  __shared__ __align__(128) Ring ring;
  ring.start();
  const int last_row = static_cast<int>(blockIdx.x) * 24 + 23;
  Place at;
  if (threadIdx.x == 64) {
#pragma unroll 1
    for (int step = 0; step <= last_row / 16; ++step, at.step()) ring.fill(at, in);
  } else if (threadIdx.x < 32) {
    out[blockIdx.x * 96 + threadIdx.x] = ring.take_tile(at, (last_row + 16) / 16);
  }
}
