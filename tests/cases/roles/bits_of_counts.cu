// A bit of a role's counter is cut out by shifting left and back, which is no overflow.
// block: 64
// arch: sm_90a
#include "hopper.cuh"

/// The producer notes each turn after it has arrived, in the consumer's word if `is_picked` says so.
template <class Test>
__device__ __forceinline__ void pass_words(int* out, int n, Test is_picked) {
  __shared__ Mbarrier full, empty;
  __shared__ int words[2];
  if (threadIdx.x == 0) init(&full, 1), init(&empty, 1);
  __syncthreads();
  int phase = 0;
  if (threadIdx.x == 0) {
#pragma unroll 1
    for (int i = 0; i < n; ++i) {
      wait(&empty, phase ^= 1);
      words[0] = i;
      arrive(&full);
      words[1 + is_picked(i)] = -i;
    }
  } else if (threadIdx.x == 32) {
#pragma unroll 1
    for (int i = 0; i < n; ++i, phase ^= 1) {
      wait(&full, phase);
      out[i] = words[0];
      arrive(&empty);
    }
  }
}

// verdict: faulty|unproved
extern "C" __global__ void sign_of_a_short(int* out, int n) {
#ifdef FIXED
  pass_words(out, n, [](int) { return 0; });
#else
  pass_words(out, n, [](int i) { return static_cast<short>(i) < 0 ? -1 : 0; });  // <- error|note race
#endif
}

// verdict: faulty|unproved
extern "C" __global__ void high_bit_spread_by_shifts(int* out, int n) {
  pass_words(out, n, [](int i) {  // <- error|note race
    asm("shl.b32 %0, %0, 7; shr.s32 %0, %0, 31;" : "+r"(i));
    return i;
  });
}
