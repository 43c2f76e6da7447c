// gemm::tiled::kernel<T, 16> with the library taken out: the same tiles, mma loop and epilogue around raw cp.async
// and an explicit ring. It handles whole, aligned tiles only, so the comparison also charges the library for its edges.
#pragma once

#include "gemm/tiled_kernel.cuh"

namespace gemm::tiled {

template <class T>
__global__ void __launch_bounds__(kThreads) raw_kernel(const Problem<T> problem) {
  auto& storage = dynamic_shared<Storage<T, 16>>();
  const Place place(problem.m, problem.n);
  const int row = threadIdx.x / 4, col = threadIdx.x % 4 * 8;
  const T* a = problem.a_rows(place.item).data + (place.row + row) * problem.lda + col;
  const T* b = problem.b_columns(place.item).data + (place.col + row) * problem.ldb + col;
  const int steps = problem.k / kDepth;

  const auto copy = [](T* destination, const T* source) {
    const unsigned address = __cvta_generic_to_shared(destination);
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(address), "l"(source) : "memory");
  };
  const auto fetch = [&](int step, int slot) {
    if (step < steps) {
#pragma unroll
      for (int i = 0; i < kTile; i += 32)
        copy(&storage.ring[slot].a(row + i, col), a + i * problem.lda + step * kDepth);
#pragma unroll
      for (int i = 0; i < kTile; i += 32)
        copy(&storage.ring[slot].b(row + i, col), b + i * problem.ldb + step * kDepth);
    }
    asm volatile("cp.async.commit_group;" ::: "memory");
  };

  Accumulator<T> accumulator;
#pragma unroll
  for (int step = 0; step < kStages - 1; ++step) fetch(step, step);
  int read_slot = 0, write_slot = kStages - 1;
#pragma unroll 1
  for (int step = 0; step < steps; ++step) {
    asm volatile("cp.async.wait_group %0;" ::"n"(kStages - 2) : "memory");
    __syncthreads();
    fetch(step + kStages - 1, write_slot);
    accumulator.add(storage.ring[read_slot]);
    write_slot = read_slot;
    read_slot = read_slot == kStages - 1 ? 0 : read_slot + 1;
  }
  asm volatile("cp.async.wait_group 0;" ::: "memory");
  __syncthreads();
  accumulator.store(storage, problem, place);
}

}  // namespace gemm::tiled
