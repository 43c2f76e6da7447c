// The host's side of the wgmma kernel.
#pragma once

#include <algorithm>
#include <syncprove/async_copy_host.cuh>

#include "hopper_kernel.cuh"

namespace gemm::hopper {

// Code built for plain sm_90 has no wgmma, and nothing but the kernel's attributes tells the host so.
template <class T>
bool is_built() {
  cudaFuncAttributes attributes;
  return cudaFuncGetAttributes(&attributes, kernel<T>) == cudaSuccess && attributes.maxThreadsPerBlock == kThreads;
}

// Every map needs a row, a column and a stride that it can hold. A batch must be one tall matrix, or share its operand.
template <class T>
bool fits(const Problem<T>& p) {
  const auto is_stacked = [&](int rows, long long ld, long long batch_stride) {
    return p.batch == 1 || batch_stride == 0 || (batch_stride == rows * ld && 1LL * p.batch * rows < kSizeLimit);
  };
  const ClusterTiling tiling(p);
  return p.m >= tiling.classes() && p.n >= 16 && p.k >= 8 && std::max(p.lda, p.ldb) < kSizeLimit &&
         tiling.tiles() < kSizeLimit && is_stacked(p.m, p.lda, p.batch_stride_a) &&
         is_stacked(p.n, p.ldb, p.batch_stride_b);
}

template <class T>
cudaError_t make_arguments(Arguments<T>& arguments, const Problem<T>& p) {
  arguments.problem = p;
  arguments.tiling = ClusterTiling(p);
  arguments.a_item_rows = p.batch_stride_a == 0 ? 0 : p.m;
  arguments.b_item_rows = p.batch_stride_b == 0 ? 0 : p.n;
  int longest_lead = 0;
  for (int row = 0; row < 16; ++row) longest_lead = std::max(longest_lead, lead(p.a + row * p.lda));
  arguments.steps = ceil_div(p.k + longest_lead, kDepth);
  const syncprove::GlobalMatrix<T> a{p.a, (p.batch - 1) * arguments.a_item_rows + p.m, p.k, p.lda};
  if (const cudaError_t error = syncprove::map_matrix(arguments.a, a, arguments.tiling.classes())) return error;
  const syncprove::GlobalMatrix<T> b{p.b, (p.batch - 1) * arguments.b_item_rows + p.n, p.k, p.ldb};
  if (const cudaError_t error = syncprove::map_matrix(arguments.b, b)) return error;
  const int second_k = kDepth - longest_lead;
  return arguments.a.reaches(second_k) && arguments.b.reaches(second_k) ? cudaSuccess : cudaErrorInvalidValue;
}

template <class T>
cudaError_t launch(const Problem<T>& problem, cudaStream_t stream) {
  Arguments<T> arguments = {};
  if (const cudaError_t error = make_arguments(arguments, problem)) return error;
  constexpr int kSharedBytes = sizeof(Storage<T>);
  if (const cudaError_t error =
          cudaFuncSetAttribute(kernel<T>, cudaFuncAttributeMaxDynamicSharedMemorySize, kSharedBytes))
    return error;
  cudaLaunchConfig_t config = {kBlocks, kThreads, kSharedBytes, stream};
  int resident;
  if (const cudaError_t error = cudaOccupancyMaxActiveClusters(&resident, kernel<T>, &config)) return error;
  config.gridDim = kBlocks * std::min<long long>(resident, arguments.tiling.tiles());
  return cudaLaunchKernelEx(&config, kernel<T>, arguments);
}

}  // namespace gemm::hopper
