// Picks one of the four kernels for a problem.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <climits>
#include <cstdint>

#include "hopper_launch.cuh"
#include "skewed_kernel.cuh"
#include "small_kernel.cuh"
#include "tiled_kernel.cuh"

namespace gemm {

template <class... Arguments>
cudaError_t launch_blocks(void (*kernel)(Arguments...), long long blocks, int threads, int shared_bytes,
                          cudaStream_t stream, const Arguments&... arguments) {
  if (blocks > INT_MAX) return cudaErrorInvalidValue;
  if (shared_bytes > 0) {
    const cudaError_t error = cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes);
    if (error != cudaSuccess) return error;
  }
  kernel<<<static_cast<unsigned>(blocks), threads, shared_bytes, stream>>>(arguments...);
  return cudaGetLastError();
}

template <class T>
bool rows_are_aligned(const Problem<T>& problem) {
  const auto addresses = reinterpret_cast<std::uintptr_t>(problem.a) | reinterpret_cast<std::uintptr_t>(problem.b);
  const long long strides = problem.lda | problem.ldb | problem.batch_stride_a | problem.batch_stride_b;
  return (addresses | strides * sizeof(T)) % 16 == 0;
}

template <class T>
long long tiled_blocks(const Problem<T>& problem) {
  return 1LL * problem.batch * ceil_div(problem.m, tiled::kTile) * ceil_div(problem.n, tiled::kTile);
}

template <class T>
cudaError_t launch_tiled(const Problem<T>& problem, cudaStream_t stream) {
  const auto run = [&](auto kernel, int shared_bytes) {
    return launch_blocks(kernel, tiled_blocks(problem), tiled::kThreads, shared_bytes, stream, problem);
  };
  if (!rows_are_aligned(problem)) return run(tiled::kernel<T, 2, 2>, sizeof(tiled::Storage<T, 2>));
  const bool whole_chunks = problem.k * sizeof(T) % 16 == 0;
  return run(whole_chunks ? tiled::kernel<T, 16, 16> : tiled::kernel<T, 16, 2>, sizeof(tiled::Storage<T, 16>));
}

// Zero after an error, which the launch then reports.
inline int device_attribute(cudaDeviceAttr attribute) {
  int device = 0, value = 0;
  if (cudaGetDevice(&device) == cudaSuccess) cudaDeviceGetAttribute(&value, attribute, device);
  return value;
}

// sm_75 has too little shared memory.
template <class T>
bool has_room_for_skewed() {
  return device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin) >= int{sizeof(skewed::Storage<T>)};
}

template <class T>
cudaError_t launch_skewed(const Problem<T>& problem, cudaStream_t stream) {
  const skewed::BlockTiling tiling(problem);
  return launch_blocks(skewed::kernel<T>, tiling.tiles(), skewed::kThreads, sizeof(skewed::Storage<T>), stream, problem,
                       tiling);
}

// Picks among the three kernels for larger matrices. Few rows leave most of a class's tile empty, so it compares how
// many rounds of blocks each kernel takes, weighted by their speeds on an H200.
template <class T>
cudaError_t launch_large(const Problem<T>& problem, bool may_use_wgmma, cudaStream_t stream) {
  const int processors = std::max(1, device_attribute(cudaDevAttrMultiProcessorCount));
  const auto rounds = [&](long long blocks) { return (blocks + processors - 1) / processors; };
  const bool aligned = rows_are_aligned(problem);
  const long long tiled_time = rounds(tiled_blocks(problem)) * (aligned ? 7 : 20);
  const long long skewed_time =
      aligned || !has_room_for_skewed<T>() ? LLONG_MAX : rounds(skewed::BlockTiling(problem).tiles()) * 10;
  if (may_use_wgmma && hopper::fits(problem)) {
    const long long hopper_time = rounds(hopper::kBlocks * hopper::ClusterTiling(problem).tiles()) * 8;
    if (hopper_time < std::min(tiled_time, skewed_time)) return hopper::launch(problem, stream);
  }
  return skewed_time < tiled_time ? launch_skewed(problem, stream) : launch_tiled(problem, stream);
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

  if (small::fits(problem)) return launch_blocks(small::kernel<T>, problem.batch, small::kThreads, 0, stream, problem);
  return launch_large(problem, hopper::is_built<T>(), stream);
}

}  // namespace gemm
