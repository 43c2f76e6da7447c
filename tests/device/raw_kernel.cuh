// gemm::tiled::kernel<T, 16, 16> with the library taken out: the same tiles, mma loop and epilogue around raw cp.async
// and an explicit ring. Without `Bounds` it also drops the handling of edges, and is right only for whole tiles.
#pragma once

#include "gemm/tiled_kernel.cuh"

namespace gemm::tiled {

template <class T, bool Bounds>
__global__ void __launch_bounds__(kThreads, 2) raw_kernel(const Problem<T> problem) {
  constexpr int kChunks = kDepth / 8;
  auto& storage = dynamic_shared<Storage<T, 16>>();
  const Place place(problem.m, problem.n);
  const int row = threadIdx.x / kChunks, col = threadIdx.x % kChunks * 8;
  const T* a = problem.a_rows(place.item).data + (place.row + row) * problem.lda + col;
  const T* b = problem.b_columns(place.item).data + (place.col + row) * problem.ldb + col;
  const int steps = ceil_div(problem.k, kDepth);

  const auto copy = [&](auto& tile, const T* source, long long stride, int rows, int k) {
#pragma unroll
    for (int i = 0; i < kTile; i += kThreads / kChunks) {
      const unsigned to = __cvta_generic_to_shared(&tile(row + i, col));
      const T* from = source + i * stride + k;
      if constexpr (Bounds) {
        const unsigned present = k + col < problem.k && row + i < rows;
        asm volatile("{ .reg .pred p; setp.eq.u32 p, %2, 0; cp.async.cg.shared.global [%0], [%1], 16, p; }" ::"r"(to),
                     "l"(from), "r"(present)
                     : "memory");
      } else {
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(to), "l"(from) : "memory");
      }
    }
  };
  const auto fetch = [&](int step, int slot) {
    if (step < steps) {
      copy(storage.ring[slot].a, a, problem.lda, problem.m - place.row, step * kDepth);
      copy(storage.ring[slot].b, b, problem.ldb, problem.n - place.col, step * kDepth);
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
