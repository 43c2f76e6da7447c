// Shuffles, votes and reductions wait for the lanes in their masks.
// block: 64

// verdict: faulty
extern "C" __global__ void shuffle_beside_a_barrier(int* data) {
  int value = data[threadIdx.x];
#ifdef FIXED
  if (threadIdx.x % 32 < 16) value += __shfl_xor_sync(0xffff, value, 1);
#else
  if (threadIdx.x % 32 < 16) value += __shfl_xor_sync(~0U, value, 1);  // <- error warp-mask|deadlock
#endif
  __syncthreads();
  data[threadIdx.x] = value;
}

// verdict: faulty
extern "C" __global__ void lane_outside_its_mask(int* data) {
  data[threadIdx.x] = __ballot_sync(0xffff, data[threadIdx.x] > 0);  // <- error warp-mask
}

extern "C" __global__ void mask_from_a_ballot(int* data, int n) {
  const unsigned mask = __ballot_sync(~0U, threadIdx.x < n);
  if (threadIdx.x < n) data[threadIdx.x] = __reduce_add_sync(mask, data[threadIdx.x]);
  __syncthreads();
}

extern "C" __global__ void lanes_that_have_left(int* data, int n) {
  if (threadIdx.x >= n) return;
  data[threadIdx.x] = __any_sync(~0U, data[threadIdx.x]);
}

template <class Index>
__device__ void sum_in_groups(const int* __restrict__ lengths, int* __restrict__ out, Index group) {
  const unsigned mask = 0xffU << (threadIdx.x & 24);
  int sum = 0;
#pragma unroll 1
  for (int i = 0; i < lengths[group]; ++i) sum += __shfl_xor_sync(mask, sum + i, 1);
  __syncthreads();
  out[blockIdx.x * 64 + threadIdx.x] = sum;
}

extern "C" __global__ void groups_with_loops_of_their_own(const int* __restrict__ lengths, int* __restrict__ out) {
  sum_in_groups(lengths, out, (blockIdx.x * 64 + threadIdx.x) / 8);
}

// mentions: does not overflow
extern "C" __global__ void groups_by_a_signed_quotient(const int* __restrict__ lengths, int* __restrict__ out) {
  sum_in_groups(lengths, out, static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x) / 8);
}

// verdict: faulty|unproved
extern "C" __global__ void groups_that_straddle_two_lists(const int* __restrict__ lengths, int* __restrict__ out) {
  sum_in_groups(lengths, out, (blockIdx.x * 60 + threadIdx.x) / 8);  // <- error|note warp-mask|deadlock
}

// The first lane waits in the shuffle for the others, which wait for it in the barrier.
// verdict: faulty|unproved
extern "C" __global__ void shuffle_past_a_warp_barrier(int* data) {
  const int value = data[threadIdx.x];
#ifdef FIXED
  if (threadIdx.x % 32 != 0) __syncwarp(~1U);
#else
  if (threadIdx.x % 32 != 0) __syncwarp();                             // <- error|note deadlock|divergent-barrier
#endif
  data[threadIdx.x] = __shfl_sync(~0U, value, 0);
}

// verdict: faulty|unproved
extern "C" __global__ void shuffle_past_a_block_barrier(int* data) {
  const int value = data[threadIdx.x];
  if (threadIdx.x % 32 != 0) __syncthreads();  // <- error|warning|note deadlock|divergent-barrier
  __shfl_sync(~0U, value, 0);
}
