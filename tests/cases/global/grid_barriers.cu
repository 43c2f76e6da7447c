// The barrier of a cooperative launch.
// block: 128
// global: faulty

#include <cooperative_groups.h>

#include "signals.cuh"

extern "C" __global__ void barrier_on_one_side(float* data, float* out, int steps) {
  const auto grid = cooperative_groups::this_grid();
  for (int step = 0; step < steps; ++step) {
    data[grid_thread()] = step + 1;  // <- error race
    grid.sync();
    out[grid_thread()] += data[grid_thread() + 1];  // <- error race
#ifdef FIXED
    grid.sync();
#endif
  }
}

// global: faulty|unproved
extern "C" __global__ void block_leaves_early(float* data, float* out, unsigned blocks) {
#ifndef FIXED
  if (blockIdx.x >= blocks) return;
#endif
  data[grid_thread()] = 1;
  cooperative_groups::this_grid().sync();
  out[grid_thread()] = data[grid_thread() + 128];
}

extern "C" __global__ void write_after_arrival(float* data, float* out) {
  const auto grid = cooperative_groups::this_grid();
#ifdef FIXED
  data[grid_thread()] = 1;
  auto token = grid.barrier_arrive();
#else
  auto token = grid.barrier_arrive();
  data[grid_thread()] = 1;  // <- error race
#endif
  grid.barrier_wait(std::move(token));
  out[grid_thread()] = data[grid_thread() + 128];  // <- error race
}

// The second wait has no arrival of its own, and returns at once.
// global: faulty|unproved
extern "C" __global__ void token_used_twice(float* data, float* out) {
  const auto grid = cooperative_groups::this_grid();
  auto token = grid.barrier_arrive();
  auto copy = token;
  grid.barrier_wait(std::move(token));
  data[grid_thread()] = 1;
  __syncthreads();
  grid.barrier_wait(std::move(copy));
  out[grid_thread()] = data[grid_thread() + 128];
}
