// Grid barriers in loops, cooperative and hand-made. Each kernel has one mistake, which its twin lacks.
// block: 128
// global: faulty|unproved

#include <cooperative_groups.h>

#include "signals.cuh"

#ifdef FIXED
constexpr bool kIsFixed = true;
#else
constexpr bool kIsFixed = false;
#endif

__device__ __forceinline__ unsigned mirror() { return (gridDim.x - 1 - blockIdx.x) * 128 + threadIdx.x; }

template <class Wait>
__device__ __forceinline__ void meet(Wait wait) {
  __syncthreads();
  if (threadIdx.x == 0) {
    __threadfence();
    wait();
    __threadfence();
  }
  __syncthreads();
}

__device__ __forceinline__ void meet_at(unsigned* count, unsigned goal) {
  meet([&] {
    atomicAdd(count, 1);
    while (load_relaxed(count) < goal) {
    }
  });
}

template <class Meet>
__device__ __forceinline__ void exchange(float* data, float* out, int steps, Meet meet_grid) {
  for (int step = 0; step < steps; ++step) {
    data[grid_thread()] = step;
    meet_grid(2 * step);
    out[grid_thread()] += data[mirror()];
    meet_grid(2 * step + 1);
  }
}

extern "C" __global__ void buffers_swapped(float* from, float* to, int steps) {
  for (int step = 0; step < steps; ++step) {
    to[grid_thread()] = from[grid_thread()] + from[grid_thread() + 1];
    float* old = from;
    from = to;
    to = old;
    if (kIsFixed || step % 2 == 0) cooperative_groups::this_grid().sync();
  }
}

// The read of one turn is in the same round as the write of the next.
extern "C" __global__ void halves_by_parity(float* data, float* out, int steps) {
  for (int step = 0; step < steps; ++step) {
    data[step % 2 * gridDim.x * 128 + grid_thread()] = step;
    cooperative_groups::this_grid().sync();
    out[grid_thread()] += data[(kIsFixed ? step : step + 1) % 2 * gridDim.x * 128 + mirror()];
  }
}

extern "C" __global__ void tree_in_rounds(float* data, int count) {
  for (int half = count / 2; half > 0; half /= 2) {
    if (static_cast<int>(grid_thread()) < half + !kIsFixed) data[grid_thread()] += data[grid_thread() + half];
    cooperative_groups::this_grid().sync();
  }
}

extern "C" __global__ void goal_a_round_behind(float* data, float* out, unsigned* count, int steps) {
  exchange(data, out, steps, [&](int round) { meet_at(count, (kIsFixed ? round + 1 : round / 2 + 1) * gridDim.x); });
}

extern "C" __global__ void goal_forgotten_by_the_outer_loop(float* data, unsigned* count, int passes, int steps) {
  unsigned goal = 0;
  for (int pass = 0; pass < passes; ++pass) {
    if (!kIsFixed) goal = 0;
    for (int step = 0; step < steps; ++step) {
      const float other = data[mirror()];
      meet_at(count, goal += gridDim.x);
      data[grid_thread()] = other;
      meet_at(count, goal += gridDim.x);
    }
  }
}

extern "C" __global__ void counter_for_each_round(float* data, float* out, unsigned* counts, int steps) {
  exchange(data, out, steps, [&](int round) { meet_at(counts + (kIsFixed ? round : round % 2), gridDim.x); });
}

extern "C" __global__ void goal_from_the_ticket(float* data, float* out, unsigned* count, int steps) {
  exchange(data, out, steps, [&](int) {
    meet([&] {
      const unsigned goal = (atomicAdd(count, 1) / gridDim.x + kIsFixed) * gridDim.x;
      while (load_relaxed(count) < goal) {
      }
    });
  });
}

extern "C" __global__ void generation_read_once(float* data, float* out, unsigned* words, int steps) {
  const unsigned first = load_relaxed(words + 1);
  exchange(data, out, steps, [&](int) {
    meet([&] {
      const unsigned generation = kIsFixed ? load_relaxed(words + 1) : first;
      __threadfence();
      if (atomicAdd(words, 1) == gridDim.x - 1) {
        store_relaxed(words, 0);
        __threadfence();
        atomicAdd(words + 1, 1);
      } else {
        while (load_relaxed(words + 1) == generation) {
        }
      }
    });
  });
}

// The last block has to pass on what it has acquired.
extern "C" __global__ void round_announced(float* data, float* out, unsigned* count, unsigned* flag, int steps) {
  exchange(data, out, steps, [&](int round) {
    meet([&] {
      if (atomicInc(count, gridDim.x - 1) == gridDim.x - 1) {
        if (kIsFixed) __threadfence();
        store_relaxed(flag, round + 1);
      }
      while (load_relaxed(flag) != round + 1) {
      }
    });
  });
}

extern "C" __global__ void barrier_of_one_row(float* data, float* out, unsigned* counts, int steps) {
  const unsigned row = blockIdx.y * gridDim.x * 128;
  for (int step = 0; step < steps; ++step) {
    data[row + grid_thread()] = step;
    meet_at(counts + blockIdx.y, (2 * step + 1) * gridDim.x);
    out[row + grid_thread()] += data[(kIsFixed ? row : 0) + mirror()];
    meet_at(counts + blockIdx.y, (2 * step + 2) * gridDim.x);
  }
}

// The end of one turn and the start of the next draw from different counters in the same round.
extern "C" __global__ void counter_for_each_turn(int* out, const int* in, unsigned* counts, int steps) {
#pragma unroll 1
  for (int step = 0; step < steps; ++step) {
    if (in[step * gridDim.x * 128 + grid_thread()] > 0) out[atomicAdd(counts + step, 1)] = grid_thread();
    cooperative_groups::this_grid().sync();
    out[atomicAdd(counts + step, 1)] = -1;
    if (kIsFixed) cooperative_groups::this_grid().sync();
  }
}
