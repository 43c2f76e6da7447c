// Launches that `bench` must be able to make again from their record.
#include <cooperative_groups.h>
#include <cuda.h>

#include <cuda/barrier>

namespace cg = cooperative_groups;
namespace tma = cuda::device::experimental;

constexpr int kSide = 32, kRows = 256;

struct Source {
  char unread[16];
  CUtensorMap map;
  float scale;
};

extern "C" __global__ void transpose(const __grid_constant__ Source source, float* out) {
  __shared__ alignas(128) float tile[kSide][kSide];
#pragma nv_diag_suppress static_var_with_dynamic_init
  __shared__ cuda::barrier<cuda::thread_scope_block> landed;
  if (threadIdx.x == 0) init(&landed, blockDim.x), tma::fence_proxy_async_shared_cta();
  __syncthreads();
  if (threadIdx.x == 0) tma::cp_async_bulk_tensor_2d_global_to_shared(tile, &source.map, 0, blockIdx.x * kSide, landed);
  landed.wait(threadIdx.x == 0 ? cuda::device::barrier_arrive_tx(landed, 1, sizeof tile) : landed.arrive());
  for (int i = 0; i < kSide; ++i)
    out[(blockIdx.x * kSide + i) * kSide + threadIdx.x] = source.scale * tile[threadIdx.x][i];
}

extern "C" __global__ void from_neighbour(const float* in, const int* order, float* out) {
  __shared__ float row[64];
  const cg::cluster_group cluster = cg::this_cluster();
  row[threadIdx.x] = 2 * in[order[blockIdx.x] + blockIdx.x * 64 + threadIdx.x];
  cluster.sync();
  out[blockIdx.x * 64 + threadIdx.x] = cluster.map_shared_rank(row, cluster.block_rank() ^ 1)[threadIdx.x];
  cluster.sync();
}

extern "C" __global__ void rotate(float* data, int count) {
  const int at = blockIdx.x * blockDim.x + threadIdx.x;
  const float value = data[(at + 64) % count] + 1;
  cg::this_grid().sync();
  data[at] = value;
}

int main() {
  float *in = nullptr, *out = nullptr;
  int *order = nullptr, count = 256;
  cudaMalloc(&in, 2 * kRows * kSide * sizeof(float));
  cudaMalloc(&order, 16);
  cudaMemset(order, 0, 16);
  out = in + kRows * kSide;

  decltype(&cuTensorMapEncodeTiled) encode = nullptr;
  cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", reinterpret_cast<void**>(&encode), 12000,
                                   cudaEnableDefault);
  Source source{"secret", {}, 1.5f};
  const cuuint64_t size[]{kSide, kRows}, stride[]{kSide * sizeof(float)};
  const cuuint32_t box[]{kSide, kSide}, step[]{1, 1};
  encode(&source.map, CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 2, in, size, stride, box, step, CU_TENSOR_MAP_INTERLEAVE_NONE,
         CU_TENSOR_MAP_SWIZZLE_NONE, CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  transpose<<<2, kSide>>>(source, out);
  transpose<<<kRows / kSide, kSide>>>(source, out);

  cudaLaunchAttribute pair{.id = cudaLaunchAttributeClusterDimension, .val = {.clusterDim = {2, 1, 1}}};
  const cudaLaunchConfig_t config{.gridDim = 4, .blockDim = 64, .attrs = &pair, .numAttrs = 1};
  cudaLaunchKernelEx(&config, from_neighbour, in, order, out);

  void* arguments[]{&out, &count};
  cudaLaunchCooperativeKernel(rotate, 4, 64, arguments);
  return cudaDeviceSynchronize();
}
