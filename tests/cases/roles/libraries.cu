// The barriers, pipelines and copies of libcu++ and cooperative groups, as nvcc compiles them.
// block: 64
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>

#include <cuda/barrier>
#include <cuda/pipeline>

#pragma nv_diag_suppress static_var_with_dynamic_init

namespace cg = cooperative_groups;

constexpr int kThreads = 64;
enum class Flaw { kNone, kNoWait, kQuitsEarly };

template <int kStages>
using SharedState = cuda::pipeline_shared_state<cuda::thread_scope_block, kStages>;

/// Elements of one byte fall back to ordinary copies.
template <int kStages, Flaw kFlaw, class Element, class Index>
__device__ void unified(const Element* in, float* out, Index tiles) {
  __shared__ Element stages[kStages][kThreads];
  __shared__ SharedState<kStages> state;
  const cg::thread_block block = cg::this_thread_block();
  auto pipeline = cuda::make_pipeline(block, &state);
  float sum = 0;
  for (Index tile = 0, fetched = 0; tile < tiles; ++tile) {
    for (; (kFlaw == Flaw::kQuitsEarly || fetched < tiles) && fetched < tile + kStages; ++fetched) {
      pipeline.producer_acquire();
      cuda::memcpy_async(block, stages[fetched % kStages], in + fetched * kThreads, sizeof stages[0], pipeline);
      pipeline.producer_commit();
    }
    if (kFlaw != Flaw::kNoWait) pipeline.consumer_wait();
    sum += stages[tile % kStages][threadIdx.x ^ 32];
    pipeline.consumer_release();
  }
  out[threadIdx.x] = sum;
}

template <Flaw kFlaw>
__device__ void partitioned(const float* in, float* out, int tiles) {
  __shared__ float stages[2][kThreads / 2];
  __shared__ SharedState<2> state;
  const bool produces = threadIdx.x % 2 == 0;
  const auto role = produces ? cuda::pipeline_role::producer : cuda::pipeline_role::consumer;
  auto pipeline = cuda::make_pipeline(cg::this_thread_block(), &state, role);
  float sum = 0;
  for (int tile = 0; tile < tiles; ++tile) {
    float* slot = &stages[tile % 2][threadIdx.x / 2];
    if (produces) {
      pipeline.producer_acquire();
      cuda::memcpy_async(slot, in + tile * kThreads + threadIdx.x, sizeof(float), pipeline);
      pipeline.producer_commit();
    } else {
      if (kFlaw != Flaw::kNoWait) pipeline.consumer_wait();
      sum += *slot;
      pipeline.consumer_release();
    }
  }
  out[threadIdx.x] = sum;
}

template <Flaw kFlaw, class Element, class Size>
__device__ void on_a_barrier(const Element* in, float* out, Size bytes) {
  __shared__ __align__(16) Element tile[kThreads];
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  const cg::thread_block block = cg::this_thread_block();
  if (block.thread_rank() == 0) init(&barrier, block.size());
  block.sync();
  cuda::memcpy_async(block, tile, in, bytes, barrier);
  auto token = barrier.arrive();
  if (kFlaw != Flaw::kNoWait) barrier.wait(cuda::std::move(token));
  out[threadIdx.x] = tile[threadIdx.x ^ 32];
}

/// How bytes are copied depends on their alignment at run time.
template <Flaw kFlaw>
__device__ void by_the_group(const char* in, float* out) {
  __shared__ char tile[kThreads];
  const cg::thread_block block = cg::this_thread_block();
  cg::memcpy_async(block, tile, in, sizeof tile);
  kFlaw == Flaw::kNoWait ? block.sync() : cg::wait(block);
  out[threadIdx.x] = tile[threadIdx.x ^ 32];
}

extern "C" __global__ void three_stages(const float* in, float* out, size_t tiles) {
  unified<3, Flaw::kNone>(in, out, tiles);
}

// nvcc divides by 5 in a way of its own.
// arch: sm_90
extern "C" __global__ void five_stages(const float* in, float* out, int tiles) {
  unified<5, Flaw::kNone>(in, out, tiles);
}

extern "C" __global__ void stages_of_bytes(const char* in, float* out, int tiles) {
  unified<2, Flaw::kNone>(in, out, tiles);
}

// verdict: faulty
// flags: --allow copy-in-flight-at-exit
extern "C" __global__ void stages_not_awaited(const float* in, float* out, int tiles) {
  unified<2, Flaw::kNoWait>(in, out, tiles);  // <- error async-hazard, error deadlock
}

// The last thread to leave ends the mbarriers, while a copy may still have to arrive at one.
// verdict: unproved
// mentions: a stage that was committed
extern "C" __global__ void quits_with_a_stage_in_flight(const float* in, float* out, int tiles) {
  unified<2, Flaw::kQuitsEarly>(in, out, tiles);  // <- warning copy-in-flight-at-exit
}

extern "C" __global__ void two_roles(const float* in, float* out, int tiles) {
  partitioned<Flaw::kNone>(in, out, tiles);
}

// arch: sm_90
// verdict: faulty
extern "C" __global__ void consumers_do_not_wait(const float* in, float* out, int tiles) {
  partitioned<Flaw::kNoWait>(in, out, tiles);  // <- error async-hazard, error deadlock
}

// arch: sm_90
extern "C" __global__ void bulk_copy_on_a_barrier(const float* in, float* out) {
  on_a_barrier<Flaw::kNone>(in, out, cuda::aligned_size_t<16>(4 * kThreads));
}

extern "C" __global__ void bytes_on_a_barrier(const char* in, float* out) {
  on_a_barrier<Flaw::kNone>(in, out, size_t{kThreads});
}

// verdict: faulty
extern "C" __global__ void barrier_not_awaited(const char* in, float* out) {
  on_a_barrier<Flaw::kNoWait>(in, out, size_t{kThreads});  // <- error race
}

extern "C" __global__ void group_copies_bytes(const char* in, float* out) { by_the_group<Flaw::kNone>(in, out); }

// verdict: faulty
extern "C" __global__ void group_only_syncs(const char* in, float* out) {
  by_the_group<Flaw::kNoWait>(in, out);  // <- error async-hazard, warning copy-in-flight-at-exit
}

template <int kDistance>
__device__ void exchange_in_tiles(const float* in, float* out, int rounds) {
  __shared__ float slots[128];
  const auto tile = cg::tiled_partition<64>(cg::this_thread_block());
  float sum = 0;
  for (int round = 0; round < rounds; ++round) {
    slots[threadIdx.x] = in[round * 128 + threadIdx.x];
    tile.sync();
    sum += slots[threadIdx.x ^ kDistance];
    tile.sync();
  }
  out[threadIdx.x] = sum;
}

// block: 128
extern "C" __global__ void within_a_tile_of_two_warps(const float* in, float* out, int rounds) {
  exchange_in_tiles<32>(in, out, rounds);
}

// block: 128
// verdict: faulty|unproved
// mentions: slots
extern "C" __global__ void between_tiles_of_two_warps(const float* in, float* out, int rounds) {
  exchange_in_tiles<64>(in, out, rounds);  // <- error|note race
}
