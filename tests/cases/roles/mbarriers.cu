// Misuses of one mbarrier, and of the copies that it tracks.
// block: 64
// arch: sm_90a
#include "hopper.cuh"

// verdict: faulty
extern "C" __global__ void used_before_init(int* out) {
  __shared__ Mbarrier barrier;
  if (threadIdx.x == 0) init(&barrier, 64);
#ifdef FIXED
  __syncthreads();
#endif
  arrive(&barrier);  // <- error mbarrier-misuse
  wait(&barrier, 0);
  out[threadIdx.x] = 0;
}

// verdict: faulty
extern "C" __global__ void expects_too_many_bytes(const int* in, int* out) {
  __shared__ __align__(128) int tile[64];
  __shared__ Mbarrier barrier;
  if (threadIdx.x == 0) init(&barrier, 1);
  proxy_fence();
  __syncthreads();
  if (threadIdx.x == 0) {
#ifdef FIXED
    arrive_expecting(&barrier, 256);
#else
    arrive_expecting(&barrier, 512);
#endif
    bulk_load(shared_address(tile), in, 256, &barrier);
  }
  wait(&barrier, 0);  // <- error deadlock
  out[threadIdx.x] = tile[threadIdx.x];
}

// verdict: unproved
// mentions: multiple of 16
extern "C" __global__ void ragged_bulk_copy(const int* in, int* out) {
  __shared__ __align__(128) int tile[64];
  __shared__ Mbarrier barrier;
  if (threadIdx.x == 0) init(&barrier, 1);
  __syncthreads();
  if (threadIdx.x == 0) arrive_expecting(&barrier, 200), bulk_load(shared_address(tile), in, 200, &barrier);
  wait(&barrier, 0);
  out[threadIdx.x] = tile[threadIdx.x];
}

// verdict: faulty
extern "C" __global__ void stored_without_proxy_fence(int* out) {
  __shared__ __align__(128) int tile[64];
  tile[threadIdx.x] = threadIdx.x;  // <- error proxy-fence
#ifdef FIXED
  proxy_fence();
#endif
  __syncthreads();
  if (threadIdx.x == 0) bulk_store(out, tile, 256), await_bulk_reads();  // <- error proxy-fence
}

// verdict: faulty
extern "C" __global__ void initialised_twice() {
  __shared__ Mbarrier barrier;
  for (int round = 0; round < 2; ++round) {
    if (threadIdx.x == 0) init(&barrier, 64);  // <- error mbarrier-misuse
    __syncthreads();
    arrive(&barrier);
    wait(&barrier, 0);
    __syncthreads();
#ifdef FIXED
    if (threadIdx.x == 0) invalidate(&barrier);
#endif
  }
}

// verdict: faulty
extern "C" __global__ void invalidated_twice() {
  __shared__ Mbarrier barrier;
  if (threadIdx.x == 0) init(&barrier, 64), invalidate(&barrier), invalidate(&barrier);  // <- error mbarrier-misuse
}

// verdict: faulty
extern "C" __global__ void read_while_valid(Mbarrier* out) {
  __shared__ Mbarrier barrier;
  if (threadIdx.x == 0) init(&barrier, 64);
#ifdef FIXED
  if (threadIdx.x == 0) invalidate(&barrier);
#endif
  __syncthreads();
  out[threadIdx.x] = barrier;  // <- error mbarrier-misuse
}

// verdict: faulty
extern "C" __global__ void reused_without_inval(Mbarrier* out) {
  __shared__ Mbarrier words[64];
  if (threadIdx.x == 0) init(&words[5], 64);
  __syncthreads();
  arrive(&words[5]);
  wait(&words[5], 0);
  __syncthreads();
#ifdef FIXED
  if (threadIdx.x == 5) invalidate(&words[5]);
#endif
  words[threadIdx.x] = out[threadIdx.x];  // <- error mbarrier-misuse
}

// verdict: faulty
extern "C" __global__ void completes_against_its_promise() {
  __shared__ Mbarrier barrier;
  if (threadIdx.x == 0) init(&barrier, 128);
  __syncthreads();
  arrive_without_completing(&barrier);
#ifdef FIXED
  arrive(&barrier);
#else
  arrive_without_completing(&barrier);  // <- error mbarrier-misuse
#endif
  wait(&barrier, 0);
}

// Only in some schedules is the first warp the last to arrive.
// verdict: faulty|unproved
// mentions: can end its phase
extern "C" __global__ void may_complete_against_its_promise() {
  __shared__ Mbarrier barrier;
  if (threadIdx.x == 0) init(&barrier, 64);
  __syncthreads();
  if (threadIdx.x < 32) arrive_without_completing(&barrier);  // <- error|note mbarrier-misuse
#ifdef FIXED
  __syncthreads();
#endif
  if (threadIdx.x >= 32) arrive(&barrier);
  wait(&barrier, 0);
}

