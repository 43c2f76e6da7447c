// What the GPU tests of single copies share: the ways of completing a copy, and of reading a tile.
#pragma once

#include <syncprove/async_copy.cuh>

#include "support.cuh"

inline constexpr int kThreads = 64;
inline constexpr unsigned char kUntouched = 0xff;

// Every test runs one block for each.
enum class Way { kWait, kWaitOnBarrier, kArrive };
inline constexpr int kWays = 3;

template <class Start>
__device__ void complete_on_barrier(Way way, Start start) {
#pragma nv_diag_suppress static_var_with_dynamic_init
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  if (threadIdx.x == 0) init(&barrier, kThreads);
  __syncthreads();
  auto copying = start(barrier);
  if (way == Way::kWaitOnBarrier) return std::move(copying).wait();
  barrier.wait(std::move(copying).arrive_on(barrier));
}

// `start` takes an optional barrier.
template <class Start>
__device__ void complete(Way way, Start start) {
  if (way != Way::kWait) return complete_on_barrier(way, start);
  __syncthreads();
  start().wait();
}

template <class Tile, class T>
__device__ auto element_at(const Tile& tile, int row, int col, const syncprove::GlobalMatrix<T>&, syncprove::Origin)
    -> decltype(tile(row, col)) {
  return tile(row, col);
}

template <class Tile, class T>
__device__ auto element_at(const Tile& tile, int row, int col, const syncprove::GlobalMatrix<T>& matrix,
                           syncprove::Origin origin) -> decltype(*tile.row(row, matrix, origin)) {
  return tile.row(row, matrix, origin)[col];
}
