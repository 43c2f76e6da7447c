#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <syncprove/async_copy.cuh>

namespace gemm {

// C = A B with fp32 accumulation, for T = __half or __nv_bfloat16. A (m x k) and C (m x n) are row-major and B (k x n)
// is column-major, so k is contiguous in both operands. Nothing needs more than the alignment of T.
template <class T>
struct Problem {
  int m, n, k;
  const T* a;
  long long lda;
  const T* b;
  long long ldb;
  T* c;
  long long ldc;
  int batch = 1;
  long long batch_stride_a = 0, batch_stride_b = 0, batch_stride_c = 0;

  __device__ syncprove::GlobalMatrix<T> a_rows(int item) const { return {a + item * batch_stride_a, m, k, lda}; }
  __device__ syncprove::GlobalMatrix<T> b_columns(int item) const { return {b + item * batch_stride_b, n, k, ldb}; }
  __device__ T* c_at(int item, int row, int col) const { return c + item * batch_stride_c + row * ldc + col; }
};

// Sizes stay below this, so that no index in bytes overflows.
inline constexpr int kSizeLimit = 1 << 29;

template <class T>
inline constexpr bool kIsHalf = cuda::std::is_same_v<T, __half>;

__host__ __device__ constexpr int ceil_div(int value, int divisor) { return (value + divisor - 1) / divisor; }

// Aligned for a swizzled tile.
template <class Storage>
__device__ __forceinline__ Storage& dynamic_shared() {
  extern __shared__ __align__(1024) char bytes[];
  return *reinterpret_cast<Storage*>(bytes);
}

}  // namespace gemm
