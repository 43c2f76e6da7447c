// Warp-level operations that the lanes do not reach together.
// block: 64
// verdict: faulty|unproved

extern "C" __global__ void stale_active_mask(int* out) {
  const unsigned mask = __activemask();
  if (threadIdx.x & 1) __syncwarp(mask);  // <- error|note divergent-barrier
  __syncthreads();
  out[threadIdx.x] = 1;
}

// Shuffles pair up by count, so the upper lanes' second one meets the lower lanes' first.
extern "C" __global__ void shuffles_out_of_step(int* out) {
  __shared__ int s[128];
  const int lane = threadIdx.x % 32;
  int other = 0;
  if (lane < 16) other = __shfl_sync(~0u, 0, 0);
  const int shift = __shfl_sync(~0u, 16, 0);
  if (lane >= 16) other = __shfl_sync(~0u, 0, 0);
  s[threadIdx.x + 16 - shift] = threadIdx.x;  // <- error|note race
  __syncthreads();
  out[threadIdx.x] = s[threadIdx.x] + other;
}

// verdict: faulty
extern "C" __global__ void store_then_exit(int* out) {
  __shared__ int s[64];
  s[threadIdx.x] = threadIdx.x;  // <- error race
#ifndef FIXED
  if (threadIdx.x >= 32) return;
#endif
  __syncthreads();
  out[threadIdx.x] = s[63 - threadIdx.x];
}

// verdict: faulty
extern "C" __global__ void warp_skips_a_barrier(int* out) {
  if (threadIdx.x < 32) {
    out[threadIdx.x] = 1;
    __syncthreads();  // <- error divergent-barrier
  }
  out[64 + threadIdx.x] = 2;
  __syncthreads();
}

// verdict: faulty
extern "C" __global__ void different_barrier_numbers() {
  if (threadIdx.x < 32) {
    asm volatile("bar.sync 1;");  // <- error deadlock
  } else {
    asm volatile("bar.sync 2;");
  }
}

// Each half of the warp pairs its one useful shuffle with an unused one of the other half, and so receives 0.
extern "C" __global__ void unused_shuffles_shift_the_pairs(const int* in, int* out) {
  __shared__ int s[64];
  const int t = threadIdx.x;
  if (t % 32 >= 16) __shfl_xor_sync(0xffffffff, 0, 16);
  const int slot = __shfl_xor_sync(0xffffffff, t, 16);
  if (t % 32 < 16) __shfl_xor_sync(0xffffffff, 0, 16);
  s[slot] = in[t];  // <- error|note race
  __syncthreads();
  out[t] = s[t];
}
