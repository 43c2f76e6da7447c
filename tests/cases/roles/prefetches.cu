// One thread of a block in lockstep fetches ahead, in loops that nvcc is free to unroll.
// block: 64
// arch: sm_90a
#include "hopper.cuh"

template <int kStages>
struct Buffers {
  int slots[kStages][64];
  Mbarrier full[kStages];

  __device__ void start() {
    if (threadIdx.x < kStages) init(&full[threadIdx.x], 1);
    __syncthreads();
  }

  __device__ void fetch(int step, const int* in) {
    const int stage = step % kStages;
    arrive_expecting(&full[stage], sizeof slots[0]);
    bulk_load(shared_address(slots[stage]), in + 64 * step, sizeof slots[0], &full[stage]);
  }

  __device__ int take(int step) {
    wait(&full[step % kStages], step / kStages & 1);
    const int value = slots[step % kStages][threadIdx.x];
    proxy_fence();
    __syncthreads();
    return value;
  }
};

// verdict: unproved
// mentions: copy-in-flight-at-exit
extern "C" __global__ void double_buffer(const int* in, int* out, int steps) {
  __shared__ __align__(128) Buffers<2> buffers;
  buffers.start();
  if (threadIdx.x == 0 && steps > 0) buffers.fetch(0, in);
  int sum = 0;
  for (int step = 0; step < steps; ++step) {
#ifdef FIXED
    if (threadIdx.x == 0 && step + 1 < steps) buffers.fetch(step + 1, in);
#else
    if (threadIdx.x == 0 && (step + 1 < steps || steps == 100003)) buffers.fetch(step + 1, in);
#endif
    sum += buffers.take(step);
  }
  out[threadIdx.x] = sum;
}

extern "C" __global__ void refills_the_slot_just_used(const int* in, int* out, int steps) {
  __shared__ __align__(128) Buffers<3> buffers;
  buffers.start();
  for (int step = 0; threadIdx.x == 0 && step < 3 && step < steps; ++step) buffers.fetch(step, in);
  int sum = 0;
  for (int step = 0; step < steps; ++step) {
    sum += buffers.take(step);
    if (threadIdx.x == 0 && step + 3 < steps) buffers.fetch(step + 3, in);
  }
  out[threadIdx.x] = sum;
}

extern "C" __global__ void only_the_fetcher_counts(const int* in, int* out, int steps) {
  __shared__ __align__(128) Buffers<3> buffers;
  buffers.start();
  int fetched = 0, sum = 0;
  while (threadIdx.x == 0 && fetched < 3 && fetched < steps) buffers.fetch(fetched++, in);
  for (int step = 0; step < steps; ++step) {
    sum += buffers.take(step);
    if (threadIdx.x == 0 && fetched < steps) buffers.fetch(fetched++, in);
  }
  out[threadIdx.x] = sum;
}
