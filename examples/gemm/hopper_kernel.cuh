// The wgmma kernel (sm_90a), which never realigns anything in shared memory.
//
// wgmma takes one operand from shared memory, perfectly aligned, and the other from registers. Rows of A that are
// sixteen apart are misaligned alike, so a block takes such a class of rows and starts its k loop a few elements before
// zero, where their 32-byte boundary is. A then arrives aligned, with zeros in front. B has to follow the same k, at
// whatever alignment: its covering chunks are copied and then realigned on the way into registers.
//
// The block thus computes the transposed product, 128 columns of C by 256 rows.
#pragma once

#include "problem.cuh"
#include "wgmma.cuh"

namespace gemm::hopper {

inline constexpr int kThreads = 256;
inline constexpr int kRows = 256;
inline constexpr int kCols = 128;
inline constexpr int kDepth = 64;
inline constexpr int kSlices = kDepth / 16;
inline constexpr int kStages = 4;

template <class T>
struct Slot {
  syncprove::SwizzledTile<T, kRows, kDepth> a;
  syncprove::ShiftedTile<T, kCols, kDepth> b;
};

template <class T>
union Storage {
  Slot<T> ring[kStages];
  T result[kRows][kCols + 1];
};

// After how many rows of A the distance from a multiple of `elements` (a power of two) repeats.
__host__ __device__ inline int period(long long lda, int elements) {
  const int low_bits = lda % elements | elements;
  return elements / (low_bits & -low_bits);
}

__host__ __device__ inline int tiles_down(int m, int classes) { return ceil_div(m, classes * kRows) * classes; }

// Classes that agree within a sector, not just within a chunk, halve A's requests to L2, which bound this kernel. That
// is worth some empty rows.
template <class T>
__host__ __device__ int row_classes(const Problem<T>& problem) {
  const int by_sector = period(problem.lda, 16), by_chunk = period(problem.lda, 8);
  return 3 * tiles_down(problem.m, by_sector) <= 4 * tiles_down(problem.m, by_chunk) ? by_sector : by_chunk;
}

template <class T>
__host__ __device__ int tiles_down(const Problem<T>& problem) {
  return tiles_down(problem.m, row_classes(problem));
}

// A class of few rows leaves most of a tile empty; such problems go to the general kernel.
template <class T>
bool fills_its_tiles(const Problem<T>& problem) {
  return problem.m > row_classes(problem) * kRows / 2;
}

// One warp's 16 columns of B for 16 steps of k. They are eight apart, so the whole warp has one shift within a word.
__device__ __forceinline__ void load_fragment(unsigned (&fragment)[4], const char* low, const char* high, int k) {
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    unsigned word[1];
    syncprove::load_unaligned(word, i % 2 == 0 ? low : high, k / 2 + i / 2 * 4);
    fragment[i] = word[0];
  }
}

#if defined(__CUDA_ARCH__) && !defined(__CUDA_ARCH_FEAT_SM90_ALL)
// Other targets get an empty kernel, which the launcher knows by its bound. nvcc's host stub needs the two parameters
// to agree even in `const`.
template <class T>
__global__ void __launch_bounds__(1) kernel(const Problem<T>) {}
#else
template <class T>
__global__ void __launch_bounds__(kThreads, 1) kernel(const Problem<T> problem) {
  const syncprove::Block<kThreads> block;
  using Shared = Storage<T>;
  Shared& storage = dynamic_shared<Shared>();

  const unsigned classes = row_classes(problem);
  const unsigned down = tiles_down(problem), across = ceil_div(problem.n, kCols);
  const int item = blockIdx.x / classes / across / (down / classes);
  const int first_row = blockIdx.x / classes / across % (down / classes) * classes * kRows + blockIdx.x % classes;
  const int first_col = blockIdx.x / classes % across * kCols;
  if (first_row >= problem.m) return;

  const int rows = ceil_div(problem.m - first_row, classes);
  const bool has_slack = first_row + (rows - 1) * classes + 1 < problem.m && problem.lda >= 8;
  const syncprove::GlobalMatrix<T> a{problem.a_rows(item).data + first_row * problem.lda, rows, problem.k,
                                     classes * problem.lda, has_slack};
  const auto b = problem.b_columns(item);
  const int lead = reinterpret_cast<unsigned long long>(a.data) % 32 / sizeof(T);
  const int quad = threadIdx.x % 4;
  const int column = threadIdx.x % 32 / 4 * 8 + threadIdx.x / 32;

  // Steps are whole sectors apart, so the first step's origin gives the shifts of all.
  const auto offset_of = [&](int row) {
    const auto& tile = storage.ring[0].b;
    unsigned bytes =
        __cvta_generic_to_shared(tile.row(row, b, {first_col, -lead}) + 2 * quad) - __cvta_generic_to_shared(&tile);
    asm volatile("" : "+r"(bytes));  // Or nvcc would compute it again after every barrier.
    return bytes;
  };
  const unsigned low = offset_of(column), high = offset_of(column + 64);

  float sums[128] = {};
  syncprove::run_pipeline(
      block, storage.ring, ceil_div(problem.k + lead, kDepth),
      [&](int step, Slot<T>& slot) {
        const int k = step * kDepth - lead;
        return syncprove::copy_tile<16>(block, slot.a, a, {0, k}) &
               syncprove::copy_tile(block, slot.b, b, {first_col, k});
      },
      [&](int, const Slot<T>& slot) {
        const char* tile = reinterpret_cast<const char*>(&slot.b);
        const unsigned long long descriptor = wgmma::describe(&slot.a);
        unsigned fragments[kSlices][4];
#pragma unroll
        for (int i = 0; i < kSlices; ++i) load_fragment(fragments[i], tile + low, tile + high, 16 * i);
        wgmma::fence();
#pragma unroll
        for (int i = 0; i < kSlices; ++i) wgmma::start<T>(sums, fragments[i], descriptor + i * wgmma::kDescriptorStep);
        wgmma::commit();
      },
      [&] { wgmma::wait(sums); });

#pragma unroll
  for (int i = 0; i < 128; ++i) storage.result[i / 4 * 8 + 2 * quad + i % 2][column + i / 2 % 2 * 64] = T(sums[i]);
  block.sync();
  store_rows<kThreads>(storage.result, problem.c_at(item, first_row, first_col), classes * problem.ldc, a.rows,
                       problem.n - first_col);
}
#endif

}  // namespace gemm::hopper
