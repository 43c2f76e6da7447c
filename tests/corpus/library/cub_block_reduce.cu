// cub::BlockReduce: one sum per 1024-element segment (4 items per thread).
#include <cub/block/block_load.cuh>
#include <cub/block/block_reduce.cuh>
constexpr int kThreads = 256, kItems = 4;

extern "C" __global__ void cub_block_reduce(const float* in, float* out) {
  using Reduce = cub::BlockReduce<float, kThreads>;
  __shared__ Reduce::TempStorage temp;
  float v[kItems];
  cub::LoadDirectStriped<kThreads>(threadIdx.x, in + blockIdx.x * kThreads * kItems, v);
  const float sum = Reduce(temp).Sum(v);
  if (threadIdx.x == 0) out[blockIdx.x] = sum;
}
