// An mbarrier is tested early, and awaited only if that test failed.
// block: 64
// arch: sm_90a
#include "hopper.cuh"

// verdict: faulty
extern "C" __global__ void tests_this_slot_for_the_next(const int* in, int* out, unsigned tiles) {
  __shared__ int slots[2][32];
  __shared__ Mbarrier full[2], empty[2];
  if (threadIdx.x < 2) init(&full[threadIdx.x], 32), init(&empty[threadIdx.x], 32);
  __syncthreads();
  const int lane = threadIdx.x % 32;
  if (threadIdx.x < 32) {
#pragma unroll 1
    for (unsigned k = 0; k < tiles; ++k) {
      wait(&empty[k % 2], k / 2 % 2 ^ 1);  // <- error deadlock
      slots[k % 2][lane] = in[k * 32 + lane];
      arrive(&full[k % 2]);
    }
    return;
  }
  int sum = 0;
  bool is_ready = false;
#pragma unroll 1
  for (unsigned k = 0; k < tiles; ++k) {
    if (!is_ready) wait(&full[k % 2], k / 2 % 2);
#ifdef FIXED
    const unsigned next = k + 1;
#else
    const unsigned next = k;
#endif
    is_ready = has_passed(&full[next % 2], next / 2 % 2);
    sum += slots[k % 2][31 - lane];
    arrive(&empty[k % 2]);
  }
  out[lane] = sum;
}

// Until the first phase ends, a test of the second succeeds.
// verdict: faulty|unproved
extern "C" __global__ void tests_a_phase_too_early(int* out) {
  __shared__ int value;
  __shared__ Mbarrier full, seen;
  if (threadIdx.x == 0) init(&full, 1), init(&seen, 32);
  __syncthreads();
  if (threadIdx.x == 0) {
    arrive(&full);
    wait(&seen, 0);
    value = out[0];
    arrive(&full);
  }
  if (threadIdx.x < 32) return;
#ifdef FIXED
  wait(&full, 0);
#endif
  const bool is_ready = has_passed(&full, 1);  // <- error|note async-hazard|deadlock
  wait(&full, 0);
  arrive(&seen);
  if (!is_ready) wait(&full, 1);
  out[threadIdx.x] = value;
}

// verdict: faulty
extern "C" __global__ void tests_before_the_init(int* out) {
  __shared__ Mbarrier full;
  if (threadIdx.x == 0) init(&full, 64);  // <- error mbarrier-misuse
#ifdef FIXED
  __syncthreads();
#endif
  const bool is_ready = has_passed(&full, 0);  // <- error mbarrier-misuse
  __syncthreads();
  arrive(&full);
  if (!is_ready) wait(&full, 0);
  out[threadIdx.x] = 1;
}

// verdict: unproved
// mentions: no test has seen its phase end
extern "C" __global__ void relaxed_test_for_an_acquiring_wait(int* out) {
  __shared__ int value;
  __shared__ Mbarrier full;
  if (threadIdx.x == 0) init(&full, 1);
  __syncthreads();
  if (threadIdx.x == 0) value = out[0], arrive(&full);
  if (threadIdx.x < 32) return;
  int is_ready = 0;
  asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.relaxed.cta.shared.b64 p, [%1], 0; selp.b32 %0, 1, 0, p; }"
               : "=r"(is_ready)
               : "r"(shared_address(&full))
               : "memory");
  if (is_ready == 0) wait(&full, 0);
  out[threadIdx.x] = value;
}
