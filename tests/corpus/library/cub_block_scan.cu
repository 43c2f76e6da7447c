// cub::BlockLoad + BlockScan + BlockStore sharing one union: inclusive scan per 1024-element segment.
#include <cub/block/block_load.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>
constexpr int kThreads = 256, kItems = 4;

extern "C" __global__ void cub_block_scan(const float* in, float* out) {
  using Load = cub::BlockLoad<float, kThreads, kItems, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
  using Scan = cub::BlockScan<float, kThreads>;
  using Store = cub::BlockStore<float, kThreads, kItems, cub::BLOCK_STORE_WARP_TRANSPOSE>;
  __shared__ union {
    Load::TempStorage load;
    Scan::TempStorage scan;
    Store::TempStorage store;
  } temp;
  const unsigned base = blockIdx.x * kThreads * kItems;
  float v[kItems];
  Load(temp.load).Load(in + base, v);
  __syncthreads();
  Scan(temp.scan).InclusiveSum(v, v);
  __syncthreads();
  Store(temp.store).Store(out + base, v);
}
