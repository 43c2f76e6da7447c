// The mma.sync kernel for misaligned matrices of many rows.
//
// A arrives aligned, for the reason that row_classes.cuh gives, and is read with ldmatrix. B lands shifted, and is
// realigned on the way into registers. That costs more, so a warp takes all rows of the tile and few columns.
#pragma once

#include "mma.cuh"
#include "row_classes.cuh"
#include "store.cuh"

namespace gemm::skewed {

inline constexpr int kThreads = 128;
inline constexpr int kRows = 128;
inline constexpr int kCols = 128;
inline constexpr int kDepth = 64;
inline constexpr int kStages = 2;

using BlockTiling = Tiling<kRows, kCols>;

template <class T>
struct Slot {
  syncprove::SwizzledTile<T, kRows, kDepth> a;
  syncprove::ShiftedTile<T, kCols, kDepth> b;
};

template <class T>
union Storage {
  Slot<T> ring[kStages];
  T result[kRows][kCols + 8];
};

// The columns of a fragment are eight apart, so each load of a warp has one shift, and no bank conflicts if ldb is odd.
template <class T>
class Accumulator {
 public:
  // Steps are whole sectors apart, so the first step's origin gives the shifts of all.
  __device__ Accumulator(const Slot<T>& slot, const syncprove::GlobalMatrix<T>& b, syncprove::Origin origin) {
#pragma unroll
    for (int j = 0; j < kAcross; ++j) {
      const T* row = slot.b.row(first_col() + lane() / 4 * 8 + j, b, origin);
      offsets_[j] = (row + lane() % 4 * 2 - reinterpret_cast<const T*>(&slot)) * sizeof(T);
      asm volatile("" : "+r"(offsets_[j]));  // Or nvcc would compute it again in every step.
    }
  }

  __device__ __forceinline__ void add(const Slot<T>& slot) {
#pragma unroll
    for (int k = 0; k < kDepth; k += 16) {
      unsigned b[kAcross][2][1];
#pragma unroll
      for (int j = 0; j < 2 * kAcross; ++j) {
        syncprove::load_unaligned(b[j / 2][j % 2], &slot, offsets_[j / 2], k / 2 + j % 2 * 4);
      }
#pragma unroll
      for (int i = 0; i < kDown; ++i) {
        unsigned a[4];
        load_matrices(a, &slot.a(16 * i + lane() % 16, k + lane() / 16 * 8));
#pragma unroll
        for (int j = 0; j < kAcross; ++j) mma<T>(sums_[i][j], a, b[j][0][0], b[j][1][0]);
      }
    }
  }

  __device__ __forceinline__ void stage(Storage<T>& storage) const {
#pragma unroll
    for (int i = 0; i < kDown; ++i) {
#pragma unroll
      for (int e = 0; e < 4; ++e) {
        const int row = 16 * i + e / 2 * 8 + lane() / 4, col = first_col() + (lane() % 4 * 2 + e % 2) * 8;
        const auto& sums = sums_[i];
        reinterpret_cast<uint2&>(storage.result[row][col]) = {pack<T>(sums[0][e], sums[1][e]),
                                                              pack<T>(sums[2][e], sums[3][e])};
      }
    }
  }

 private:
  static constexpr int kDown = kRows / 16, kAcross = kCols / (kThreads / 32) / 8;

  static __device__ int lane() { return threadIdx.x % 32; }
  static __device__ int first_col() { return threadIdx.x / 64 * 64 + threadIdx.x / 32 % 2 * kAcross; }

  unsigned offsets_[kAcross];
  float sums_[kDown][kAcross][4] = {};
};

template <class T>
__global__ void __launch_bounds__(kThreads, 2) kernel(const Problem<T> problem, const BlockTiling tiling) {
  const syncprove::Block<kThreads> block;
  auto& storage = dynamic_shared<Storage<T>>();
  const Place place = tiling.place(blockIdx.x);
  if (place.row >= problem.m) return;

  const int classes = tiling.classes(), rows = ceil_div(problem.m - place.row, classes);
  const bool has_slack = place.row + (rows - 1) * classes + 1 < problem.m && problem.lda >= 8;
  const syncprove::GlobalMatrix<T> a{problem.a_rows(place.item).data + place.row * problem.lda, rows, problem.k,
                                     classes * problem.lda, has_slack};
  const auto b = problem.b_columns(place.item);
  const int first_k = -lead(a.data);

  Accumulator<T> accumulator(storage.ring[0], b, {place.col, first_k});
  syncprove::run_pipeline(
      block, storage.ring, ceil_div(problem.k - first_k, kDepth),
      [&](int step, auto& slot) {
        const int k = first_k + step * kDepth;
        return syncprove::copy_tile<16>(block, slot.a, a, {0, k}) &
               syncprove::copy_tile(block, slot.b, b, {place.col, k});
      },
      [&](int, const auto& slot) { accumulator.add(slot); });
  accumulator.stage(storage);
  block.sync();
  store_rows<kThreads, kCols>(storage.result, problem.c_at(place.item, place.row, place.col), classes * problem.ldc,
                              rows, problem.n - place.col);
}

}  // namespace gemm::skewed
