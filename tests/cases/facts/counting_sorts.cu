// Ranks that a counting sort gives, each beside a twin in which two items can get the same.
// block: 64
#include <cub/block/block_radix_sort.cuh>

namespace {

constexpr int kThreads = 64, kDigits = 32;

__device__ int exclusive_sum_in_warp(int count) {
  int sum = count;
#pragma unroll
  for (int step = 1; step < 32; step *= 2) {
    const int below = __shfl_up_sync(~0U, sum, step);
    if (threadIdx.x % 32 >= step) sum += below;
  }
  return sum - count;
}

__device__ void clear(int* counts) {
  if (threadIdx.x < kDigits) counts[threadIdx.x] = 0;
  __syncthreads();
}

__device__ void scan(int* counts) {
  __syncthreads();
  if (threadIdx.x < kDigits) counts[threadIdx.x] = exclusive_sum_in_warp(counts[threadIdx.x]);
  __syncthreads();
}

__device__ void write_out(const unsigned* sorted, unsigned* out) {
  __syncthreads();
  out[threadIdx.x] = sorted[threadIdx.x];
}

}  // namespace

extern "C" __global__ void block_radix_sort(unsigned char* data) {
  using Sort = cub::BlockRadixSort<unsigned char, kThreads, 8>;
  __shared__ Sort::TempStorage storage;
  unsigned char keys[8];
  for (int i = 0; i < 8; ++i) keys[i] = data[threadIdx.x * 8 + i];
  Sort(storage).SortDescending(keys);
  for (int i = 0; i < 8; ++i) data[threadIdx.x * 8 + i] = keys[i];
}

// A digit of a negative number of bits is the whole key.
// verdict: faulty|unproved
extern "C" __global__ void bits_given_at_run_time(int* data, int begin, int end) {
  using Sort = cub::BlockRadixSort<int, kThreads, 2, int>;
  __shared__ Sort::TempStorage storage;
#ifdef FIXED
  if (begin < 0 || begin >= end) return;
#endif
  int keys[2] = {data[threadIdx.x], data[kThreads + threadIdx.x]}, values[2] = {0, 1};
  Sort(storage).Sort(keys, values, begin, end);
  data[threadIdx.x] = keys[0] + values[1];
}

// verdict: faulty|unproved
extern "C" __global__ void start_plus_ticket(const unsigned* in, unsigned* out) {
  __shared__ int counts[kDigits];
  __shared__ unsigned sorted[2 * kThreads];
  const unsigned key = in[threadIdx.x];
  clear(counts);
  const int ticket = atomicAdd(&counts[key % kDigits], 1);
  scan(counts);
#ifdef FIXED
  sorted[counts[key % kDigits] + ticket] = key;
#else
  sorted[counts[key % 16] + ticket] = key;  // <- error|note race
#endif
  write_out(sorted, out);
}

// verdict: faulty|unproved
extern "C" __global__ void second_tally_of_more_items(const unsigned* in, unsigned* out) {
  __shared__ int counts[kDigits];
  __shared__ unsigned sorted[2 * kThreads];
  const unsigned key = in[threadIdx.x];
  clear(counts);
  if (key != 0) atomicAdd(&counts[key % kDigits], 1);
  scan(counts);
#ifdef FIXED
  if (key != 0)
#endif
    sorted[atomicAdd(&counts[key % kDigits], 1)] = key;  // <- error|note race
  write_out(sorted, out);
}

// An addition that follows in the program may still come first.
// verdict: faulty|unproved
extern "C" __global__ void later_addition_to_the_counts(const unsigned* in, unsigned* out) {
  __shared__ int counts[kDigits];
  __shared__ unsigned sorted[4 * kThreads];
  const unsigned key = in[threadIdx.x];
  clear(counts);
  atomicAdd(&counts[key % kDigits], 1);
  scan(counts);
  const int rank = atomicAdd(&counts[key % kDigits], 1);
#ifdef FIXED
  __syncthreads();
#endif
  atomicAdd(&counts[key % kDigits], 2);
  sorted[rank] = key;  // <- error|note race
  write_out(sorted, out);
}

