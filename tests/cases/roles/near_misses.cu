// Code that is close to what the analysis takes as a whole, but must not be taken for it.
// block: 64
// arch: sm_90a
#include "hopper.cuh"

// Warp 0 could run for ever before warp 1's second turn, which races with it.
// verdict: unproved
// mentions: loop for ever
extern "C" __global__ void endless_roles_that_never_meet(volatile int* out) {
  __shared__ volatile int words[64];
  if (threadIdx.x < 32) {
    for (;;) named_sync(1, 32), out[threadIdx.x] = words[threadIdx.x];
  }
#pragma unroll 1
  for (int turn = 0;; turn ^= 1) named_sync(2, 32), words[threadIdx.x - 32 * turn] = 1;
}

extern "C" __global__ void endless_ring(volatile int* out) {
  __shared__ int slot[32];
  __shared__ Mbarrier full, empty;
  if (threadIdx.x == 0) init(&full, 32), init(&empty, 32);
  __syncthreads();
  if (threadIdx.x < 32) {
    for (int parity = 1;; parity ^= 1) wait(&empty, parity), slot[threadIdx.x] = parity, arrive(&full);
  }
  for (int parity = 0;; parity ^= 1) wait(&full, parity), out[threadIdx.x] = slot[63 - threadIdx.x], arrive(&empty);
}

/// As cooperative groups let the two warps of a tile meet.
__device__ __forceinline__ void meet_in_word(unsigned* word, unsigned bit) {
  const uint32_t address = shared_address(word);
  unsigned bits = 0;
  asm volatile("mov.u32 %0, %0;" : "+r"(bit));
  asm volatile("atom.or.acq_rel.cta.shared.b32 %0, [%1], %2;" : "=r"(bits) : "r"(address), "r"(bit) : "memory");
  if (((bits | bit) & 3) == 3) {
    asm volatile("red.and.relaxed.cta.shared.b32 [%0], %1;" ::"r"(address), "r"(~3U) : "memory");
    return;
  }
  do {
    asm volatile("ld.acquire.cta.shared.b32 %0, [%1];" : "=r"(bits) : "r"(address) : "memory");
  } while (bits & bit);
}

__device__ __forceinline__ void clear_word(unsigned* word) {
  if (threadIdx.x == 0) asm volatile("red.and.relaxed.cta.shared.b32 [%0], 0;" ::"r"(shared_address(word)) : "memory");
  __syncthreads();
}

// The other warp may still be spinning on the word.
// verdict: unproved|faulty
extern "C" __global__ void word_is_reused_at_once() {
  __shared__ unsigned word;
  clear_word(&word);
  if (threadIdx.x % 32 == 0) meet_in_word(&word, 1U << threadIdx.x / 32);
#ifdef FIXED
  __syncthreads();
#endif
  if (threadIdx.x == 0) asm volatile("st.shared.u32 [%0], 255;" ::"r"(shared_address(&word)) : "memory");
}

// Lane 1 may set the bit again before lane 0 has seen it clear.
// verdict: unproved
// mentions: one lane of each warp
extern "C" __global__ void two_lanes_share_a_bit() {
  __shared__ unsigned word;
  __shared__ Mbarrier second_passed, first_passed;
  if (threadIdx.x == 0) init(&second_passed, 1), init(&first_passed, 1);
  clear_word(&word);
  if (threadIdx.x == 0) {
    meet_in_word(&word, 1), arrive(&first_passed);
  } else if (threadIdx.x == 1) {
    wait(&second_passed, 0), meet_in_word(&word, 1);
  } else if (threadIdx.x == 32) {
    meet_in_word(&word, 2), arrive(&second_passed), wait(&first_passed, 0), meet_in_word(&word, 2);
  }
}

// The mask may name 32 lanes, though only 8 come to the election, and then the wait is skipped.
// verdict: unproved|faulty
extern "C" __global__ void mask_from_before_a_branch(int* out) {
  __shared__ int count, words[32];
  __shared__ Mbarrier barrier;
  const int thread = threadIdx.x;
  if (thread == 0) count = 0, init(&barrier, 32);
  __syncthreads();
  if (thread < 32) {
    const unsigned mask = __match_any_sync(__activemask(), 0);
    unsigned lane = 0;
    asm("mov.u32 %0, %%laneid;" : "=r"(lane));
    if (thread < 8) {
      out[thread + 64] = 1;
      asm volatile("" ::: "memory");
      if (lane == __ffs(mask) - 1)
        asm volatile("red.shared.add.u32 [%0], %1;" ::"r"(shared_address(&count)), "r"(__popc(mask)) : "memory");
    }
  }
  __syncthreads();
  if (thread < 32) return words[thread] = thread, arrive(&barrier);
  if (count == 8) wait(&barrier, 0);
  out[thread] = words[thread - 32];
}
