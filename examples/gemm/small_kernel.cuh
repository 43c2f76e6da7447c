// Batches of matrices up to 64x64x64, one to a block. These are bound by memory, and their short rows would spend
// most of a tile copy on edges. So each matrix travels as one long row, and fragments are realigned in registers.
// Shared memory is the next bound, so the block is a single warp, which loads each fragment once.
#pragma once

#include "mma.cuh"
#include "store.cuh"

namespace gemm::small {

inline constexpr int kThreads = 32;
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
  alignas(16) T result[kSide * kSide + kVector];
};

// The lane's first elements lie `offset` bytes into the tile. Eight rows further on, they have the same shift.
template <class T>
struct Operand {
  const T* tile;
  unsigned offset;

  template <class Tile>
  __device__ Operand(const Tile& copied, const syncprove::GlobalMatrix<T>& flat, int depth)
      : tile(reinterpret_cast<const T*>(&copied)),
        offset((copied.row(0, flat, {0, 0}) - tile + threadIdx.x / 4 * depth + threadIdx.x % 4 * 4) * sizeof(T)) {}
};

// A lane's share of 16 steps of k in one row. A sum may run in any order that both operands agree on, so the lane takes
// four neighbours, which cost three loads, in place of mma's two separate pairs, which cost four.
template <bool IsLast, class T>
__device__ __forceinline__ void load_fragment(unsigned (&words)[2], const Operand<T>& operand, int eighth, int first,
                                              int depth) {
  const int k = first + threadIdx.x % 4 * 4;
  syncprove::load_unaligned(words, operand.tile + eighth * 8 * depth + first, operand.offset, 0);
  if constexpr (IsLast) {
    // Past the row's end lies the next row.
#pragma unroll
    for (int i = 0; i < 2; ++i)
      words[i] &= (k + 2 * i < depth ? 0xffffU : 0) | (k + 2 * i + 1 < depth ? 0xffff0000U : 0);
  }
}

using Sums = float[kSide / 16][kSide / 8][4];

template <bool IsLast, class T>
__device__ __forceinline__ void add_slice(Sums& sums, Operand<T> a, Operand<T> b, int k, const Problem<T>& problem) {
  unsigned rows[kSide / 8][2];
#pragma unroll
  for (int i = 0; i < kSide / 8; ++i) load_fragment<IsLast>(rows[i], a, i, k, problem.k);
#pragma unroll
  for (int j = 0; j < kSide / 8; ++j) {
    unsigned column[2];
    load_fragment<IsLast>(column, b, j, k, problem.k);
#pragma unroll
    for (int i = 0; i < kSide / 16; ++i) {
      mma<T>(sums[i][j], {rows[2 * i][0], rows[2 * i + 1][0], rows[2 * i][1], rows[2 * i + 1][1]}, column[0],
             column[1]);
    }
  }
}

// Stages C densely and as misaligned as it is in global memory, so that a dense C leaves in whole vectors.
template <class T>
__device__ __forceinline__ void store(const Sums& sums, Storage<T>& storage, T* c, const Problem<T>& problem) {
  T* staged = storage.result + reinterpret_cast<unsigned long long>(c) / sizeof(T) % kVector;
  unsigned starts[kSide / 8];
#pragma unroll
  for (int i = 0; i < kSide / 8; ++i) starts[i] = (8 * i + threadIdx.x / 4) * problem.n + threadIdx.x % 4 * 2;
#pragma unroll
  for (int j = 0; j < kSide / 4; ++j) {
    const int col = j / 2 * 8 + j % 2;
    if (col >= problem.n - int(threadIdx.x % 4 * 2)) break;
      // Rows past the last land behind the result, and do no harm.
#pragma unroll
    for (int i = 0; i < kSide / 8; ++i) {
      (staged + starts[i])[col] = T(sums[i / 2][j / 2][i % 2 * 2 + j % 2]);
    }
  }
  __syncthreads();
  if (problem.ldc != problem.n) {
#pragma unroll 1
    for (int row = 0; row < problem.m; ++row) {
#pragma unroll 1
      for (int col = threadIdx.x; col < problem.n; col += kThreads)
        c[row * problem.ldc + col] = staged[row * problem.n + col];
    }
    return;
  }
  const Run run(c, problem.m * problem.n);
#pragma unroll
  for (int round = 0; round < kSide * kSide / (kVector * kThreads); ++round) {
    const int first = run.head + kVector * (round * kThreads + threadIdx.x);
    if (first < run.tail) *reinterpret_cast<uint4*>(c + first) = *reinterpret_cast<const uint4*>(staged + first);
  }
  if (const int at = run.single(threadIdx.x); at < run.count) c[at] = staged[at];
}

template <class T>
__global__ void __launch_bounds__(kThreads, 12) kernel(const Problem<T> problem) {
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
  const Operand<T> a(storage.operands.a, flat_a, problem.k), b(storage.operands.b, flat_b, problem.k);

  Sums sums = {};
  int k = 0;
#pragma unroll 1
  for (; k + 16 <= problem.k; k += 16) add_slice<false>(sums, a, b, k, problem);
  if (k < problem.k) add_slice<true>(sums, a, b, k, problem);
  block.sync();
  store(sums, storage, problem.c_at(item, 0, 0), problem);
}

}  // namespace gemm::small
