// One correct kernel for each way to use cuda::pipeline and its primitives.
// block: 128
#include <cooperative_groups.h>
#include <cuda_pipeline.h>

#include <cuda/barrier>
#include <cuda/pipeline>

namespace cg = cooperative_groups;

constexpr int kThreads = 128, kStages = 3;
#define KERNEL extern "C" __global__ __launch_bounds__(kThreads) void

using SharedState = cuda::pipeline_shared_state<cuda::thread_scope_block, kStages>;

// clang refuses a `__shared__` variable that has a constructor.
template <class T>
__device__ T& in_shared_memory() {
  alignas(T) __shared__ char bytes[sizeof(T)];
  return *reinterpret_cast<T*>(bytes);
}

KERNEL primitives(const float4* in, float* out, int tiles) {
  __shared__ float4 stages[2][kThreads];
  float sum = 0;
  __pipeline_memcpy_async(&stages[0][threadIdx.x], in + threadIdx.x, sizeof(float4));
  __pipeline_commit();
  for (int tile = 0; tile < tiles; ++tile) {
    __pipeline_wait_prior(0);
    __syncthreads();
    __pipeline_memcpy_async(&stages[~tile & 1][threadIdx.x], in + (tile + 1) * kThreads + threadIdx.x, sizeof(float4));
    __pipeline_commit();
    sum += stages[tile & 1][threadIdx.x ^ 32].y;
  }
  __pipeline_wait_prior(0);
  out[threadIdx.x] = sum;
}

KERNEL thread_scope_one_stage(const float* in, float* out, int tiles) {
  __shared__ float stage[kThreads];
  auto pipeline = cuda::make_pipeline();
  float sum = 0;
  for (int tile = 0; tile < tiles; ++tile) {
    pipeline.producer_acquire();
    cuda::memcpy_async(&stage[threadIdx.x], in + tile * kThreads + threadIdx.x, sizeof(float), pipeline);
    pipeline.producer_commit();
    pipeline.consumer_wait();
    __syncthreads();
    sum += stage[kThreads - 1 - threadIdx.x];
    pipeline.consumer_release();
    __syncthreads();
  }
  out[threadIdx.x] = sum;
}

KERNEL thread_scope_ring(const float4* in, float* out, int tiles) {
  __shared__ float4 stages[kStages][kThreads];
  auto pipeline = cuda::make_pipeline();
  const auto fetch = [&](int tile) {
    pipeline.producer_acquire();
    if (tile < tiles) {
      const cuda::aligned_size_t<16> bytes(sizeof(float4));
      cuda::memcpy_async(&stages[tile % kStages][threadIdx.x], in + tile * kThreads + threadIdx.x, bytes, pipeline);
    }
    pipeline.producer_commit();
  };
  for (int tile = 0; tile < kStages - 1; ++tile) fetch(tile);
  float sum = 0;
  for (int tile = 0; tile < tiles; ++tile) {
    cuda::pipeline_consumer_wait_prior<kStages - 2>(pipeline);
    __syncthreads();
    fetch(tile + kStages - 1);
    sum += stages[tile % kStages][threadIdx.x ^ 64].z;
    pipeline.consumer_release();
  }
  out[threadIdx.x] = sum;
}

KERNEL block_scope_ring(const float* in, float* out, int tiles) {
  __shared__ float stages[kStages][kThreads];
  SharedState& state = in_shared_memory<SharedState>();
  const cg::thread_block block = cg::this_thread_block();
  auto pipeline = cuda::make_pipeline(block, &state);
  float sum = 0;
  for (int tile = 0, fetched = 0; tile < tiles; ++tile) {
    for (; fetched < tiles && fetched < tile + kStages; ++fetched) {
      pipeline.producer_acquire();
      cuda::memcpy_async(block, stages[fetched % kStages], in + fetched * kThreads, sizeof(stages[0]), pipeline);
      pipeline.producer_commit();
    }
    pipeline.consumer_wait();
    sum += stages[tile % kStages][threadIdx.x ^ 64];
    pipeline.consumer_release();
  }
  out[threadIdx.x] = sum;
}

KERNEL producers_and_consumers(const float* in, float* out, int tiles) {
  constexpr int kProducers = kThreads / 2;
  __shared__ float stages[kStages][kProducers];
  SharedState& state = in_shared_memory<SharedState>();
  const bool produces = threadIdx.x < kProducers;
  const auto role = produces ? cuda::pipeline_role::producer : cuda::pipeline_role::consumer;
  auto pipeline = cuda::make_pipeline(cg::this_thread_block(), &state, role);
  float sum = 0;
  for (int tile = 0; tile < tiles; ++tile) {
    float* slot = &stages[tile % kStages][threadIdx.x % kProducers];
    if (produces) {
      pipeline.producer_acquire();
      cuda::memcpy_async(slot, in + tile * kProducers + threadIdx.x, sizeof(float), pipeline);
      pipeline.producer_commit();
    } else {
      pipeline.consumer_wait();
      sum += *slot;
      pipeline.consumer_release();
    }
  }
  out[threadIdx.x] = sum;
}

KERNEL copy_on_barrier(const float* in, float* out) {
  __shared__ float tile[kThreads];
  auto& barrier = in_shared_memory<cuda::barrier<cuda::thread_scope_block>>();
  const cg::thread_block block = cg::this_thread_block();
  if (block.thread_rank() == 0) init(&barrier, block.size());
  block.sync();
  cuda::memcpy_async(block, tile, in, sizeof(tile), barrier);
  barrier.arrive_and_wait();
  out[threadIdx.x] = tile[kThreads - 1 - threadIdx.x];
}
