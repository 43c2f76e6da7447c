// Stores at indices from a prefix sum, each beside a near twin whose stores can collide.
// block: 128

constexpr unsigned kAll = 0xffffffff;

__device__ int warp_inclusive_sum(int x, int last_step = 16) {
#pragma unroll
  for (int step = 1; step <= last_step; step *= 2) {
    const int below = __shfl_up_sync(kAll, x, step);
    if (threadIdx.x % 32 >= step) x += below;
  }
  return x;
}

__device__ int sum_of_earlier_warps(const int* totals) {
  int sum = 0;
#pragma unroll
  for (int warp = 0; warp < 3; ++warp) sum += warp < threadIdx.x / 32 ? totals[warp] : 0;
  return sum;
}

// verdict: unproved
extern "C" __global__ void sum_lacks_a_step(const int* in, int* out) {
  __shared__ int totals[4], kept[128];
  const int t = threadIdx.x, x = in[t], keep = x > 0;
#ifdef FIXED
  const int inclusive = warp_inclusive_sum(keep);
#else
  const int inclusive = warp_inclusive_sum(keep, 8);
#endif
  if (t % 32 == 31) totals[t / 32] = inclusive;
  __syncthreads();
  if (keep) kept[sum_of_earlier_warps(totals) + inclusive - keep] = x;
  __syncthreads();
  out[t] = kept[t];
}

// verdict: faulty
extern "C" __global__ void stores_more_than_it_counts(const int* in, int* out) {
  __shared__ int totals[4], kept[128];
  const int t = threadIdx.x, x = in[t];
  const unsigned votes = __ballot_sync(kAll, x > 7);
  if (t % 32 == 0) totals[t / 32] = __popc(votes);
  __syncthreads();
  const int slot = sum_of_earlier_warps(totals) + __popc(votes & ((1U << t % 32) - 1));
#ifdef FIXED
  if (x > 7) kept[slot] = x;
#else
  if (x >= 7) kept[slot] = x;  // <- error race
#endif
  __syncthreads();
  out[t] = kept[t];
}

// verdict: unproved
extern "C" __global__ void total_may_be_replaced(const int* in, int* out, int reset) {
  __shared__ int totals[4], kept[128];
  const int t = threadIdx.x, x = in[t], keep = x > 0, inclusive = warp_inclusive_sum(keep);
  if (t % 32 == 31) totals[t / 32] = inclusive;
  __syncthreads();
#ifndef FIXED
  if (t == 0 && reset < 4) totals[reset] = 0;
#endif
  __syncthreads();
  if (keep) kept[sum_of_earlier_warps(totals) + inclusive - 1] = x;
  __syncthreads();
  out[t] = kept[t];
}

// verdict: unproved
extern "C" __global__ void parts_overlap_by_one(const int* in, int* out) {
  __shared__ int sums[128], sorted[128];
  const int t = threadIdx.x, x = in[t], odd = x & 1;
  sums[t] = odd;
  for (int step = 1; step < 128; step *= 2) {
    __syncthreads();
    const int below = t >= step ? sums[t - step] : 0;
    __syncthreads();
    sums[t] += below;
  }
  __syncthreads();
  const int odd_before = sums[t] - odd;
#ifdef FIXED
  const int evens = 128 - sums[127];
#else
  const int evens = 127 - sums[127];
#endif
  sorted[odd ? evens + odd_before : t - odd_before] = x;
  __syncthreads();
  out[t] = sorted[t];
}

// Each round is a sound compaction, but one lane can begin the next while another is still storing.
// verdict: unproved
extern "C" __global__ void rounds_run_together(const int* in, int* out, int rounds) {
  __shared__ int kept[32];
#pragma unroll 1
  for (int round = 0; round < rounds; ++round) {
    if (threadIdx.x < 32) {
      const int x = in[round * 32 + threadIdx.x], inclusive = warp_inclusive_sum(x > 0);
      if (x > 0) kept[inclusive - 1] = x;
    }
#ifdef FIXED
    __syncthreads();
#endif
  }
  __syncthreads();
  out[threadIdx.x] = kept[threadIdx.x % 32];
}

// verdict: unproved
extern "C" __global__ void records_wider_than_their_stride(const int* in, int* out) {
  __shared__ volatile int kept[4][96];
  const int x = in[threadIdx.x], before = warp_inclusive_sum(x > 0) - (x > 0);
#ifdef FIXED
  constexpr int kStride = 3;
#else
  constexpr int kStride = 2;
#endif
  for (int field = 0; x > 0 && field < 3; ++field) kept[threadIdx.x / 32][before * kStride + field] = x + field;
  __syncthreads();
  out[threadIdx.x] = kept[0][threadIdx.x % 96];
}
