// One correct kernel for each facility of cooperative groups.
// block: 256
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

#include <cuda/pipeline>

namespace cg = cooperative_groups;

constexpr int kThreads = 256;
#define KERNEL extern "C" __global__ __launch_bounds__(kThreads) void

KERNEL block_sync(float* data) {
  __shared__ float tile[kThreads];
  const cg::thread_block block = cg::this_thread_block();
  tile[block.thread_rank()] = data[block.thread_rank()];
  block.sync();
  data[block.thread_rank()] = tile[kThreads - 1 - block.thread_rank()];
}

KERNEL block_arrive_and_wait(float* data) {
  __shared__ float tile[kThreads];
  const cg::thread_block block = cg::this_thread_block();
  tile[block.thread_rank()] = data[block.thread_rank()];
  block.barrier_wait(block.barrier_arrive());
  data[block.thread_rank()] = tile[block.thread_rank() ^ 64];
}

__device__ float sum_through(cg::thread_group group, float* scratch, float value) {
  const int rank = group.thread_rank();
  for (int distance = group.size() / 2; distance > 0; distance /= 2) {
    scratch[rank] = value;
    group.sync();
    if (rank < distance) value += scratch[rank + distance];
    group.sync();
  }
  return value;
}

KERNEL generic_group_of_block(float* data) {
  __shared__ float scratch[kThreads];
  data[threadIdx.x] = sum_through(cg::this_thread_block(), scratch, data[threadIdx.x]);
}

KERNEL generic_group_of_dynamic_tile(float* data) {
  __shared__ float scratch[kThreads];
  const cg::thread_group tile = cg::tiled_partition(cg::this_thread_block(), 16);
  data[threadIdx.x] = sum_through(tile, scratch + threadIdx.x / 16 * 16, data[threadIdx.x]);
}

KERNEL static_tile_sync(float* data) {
  __shared__ float exchange[kThreads];
  const auto tile = cg::tiled_partition<8>(cg::this_thread_block());
  exchange[threadIdx.x] = data[threadIdx.x];
  tile.sync();
  data[threadIdx.x] = exchange[threadIdx.x ^ 7];
}

KERNEL warp_reduce(const float* in, float* out, int n) {
  __shared__ float partial[kThreads / 32];
  const cg::thread_block block = cg::this_thread_block();
  const auto warp = cg::tiled_partition<32>(block);
  float sum = 0;
  for (int i = block.thread_rank(); i < n; i += block.size()) sum += in[i];
  sum = cg::reduce(warp, sum, cg::plus<float>());
  if (warp.thread_rank() == 0) partial[warp.meta_group_rank()] = sum;
  block.sync();
  if (warp.meta_group_rank() != 0) return;
  sum = warp.thread_rank() < warp.meta_group_size() ? partial[warp.thread_rank()] : 0;
  sum = cg::reduce(warp, sum, cg::plus<float>());
  cg::invoke_one(warp, [&] { *out = sum; });
}

KERNEL warp_scan(int* data) {
  __shared__ int totals[kThreads / 32];
  const cg::thread_block block = cg::this_thread_block();
  const auto warp = cg::tiled_partition<32>(block);
  int sum = cg::inclusive_scan(warp, data[block.thread_rank()]);
  if (warp.thread_rank() == 31) totals[warp.meta_group_rank()] = sum;
  block.sync();
  for (unsigned i = 0; i < warp.meta_group_rank(); ++i) sum += totals[i];
  data[block.thread_rank()] = sum;
}

KERNEL reduce_into_atomic(const int* in, int* out) {
  __shared__ int total;
  const cg::thread_block block = cg::this_thread_block();
  if (block.thread_rank() == 0) total = 0;
  block.sync();
  const cuda::atomic_ref<int, cuda::thread_scope_block> atomic(total);
  cg::reduce_update_async(cg::tiled_partition<32>(block), atomic, in[block.thread_rank()], cg::plus<int>());
  block.sync();
  if (block.thread_rank() == 0) *out = total;
}

KERNEL tile_of_several_warps(float* data) {
  const auto tile = cg::tiled_partition<128>(cg::this_thread_block());
  data[threadIdx.x] = cg::reduce(tile, data[threadIdx.x], cg::plus<float>());
}

KERNEL coalesced_count(const int* in, int* out) {
  __shared__ int count;
  if (threadIdx.x == 0) count = 0;
  __syncthreads();
  if (in[threadIdx.x] > 0) {
    const cg::coalesced_group active = cg::coalesced_threads();
    int first = 0;
    if (active.thread_rank() == 0) first = atomicAdd(&count, active.size());
    out[active.shfl(first, 0) + active.thread_rank()] = in[threadIdx.x];
  }
}

KERNEL partition_by_label(const int* in, int* out) {
  __shared__ int bins[16];
  if (threadIdx.x < 16) bins[threadIdx.x] = 0;
  __syncthreads();
  const int label = in[threadIdx.x] & 15;
  const cg::coalesced_group same = cg::labeled_partition(cg::tiled_partition<32>(cg::this_thread_block()), label);
  if (same.thread_rank() == 0) atomicAdd(&bins[label], same.size());
  __syncthreads();
  if (threadIdx.x < 16) out[threadIdx.x] = bins[threadIdx.x];
}

KERNEL partition_in_two(int* data) {
  const int value = data[threadIdx.x];
  const auto half = cg::binary_partition(cg::tiled_partition<32>(cg::this_thread_block()), value > 0);
  data[threadIdx.x] = cg::exclusive_scan(half, value);
}

KERNEL grid_sync(float* data, float* out) {
  __shared__ float tile[kThreads];
  const cg::grid_group grid = cg::this_grid();
  tile[threadIdx.x] = data[grid.thread_rank()];
  data[grid.thread_rank()] = 0;
  grid.sync();
  out[grid.thread_rank()] = tile[threadIdx.x ^ 32] + data[grid.size() - 1 - grid.thread_rank()];
}

KERNEL copy_and_wait(const float* in, float* out) {
  __shared__ float tile[2 * kThreads];
  const cg::thread_block block = cg::this_thread_block();
  cg::memcpy_async(block, tile, in, sizeof(tile));
  cg::wait(block);
  out[threadIdx.x] = tile[2 * threadIdx.x] + tile[2 * threadIdx.x + 1];
}

KERNEL copy_one_tile_ahead(const float4* in, float* out, int tiles) {
  __shared__ float4 stages[2][kThreads];
  const cg::thread_block block = cg::this_thread_block();
  const cuda::aligned_size_t<16> bytes(sizeof(stages[0]));
  float sum = 0;
  cg::memcpy_async(block, stages[0], in, bytes);
  for (int tile = 0; tile < tiles; ++tile) {
    cg::memcpy_async(block, stages[(tile + 1) % 2], in + (tile + 1) * kThreads, bytes);
    cg::wait_prior<1>(block);
    sum += stages[tile % 2][kThreads - 1 - threadIdx.x].x;
    block.sync();
  }
  cg::wait(block);
  out[threadIdx.x] = sum;
}
