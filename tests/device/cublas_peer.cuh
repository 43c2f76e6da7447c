// cuBLAS on the problem as it is, and on copies padded to aligned rows.
#pragma once

#include <cublas_v2.h>

#include "gemm/problem.cuh"
#include "support.cuh"

class Cublas {
 public:
  explicit Cublas(cudaStream_t stream) {
    require(cublasCreate(&handle_));
    require(cublasSetStream(handle_, stream));
    require(cublasSetWorkspace(handle_, workspace_.data(), workspace_.size()));
  }
  ~Cublas() { cublasDestroy(handle_); }

  // cuBLAS is column-major, so it computes the transposed product.
  void enqueue(const gemm::Problem<__half>& p) const {
    const float one = 1, zero = 0;
    require(cublasGemmStridedBatchedEx(handle_, CUBLAS_OP_T, CUBLAS_OP_N, p.n, p.m, p.k, &one, p.b, CUDA_R_16F, p.ldb,
                                       p.batch_stride_b, p.a, CUDA_R_16F, p.lda, p.batch_stride_a, &zero, p.c,
                                       CUDA_R_16F, p.ldc, p.batch_stride_c, p.batch, CUBLAS_COMPUTE_32F,
                                       CUBLAS_GEMM_DEFAULT));
  }

 private:
  static void require(cublasStatus_t status) {
    if (status == CUBLAS_STATUS_SUCCESS) return;
    std::fprintf(stderr, "cuBLAS error: %s\n", cublasGetStatusString(status));
    std::exit(2);
  }

  cublasHandle_t handle_;
  support::DeviceArray<char> workspace_{32 << 20};
};

// Copies dense matrices into dense ones of another shape, cropping or padding with zeros; 16 bytes to a thread.
__global__ void __launch_bounds__(256) reshape(const __half* from, unsigned from_rows, unsigned from_cols, __half* to,
                                               unsigned to_rows, unsigned to_cols, unsigned elements) {
  const unsigned first = (blockIdx.x * 256 + threadIdx.x) * 8;
  if (first >= elements) return;
  unsigned col = first % to_cols, row = first / to_cols % to_rows, item = first / to_cols / to_rows;
  alignas(16) __half values[8];
#pragma unroll
  for (int i = 0; i < 8; ++i) {
    const bool inside = first + i < elements && row < from_rows && col < from_cols;
    values[i] = inside ? from[(item * from_rows + row) * from_cols + col] : __half(0.0F);
    if (++col == to_cols) col = 0, ++row;
    if (row == to_rows) row = 0, ++item;
  }
  if (first + 8 <= elements) {
    *reinterpret_cast<int4*>(to + first) = *reinterpret_cast<const int4*>(values);
    return;
  }
#pragma unroll
  for (int i = 0; i < 8; ++i) {
    if (first + i < elements) to[first + i] = values[i];
  }
}

// For dense problems. Only operands with misaligned rows are copied.
class PaddedCublas {
 public:
  explicit PaddedCublas(const gemm::Problem<__half>& p)
      : problem_(p),
        n_(gemm::ceil_div(p.n, 8) * 8),
        k_(gemm::ceil_div(p.k, 8) * 8),
        a_(std::size_t(p.batch) * p.m * k_),
        b_(std::size_t(p.batch) * n_ * k_),
        c_(std::size_t(p.batch) * p.m * n_) {}

  void enqueue(const Cublas& cublas, cudaStream_t stream) const {
    const gemm::Problem<__half>& p = problem_;
    const auto copy = [&](const __half* from, int from_rows, int from_cols, __half* to, int rows, int cols) {
      const unsigned elements = p.batch * rows * cols;
      reshape<<<elements / 2048 + 1, 256, 0, stream>>>(from, from_rows, from_cols, to, rows, cols, elements);
      return to;
    };
    const __half* a = k_ == p.k ? p.a : copy(p.a, p.m, p.k, a_.data(), p.m, k_);
    const __half* b = k_ == p.k && n_ == p.n ? p.b : copy(p.b, p.n, p.k, b_.data(), n_, k_);
    __half* c = n_ == p.n ? p.c : c_.data();
    cublas.enqueue({p.m, n_, k_, a, k_, b, k_, c, n_, p.batch, p.m * k_, n_ * k_, p.m * n_});
    if (n_ != p.n) copy(c, p.m, n_, p.c, p.m, p.n);
  }

 private:
  gemm::Problem<__half> problem_;
  int n_, k_;
  support::DeviceArray<__half> a_, b_, c_;
};