// verdict: faulty|unproved
extern "C" __global__ void one_addition_for_the_peers(const unsigned* in, unsigned* out) {
  __shared__ int counts[kDigits];
  __shared__ unsigned sorted[2 * kThreads];
  const unsigned key = in[threadIdx.x], digit = key % kDigits, lane = threadIdx.x % 32;
  clear(counts);
  atomicAdd(&counts[digit], 1);
  scan(counts);
#ifdef FIXED
  const unsigned peers = cub::MatchAny<5>(digit);
#else
  const unsigned peers = cub::MatchAny<4>(digit);
#endif
  const int leader = 31 - __clz(peers);
  int first = 0;
  if (lane == leader) first = atomicAdd(&counts[digit], __popc(peers));
  sorted[__shfl_sync(~0U, first, leader) + __popc(peers & ((1U << lane) - 1))] = key;  // <- error|note race
  write_out(sorted, out);
}

// verdict: faulty|unproved
extern "C" __global__ void lowest_peer_leads(const unsigned* in, unsigned* out) {
  __shared__ int counts[kDigits];
  __shared__ unsigned sorted[2 * kThreads];
  const unsigned key = in[threadIdx.x], digit = key % kDigits, lane = threadIdx.x % 32;
  clear(counts);
  atomicAdd(&counts[digit], 1);
  scan(counts);
  const unsigned peers = __match_any_sync(~0U, digit);
  const int leader = __ffs(peers) - 1;
  int first = 0;
#ifdef FIXED
  if (lane == leader) first = atomicAdd(&counts[digit], __popc(peers));
#else
  if (lane == leader) first = atomicAdd(&counts[digit], __popc(peers & ((2U << lane) - 1)));
#endif
  sorted[__shfl_sync(~0U, first, leader) + __popc(peers & ((1U << lane) - 1))] = key;  // <- error|note race
  write_out(sorted, out);
}

// 8-bit counts overflow with 256 items.
// block: 256
// verdict: faulty|unproved
extern "C" __global__ void counts_that_wrap(const unsigned* in, unsigned* out) {
#ifdef FIXED
  __shared__ unsigned short counts[2][256];
#else
  __shared__ unsigned char counts[2][256];
#endif
  __shared__ unsigned sorted[1024];
  const unsigned t = threadIdx.x, a = in[t], b = in[256 + t];
  counts[0][t] = counts[1][t] = 0;
  const int first = counts[a % 2][t]++, second = counts[b % 2][t]++;
  __syncthreads();
  if (t < 32) {
    auto* own = &counts[0][0] + 16 * t;
    int sum = 0;
#pragma unroll
    for (int i = 0; i < 16; ++i) sum += own[i];
    sum = exclusive_sum_in_warp(sum);
#pragma unroll
    for (int i = 0; i < 16; ++i) {
      const int count = own[i];
      own[i] = sum;
      sum += count;
    }
  }
  __syncthreads();
  sorted[counts[a % 2][t] + first] = a;   // <- error|note race
  sorted[counts[b % 2][t] + second] = b;  // <- error|note race
  write_out(sorted, out);
}

// The report names the bound on the digit.
// verdict: faulty|unproved
// proved-if: bits <= 5 && bits >= 0
extern "C" __global__ void digit_of_unstated_width(const unsigned* in, unsigned* out, int bits) {
  __shared__ int counts[2][kDigits];
  int* own = counts[threadIdx.x / 32];
  own[threadIdx.x % 32] = 0;
  __syncwarp();
  atomicAdd(&own[in[threadIdx.x] & ((1U << bits) - 1)], 1);  // <- error|note race
  __syncwarp();
  out[threadIdx.x] = own[threadIdx.x % 32];
}

// With no argument to ask about, the reason still ends in a next step.
// verdict: unproved
// mentions: `syncprove rule race` has the remedies
extern "C" __global__ void read_at_an_unlikely_key(const unsigned* in, unsigned* out) {
  __shared__ unsigned table[kThreads];
  table[threadIdx.x] = 0;
  if (in[threadIdx.x] * in[threadIdx.x] == 0x12345679) out[threadIdx.x] = table[0];
}
