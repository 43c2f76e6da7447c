// CUTLASS's GEMM as it must be configured for 2-byte aligned rows: alignment 1, and so two stages without cp.async.
#pragma once

#include <cutlass/gemm/device/gemm_batched.h>

#include "gemm/problem.cuh"

template <int TileM, int TileN, int WarpM, int WarpN>
bool enqueue_cutlass(const gemm::Problem<__half>& p, cudaStream_t stream) {
  using namespace cutlass;
  using cutlass::gemm::GemmShape;
  using Gemm =
      cutlass::gemm::device::GemmBatched<half_t, layout::RowMajor, half_t, layout::ColumnMajor, half_t,
                                         layout::RowMajor, float, arch::OpClassTensorOp, arch::Sm80,
                                         GemmShape<TileM, TileN, 32>, GemmShape<WarpM, WarpN, 32>, GemmShape<16, 8, 16>,
                                         epilogue::thread::LinearCombination<half_t, 1, float, float>,
                                         cutlass::gemm::threadblock::GemmBatchedIdentityThreadblockSwizzle, 2, 1, 1>;
  half_t* c = reinterpret_cast<half_t*>(p.c);
  const typename Gemm::Arguments arguments({p.m, p.n, p.k}, {reinterpret_cast<const half_t*>(p.a), p.lda},
                                           p.batch_stride_a, {reinterpret_cast<const half_t*>(p.b), p.ldb},
                                           p.batch_stride_b, {c, p.ldc}, p.batch_stride_c, {c, p.ldc}, p.batch_stride_c,
                                           {1, 0}, p.batch);
  return Gemm()(arguments, nullptr, stream) == Status::kSuccess;
}
