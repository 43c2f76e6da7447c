// `elect.sync` may choose any lane. Each kernel but the first is right for the lowest, and wrong for another.
// block: 64
// arch: sm_90a
#include "hopper.cuh"

__device__ __forceinline__ bool is_elected(uint32_t mask = ~0U) {
  uint32_t chosen = 0;
  asm volatile("{ .reg .pred p; elect.sync _|p, %1; selp.u32 %0, 1, 0, p; }" : "=r"(chosen) : "r"(mask));
  return chosen != 0;
}

/// Warp 0 runs `produce`, which must arrive once; warp 1 then reads the word.
template <class Produce>
__device__ __forceinline__ void hand_over(int* out, Produce produce) {
  __shared__ int words[33];
  __shared__ Mbarrier full;
  if (threadIdx.x == 0) init(&full, 1);
  __syncthreads();
  if (threadIdx.x < 32) return produce(words, &full);
  wait(&full, 0);
  out[threadIdx.x] = words[0];
}

extern "C" __global__ void any_lane(int* out, int value) {
  hand_over(out, [&](int* words, Mbarrier* full) {
    if (is_elected()) words[0] = value, arrive(full);
  });
}

// verdict: unproved
extern "C" __global__ void one_lane_skips_its_arrival(int* out, int value) {
  hand_over(out, [&](int* words, Mbarrier* full) {
    if (is_elected() && threadIdx.x != 17) words[0] = value, arrive(full);  // <- warning elected-lane
  });
}

// verdict: unproved
extern "C" __global__ void address_from_the_lane(int* out, int value) {
  hand_over(out, [&](int* words, Mbarrier* full) {
    if (!is_elected()) return;  // <- warning elected-lane
    words[0] = value;
    arrive(full);
    words[(threadIdx.x + 7) % 30] = value + 1;
  });
}

// verdict: unproved
extern "C" __global__ void lowest_lane_writes_for_the_elected(int* out, int value) {
  hand_over(out, [&](int* words, Mbarrier* full) {
    if (threadIdx.x == 0) words[0] = value;
    if (is_elected()) arrive(full);  // <- warning elected-lane
  });
}

// verdict: unproved
extern "C" __global__ void only_some_lanes_meet_the_writer(int* out, int value) {
  hand_over(out, [&](int* words, Mbarrier* full) {
    if (threadIdx.x == 0) words[0] = value;
    if (threadIdx.x < 24) __syncwarp(0xffffff);
    if (is_elected()) arrive(full);  // <- warning elected-lane
  });
}

// verdict: unproved
extern "C" __global__ void the_winner_is_told_by_a_ballot(int* out, int value) {
  hand_over(out, [&](int* words, Mbarrier* full) {
    const bool elected = is_elected();  // <- warning elected-lane
    const uint32_t winner = __ballot_sync(~0U, elected);
    if (elected) words[0] = value, arrive(full);
    if (winner == 1U << 29 && threadIdx.x == 0) words[0] = value + 1;
  });
}

// verdict: unproved
extern "C" __global__ void lanes_arrive_at_different_barriers(int* out, int value) {
  __shared__ int word;
  __shared__ Mbarrier halves[2];
  if (threadIdx.x == 0) init(&halves[0], 16), init(&halves[1], 16);
  __syncthreads();
  if (threadIdx.x < 32) {
    if (is_elected()) word = value;  // <- warning elected-lane
    return arrive(&halves[threadIdx.x / 16]);
  }
  wait(&halves[0], 0);
  out[threadIdx.x] = word;
}

// verdict: unproved
extern "C" __global__ void two_masks_are_taken_to_choose_one_lane(int* out, int value) {
  __shared__ volatile int word;
  if (threadIdx.x >= 32) return;
  if (is_elected() && threadIdx.x < 16) word = value;  // <- warning elected-lane
  if (threadIdx.x < 16 && is_elected(0xffff)) out[0] = word;
}

// verdict: unproved
extern "C" __global__ void half_warps_are_taken_to_choose_alike(int* out, int value) {
  __shared__ int words[16];
  const unsigned lane = threadIdx.x, mask = lane < 16 ? 0xffff : 0xffff0000;
  if (lane < 32 && is_elected(mask)) words[(lane + lane / 16) % 16] = value + lane;  // <- warning elected-lane
  __syncthreads();
  out[lane] = words[0];
}
