// Batches of matrices up to 64x64x64, one to a block. These are bound by memory, and their short rows would spend
// most of a tile copy on edges. So each operand travels as one long row, and fragments are realigned in registers.
#pragma once

#include "mma.cuh"
#include "problem.cuh"

namespace gemm::small {

inline constexpr int kThreads = 64;
inline constexpr int kSide = 64;

template <class T>
bool fits(const Problem<T>& problem) {
  // The gaps between padded rows are not ours to read, so the operands must be dense.
  return problem.m <= kSide && problem.n <= kSide && problem.k <= kSide && problem.lda == problem.k &&
         problem.ldb == problem.k;
}

template <class T>
union Storage {
  struct {
    syncprove::ShiftedTile<T, 1, kSide * kSide> a, b;
  } operands;
  T result[kSide][kSide + 8];
};

// A lane's share of 16 steps of k in one row. A sum may run in any order that both operands agree on, so the lane takes
// four neighbours, which cost three loads, in place of mma's two separate pairs, which cost four.
template <class T>
__device__ __forceinline__ void load_fragment(unsigned (&words)[2], const T* matrix, int row, int first, int depth) {
  const int k = first + threadIdx.x % 4 * 4;
  syncprove::load_unaligned(words, matrix + row * depth + threadIdx.x % 4 * 4, first / 2);
  // Past the row's end lies the next row.
#pragma unroll
  for (int i = 0; i < 2; ++i) words[i] &= (k + 2 * i < depth ? 0xffffU : 0) | (k + 2 * i + 1 < depth ? 0xffff0000U : 0);
}

template <class T>
__global__ void __launch_bounds__(kThreads) kernel(const Problem<T> problem) {
  constexpr int kWarpRows = kSide / (kThreads / 32);
  const syncprove::Block<kThreads> block;
  __shared__ Storage<T> storage;
  // The last item is the slowest to copy, so it goes first.
  const int item = (blockIdx.x == 0 ? problem.batch : blockIdx.x) - 1;
  syncprove::GlobalMatrix<T> flat_a{problem.a_rows(item).data, 1, problem.m * problem.k, 0};
  syncprove::GlobalMatrix<T> flat_b{problem.b_columns(item).data, 1, problem.n * problem.k, 0};
  const auto start = [&](bool has_slack) {
    flat_a.has_slack = flat_b.has_slack = has_slack;
    return syncprove::copy_tile(block, storage.operands.a, flat_a, {0, 0}) &
           syncprove::copy_tile(block, storage.operands.b, flat_b, {0, 0});
  };
  // With the slack a constant, no branch lies between the two copies, and the loads of their edges overlap.
  const bool has_slack = item + 1 < problem.batch && min(problem.batch_stride_a, problem.batch_stride_b) >= 8;
  (has_slack ? start(true) : start(false)).wait();
  const T* a = storage.operands.a.row(0, flat_a, {0, 0});
  const T* b = storage.operands.b.row(0, flat_b, {0, 0});

  const int group = threadIdx.x % 32 / 4;
  const int first_row = threadIdx.x / 32 * kWarpRows + group;
  float sums[kWarpRows / 16][kSide / 8][4] = {};
#pragma unroll
  for (int k = 0; k < kSide; k += 16) {
    if (k >= problem.k) break;
    unsigned rows[kWarpRows / 8][2];
#pragma unroll
    for (int i = 0; i < kWarpRows / 8; ++i) load_fragment(rows[i], a, first_row + 8 * i, k, problem.k);
#pragma unroll
    for (int j = 0; j < kSide / 8; ++j) {
      unsigned column[2];
      load_fragment(column, b, 8 * j + group, k, problem.k);
#pragma unroll
      for (int i = 0; i < kWarpRows / 16; ++i) {
        mma<T>(sums[i][j], {rows[2 * i][0], rows[2 * i + 1][0], rows[2 * i][1], rows[2 * i + 1][1]}, column[0],
               column[1]);
      }
    }
  }

  block.sync();
#pragma unroll
  for (int i = 0; i < kWarpRows / 16; ++i) {
#pragma unroll
    for (int j = 0; j < kSide / 8; ++j) {
#pragma unroll
      for (int e = 0; e < 4; ++e) {
        storage.result[first_row + 16 * i + e / 2 * 8][8 * j + threadIdx.x % 4 * 2 + e % 2] = T(sums[i][j][e]);
      }
    }
  }
  block.sync();
  store_rows<kThreads>(storage.result, problem.c_at(item, 0, 0), problem.ldc, problem.m, problem.n);
}

}  // namespace gemm::small
