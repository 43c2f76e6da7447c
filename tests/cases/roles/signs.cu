// Roles whose trip counts agree for one reason where a size is positive, and for another where it is not.
// block: 64
// arch: sm_90a
#include "hopper.cuh"

__device__ __forceinline__ void pass_words(int* out, int produced, int consumed) {
  __shared__ Mbarrier full, empty;
  __shared__ int word;
  if (threadIdx.x == 0) init(&full, 1), init(&empty, 1);
  __syncthreads();
  int phase = 0;
  if (threadIdx.x == 0) {
#pragma unroll 1
    for (int i = 0; i < produced; ++i) {
      wait(&empty, phase ^= 1);
      word = i;
      arrive(&full);
    }
  } else if (threadIdx.x == 32) {
#pragma unroll 1
    for (int i = 0; i < consumed; ++i, phase ^= 1) {
      wait(&full, phase);
      out[i] = word;
      arrive(&empty);
    }
  }
}

extern "C" __global__ void agree_for_either_sign(int* out, int tiles, int depth) {
  pass_words(out, tiles * max(depth, 0), depth > 0 ? tiles * depth : 0);
}

// flags: --assume 'depth % 16 == 0'
extern "C" __global__ void a_positive_multiple_stays_positive(int* out, int tiles, int depth) {
  pass_words(out, tiles * max(depth, 0), depth > 0 ? tiles * depth : 0);
}

// verdict: faulty|unproved
extern "C" __global__ void agree_only_for_a_positive_depth(int* out, int tiles, int depth) {
  pass_words(out, tiles * max(depth, 1), tiles * depth);  // <- error|note deadlock
}

// verdict: faulty|unproved
extern "C" __global__ void disagree_if_both_are_negative(int* out, int tiles, int depth) {
  pass_words(out, tiles * depth, depth > 0 ? tiles * depth : 0);  // <- error|note deadlock
}