// verdict: faulty
extern "C" __global__ void token_of_another_mbarrier() {
  __shared__ Mbarrier first, second;
  if (threadIdx.x == 0) init(&first, 64), init(&second, 64);
  __syncthreads();
  const uint64_t token = arrive_for_token(&first);
  arrive(&second);
#ifdef FIXED
  wait_for_token(&first, token);
#else
  wait_for_token(&second, token);       // <- error mbarrier-misuse
#endif
}

// verdict: unproved
// mentions: long past
extern "C" __global__ void token_two_phases_old() {
  __shared__ Mbarrier barrier;
  if (threadIdx.x == 0) init(&barrier, 64);
  __syncthreads();
  const uint64_t token = arrive_for_token(&barrier);
  wait_for_token(&barrier, token);
  wait_for_token(&barrier, arrive_for_token(&barrier));
  arrive(&barrier);
  wait_for_token(&barrier, token);
}

extern "C" __global__ void a_token_for_each_warp(int rounds) {
  __shared__ Mbarrier barriers[2];
  if (threadIdx.x < 2) init(&barriers[threadIdx.x], 32);
  __syncthreads();
  Mbarrier* own = &barriers[threadIdx.x / 32];
  uint64_t token = arrive_for_token(own);
#pragma unroll 1
  for (int round = 0; round < rounds; ++round) {
    wait_for_token(own, token);
    token = arrive_for_token(own);
  }
}

// verdict: faulty
extern "C" __global__ void reduction_met_by_an_arrival(int* out) {
  int count = 0;
#ifndef FIXED
  if (threadIdx.x < 32) return named_arrive(1, 64);  // <- error divergent-barrier
#endif
  asm volatile("{ .reg .pred yes; setp.ne.s32 yes, %1, 0; bar.red.popc.u32 %0, 1, 64, yes; }"
               : "=r"(count)
               : "r"(threadIdx.x));
  out[threadIdx.x] = count;
}

// verdict: unproved
// mentions: does more than wait
extern "C" __global__ void waits_by_vote(int* out) {
  __shared__ int tile[64];
  __shared__ Mbarrier barrier;
  if (threadIdx.x == 0) init(&barrier, 64);
  __syncthreads();
  tile[threadIdx.x] = threadIdx.x;
  arrive(&barrier);
#ifdef FIXED
  while (!__all_sync(~0U, has_passed(&barrier, 0))) {
  }
#else
  // One lane's success acquires nothing for the others.
  while (!__any_sync(~0U, has_passed(&barrier, 0))) {
  }
#endif
  out[threadIdx.x] = tile[threadIdx.x ^ 32];
}

// flags: --assume 'param2 >= 1' --assume 'param2 <= 32'
// verdict: faulty
extern "C" __global__ void rows_under_one_expectation(const int* in, int* out, int rows) {
  __shared__ __align__(128) int tile[32][64];
  __shared__ Mbarrier barrier;
  if (threadIdx.x == 0) init(&barrier, 1);
  __syncthreads();
  if (threadIdx.x == 0) {
    arrive_expecting(&barrier, rows * 256);
#ifdef FIXED
    const int first = 0;
#else
    const int first = 1;
#endif
#pragma unroll 1
    for (int row = first; row < rows; ++row) bulk_load(shared_address(tile[row]), in + row * 4096, 256, &barrier);
  }
  wait(&barrier, 0);  // <- error deadlock
  out[threadIdx.x] = tile[rows - 1][threadIdx.x];
}

// verdict: unproved
// mentions: before any wait has seen
extern "C" __global__ void phase_that_nobody_waits_for() {
  __shared__ Mbarrier barrier;
  if (threadIdx.x != 0) return;
  init(&barrier, 1);
  arrive(&barrier);
#ifdef FIXED
  wait(&barrier, 0);
#endif
  arrive(&barrier);
  wait(&barrier, 1);
}

// verdict: faulty
// flags: --allow copy-in-flight-at-exit
extern "C" __global__ void invalidated_under_a_copy(const int* in) {
  __shared__ __align__(128) int tile[64];
  __shared__ Mbarrier barrier;
  if (threadIdx.x != 0) return;
  init(&barrier, 1);
  arrive_expecting(&barrier, 256);
  bulk_load(shared_address(tile), in, 256, &barrier);
#ifdef FIXED
  wait(&barrier, 0);
#endif
  invalidate(&barrier);  // <- error mbarrier-misuse
}

// verdict: faulty
extern "C" __global__ void one_lane_waits_for_its_warp(int* out) {
  __shared__ int tile[64];
  __shared__ Mbarrier barrier;
  if (threadIdx.x == 0) init(&barrier, 64);
  __syncthreads();
  tile[threadIdx.x] = threadIdx.x;  // <- error race
  arrive(&barrier);
  if (threadIdx.x % 32 == 0) wait(&barrier, 0);
#ifdef FIXED
  __syncwarp();
#endif
  out[threadIdx.x] = tile[threadIdx.x ^ 32];
}
