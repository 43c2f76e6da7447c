// The general kernel, sm_75 and later: a textbook ldmatrix and mma pipeline. Nothing in it knows about alignment,
// because a Tile is realigned in shared memory before `consume` sees it.
#pragma once

#include "mma.cuh"
#include "store.cuh"

namespace gemm::tiled {

inline constexpr int kThreads = 128;
inline constexpr int kTile = 128;
inline constexpr int kDepth = 32;
inline constexpr int kStages = 3;

// Aligned rows need no room to realign, and arrive faster in a swizzled tile.
template <class T, int Alignment>
struct Slot {
  cuda::std::conditional_t<Alignment == 16, syncprove::SwizzledTile<T, kTile, kDepth>,
                           syncprove::Tile<T, kTile, kDepth>>
      a, b;
};

template <class T, int Alignment>
union Storage {
  Slot<T, Alignment> ring[kStages];
  T result[kTile][kTile + 8];
};

// A block's position in the batch and in C.
struct Place {
  int item, row, col;

  __device__ Place(int m, int n) {
    const unsigned down = ceil_div(m, kTile), across = ceil_div(n, kTile);
    item = blockIdx.x / across / down;
    row = blockIdx.x / across % down * kTile;
    col = blockIdx.x % across * kTile;
  }
};

// Each of the four warps sums a 64x64 quarter of the tile.
template <class T>
class Accumulator {
 public:
  template <int Alignment>
  __device__ __forceinline__ void add(const Slot<T, Alignment>& slot) {
#pragma unroll
    for (int k = 0; k < kDepth; k += 16) {
      unsigned a[4][4], b[4][4];
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        load_matrices(a[i], &slot.a(first_row() + 16 * i + lane() % 16, k + lane() / 16 * 8));
        load_matrices(b[i], &slot.b(first_col() + 16 * i + lane() / 16 * 8 + lane() % 8, k + lane() / 8 % 2 * 8));
      }
#pragma unroll
      for (int i = 0; i < 4; ++i) {
#pragma unroll
        for (int j = 0; j < 8; ++j) mma<T>(sums_[i][j], a[i], b[j / 2][j % 2 * 2], b[j / 2][j % 2 * 2 + 1]);
      }
    }
  }

  template <int Alignment>
  __device__ __forceinline__ void store(Storage<T, Alignment>& storage, const Problem<T>& problem, Place place) const {
#pragma unroll
    for (int i = 0; i < 4; ++i) {
#pragma unroll
      for (int j = 0; j < 8; ++j) {
#pragma unroll
        for (int e = 0; e < 4; ++e) {
          const int row = first_row() + 16 * i + e / 2 * 8 + lane() / 4;
          storage.result[row][first_col() + 8 * j + lane() % 4 * 2 + e % 2] = T(sums_[i][j][e]);
        }
      }
    }
    __syncthreads();
    store_rows<kThreads, kTile>(storage.result, problem.c_at(place.item, place.row, place.col), problem.ldc,
                                problem.m - place.row, problem.n - place.col);
  }

 private:
  static __device__ int lane() { return threadIdx.x % 32; }
  static __device__ int first_row() { return threadIdx.x / 64 * 64; }
  static __device__ int first_col() { return threadIdx.x / 32 % 2 * 64; }

  float sums_[4][8][4] = {};
};

// The launcher knows that rows of A and B start on multiples of `Alignment` bytes, and end on multiples of `Granule`.
template <class T, int Alignment, int Granule>
__global__ void __launch_bounds__(kThreads, 2) kernel(const Problem<T> problem) {
  using syncprove::Origin;
  const syncprove::Block<kThreads> block;
  auto& storage = dynamic_shared<Storage<T, Alignment>>();
  const Place place(problem.m, problem.n);
  const auto a = problem.a_rows(place.item);
  const auto b = problem.b_columns(place.item);

  Accumulator<T> accumulator;
  syncprove::run_pipeline(
      block, storage.ring, ceil_div(problem.k, kDepth),
      [&](int step, auto& slot) {
        const int k = step * kDepth;
        return syncprove::copy_tile<Alignment, Granule>(block, slot.a, a, Origin::nonnegative(place.row, k)) &
               syncprove::copy_tile<Alignment, Granule>(block, slot.b, b, Origin::nonnegative(place.col, k));
      },
      [&](int, const auto& slot) { accumulator.add(slot); });
  accumulator.store(storage, problem, place);
}

}  // namespace gemm::tiled
