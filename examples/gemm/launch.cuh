// Picks one of the three kernels for a problem.
#pragma once

#include <cuda_runtime.h>

#include <climits>
#include <cstdint>

#include "hopper_kernel.cuh"
#include "small_kernel.cuh"
#include "tiled_kernel.cuh"

namespace gemm {

template <class T>
cudaError_t launch_blocks(void (*kernel)(Problem<T>), long long blocks, int threads, int shared_bytes,
                          const Problem<T>& problem, cudaStream_t stream) {
  if (blocks > INT_MAX) return cudaErrorInvalidValue;
  if (shared_bytes > 0) {
    const cudaError_t error = cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes);
    if (error != cudaSuccess) return error;
  }
  kernel<<<static_cast<unsigned>(blocks), threads, shared_bytes, stream>>>(problem);
  return cudaGetLastError();
}

template <class T>
bool rows_are_aligned(const Problem<T>& problem) {
  const auto addresses = reinterpret_cast<std::uintptr_t>(problem.a) | reinterpret_cast<std::uintptr_t>(problem.b);
  const long long strides = problem.lda | problem.ldb | problem.batch_stride_a | problem.batch_stride_b;
  return (addresses | strides * sizeof(T)) % 16 == 0;
}

template <class T>
cudaError_t launch_tiled(const Problem<T>& problem, cudaStream_t stream) {
  const long long tiles = 1LL * ceil_div(problem.m, tiled::kTile) * ceil_div(problem.n, tiled::kTile);
  const auto run = [&](auto kernel, int shared_bytes) {
    return launch_blocks(kernel, tiles * problem.batch, tiled::kThreads, shared_bytes, problem, stream);
  };
  if (!rows_are_aligned(problem)) return run(tiled::kernel<T, 2, 2>, sizeof(tiled::Storage<T, 2>));
  const bool whole_chunks = problem.k * sizeof(T) % 16 == 0;
  return run(whole_chunks ? tiled::kernel<T, 16, 16> : tiled::kernel<T, 16, 2>, sizeof(tiled::Storage<T, 16>));
}

// Code built for plain sm_90 has no wgmma, and nothing but the kernel's attributes tells the host so.
template <class T>
bool hopper_kernel_is_built() {
  cudaFuncAttributes attributes;
  return cudaFuncGetAttributes(&attributes, hopper::kernel<T>) == cudaSuccess &&
         attributes.maxThreadsPerBlock == hopper::kThreads;
}

// Enqueues the product. Returns cudaErrorNotSupported for bf16 in code built for sm_75.
template <class T>
cudaError_t launch(const Problem<T>& problem, cudaStream_t stream = nullptr) {
  const int sizes[] = {problem.m, problem.n, problem.k, problem.batch};
  for (const int size : sizes) {
    if (size < 0 || size >= kSizeLimit) return cudaErrorInvalidValue;
  }
  if (problem.lda < problem.k || problem.ldb < problem.k || problem.ldc < problem.n) return cudaErrorInvalidValue;
  if (problem.m == 0 || problem.n == 0 || problem.batch == 0) return cudaSuccess;

  cudaFuncAttributes attributes;
  if (const cudaError_t error = cudaFuncGetAttributes(&attributes, small::kernel<T>)) return error;
  if (!kIsHalf<T> && attributes.ptxVersion < 80) return cudaErrorNotSupported;

  if (small::fits(problem)) return launch_blocks(small::kernel<T>, problem.batch, small::kThreads, 0, problem, stream);
  if (hopper::fills_its_tiles(problem) && hopper_kernel_is_built<T>()) {
    const long long tiles = 1LL * hopper::tiles_down(problem) * ceil_div(problem.n, hopper::kCols);
    return launch_blocks(hopper::kernel<T>, tiles * problem.batch, hopper::kThreads, sizeof(hopper::Storage<T>),
                         problem, stream);
  }
  return launch_tiled(problem, stream);
}

}  // namespace gemm
