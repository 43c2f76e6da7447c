// Stores that are apart by a fact about data, each beside a twin in which the fact fails.
// block: 64
#include <cassert>

constexpr unsigned kAll = 0xffffffff;

__device__ unsigned lower_lanes() { return (1U << threadIdx.x % 32) - 1; }

// mentions: the counter that hands out slots
extern "C" __global__ void tickets_in_a_loop(const float* in, float* out, int n) {
  __shared__ float kept[256];
  __shared__ int places[256], count;
  if (threadIdx.x == 0) count = 0;
  __syncthreads();
  for (int i = threadIdx.x; i < n; i += 64) {
    if (in[i] <= 0.75F) continue;
    const int slot = atomicAdd(&count, 1);
    if (slot < 256) kept[slot] = in[i], places[slot] = i;
  }
  __syncthreads();
  if (threadIdx.x < count) out[threadIdx.x] = kept[threadIdx.x] + places[threadIdx.x];
}

extern "C" __global__ void tickets_and_counter_in_one_structure(const int* in, int* out, int rounds) {
  __shared__ struct {
    unsigned count;
    int kept[64];
  } list;
  for (int round = 0; round < rounds; ++round) {
    if (threadIdx.x == 0) list.count = 0;
    __syncthreads();
    const int key = in[round * 64 + threadIdx.x];
    if (key % 3 == 0) {
      const unsigned slot = atomicInc(&list.count, 0xffffffff);
      if (slot < 64) list.kept[slot] = key;
    }
    __syncthreads();
    if (threadIdx.x < list.count) out[round * 64 + threadIdx.x] = list.kept[threadIdx.x];
    __syncthreads();
  }
}

extern "C" __global__ void one_ticket_for_a_warp(const int* in, int* out) {
  __shared__ int kept[64], count;
  if (threadIdx.x == 0) count = 0;
  __syncthreads();
  const int key = in[threadIdx.x];
  const unsigned votes = __ballot_sync(kAll, key > 5);
  int first = 0;
  if (threadIdx.x % 32 == 0) first = atomicAdd(&count, __popc(votes));
  first = __shfl_sync(kAll, first, 0);
  if (key > 5) kept[first + __popc(votes & lower_lanes())] = key;
  __syncthreads();
  if (threadIdx.x < count) out[threadIdx.x] = kept[threadIdx.x];
}

extern "C" __global__ void tickets_for_runs(const int* in, int* out) {
  __shared__ int kept[512], count;
  if (threadIdx.x == 0) count = 0;
  __syncthreads();
  const int length = in[threadIdx.x] & 7, first = atomicAdd(&count, length);
#pragma unroll 1
  for (int i = 0; i < length; ++i) kept[first + i] = threadIdx.x;
  __syncthreads();
  if (threadIdx.x < count) out[threadIdx.x] = kept[threadIdx.x];
}

// verdict: unproved
extern "C" __global__ void two_slots_for_one_ticket(const int* in, int* out) {
  __shared__ int kept[256], count;
  if (threadIdx.x == 0) count = 0;
  __syncthreads();
  const int slot = atomicAdd(&count, 1);
  kept[slot] = in[threadIdx.x];  // <- note race
  kept[slot + 1] = threadIdx.x;
  __syncthreads();
  out[threadIdx.x] = kept[threadIdx.x];
}

// verdict: unproved
extern "C" __global__ void tickets_given_back(const int* in, int* out) {
  __shared__ int kept[64], count, sink[64];
  if (threadIdx.x == 0) count = 0;
  __syncthreads();
  kept[atomicAdd(&count, 1)] = in[threadIdx.x];  // <- note race
  sink[threadIdx.x] = atomicSub(&count, 1);
  __syncthreads();
  out[threadIdx.x] = kept[0] + sink[63 - threadIdx.x];
}

// verdict: unproved
extern "C" __global__ void tickets_from_before_a_reset(const int* in, int* out) {
  __shared__ int kept[64], count;
  if (threadIdx.x == 0) count = 0;
  __syncthreads();
  const int first = atomicAdd(&count, 1);
  __syncthreads();
  if (threadIdx.x == 0) count = 0;
  __syncthreads();
  const int second = atomicAdd(&count, 1);
  if (threadIdx.x < 32) kept[first] = in[threadIdx.x];  // <- note race
  if (threadIdx.x >= 32) kept[second] = threadIdx.x;
  __syncthreads();
  out[threadIdx.x] = kept[0];
}

// verdict: unproved
extern "C" __global__ void a_counter_for_each_warp_and_one_list(const int* in, int* out) {
  __shared__ int kept[64], counts[2];
  if (threadIdx.x < 2) counts[threadIdx.x] = 0;
  __syncthreads();
  kept[atomicAdd(&counts[threadIdx.x / 32], 1)] = in[threadIdx.x];  // <- note race
  __syncthreads();
  out[threadIdx.x] = kept[threadIdx.x % 32];
}

extern "C" __global__ void at_most_one_match_by_assertion(const int* in, int* out, int wanted) {
  __shared__ int found[2];
  if (threadIdx.x < 2) found[threadIdx.x] = -1;
  __syncthreads();
  const bool matches = in[threadIdx.x] == wanted;
  const int count = __reduce_add_sync(kAll, matches);
  assert(count <= 1);
  if (matches) found[threadIdx.x / 32] = threadIdx.x;
  __syncthreads();
  out[threadIdx.x] = found[0] + found[1];
}

// verdict: faulty|unproved
extern "C" __global__ void one_match_in_each_warp_but_one_word(const int* in, int* out, int wanted) {
  __shared__ int found;
  if (threadIdx.x == 0) found = -1;
  __syncthreads();
  const bool matches = in[threadIdx.x] == wanted;
  if (__popc(__ballot_sync(kAll, matches)) <= 1 && matches) found = threadIdx.x;  // <- warning race
  __syncthreads();
  out[threadIdx.x] = found;
}

extern "C" __global__ void first_lane_of_each_key(const int* in, int* out) {
  __shared__ int counts[2][16];
  counts[threadIdx.x / 32][threadIdx.x % 16] = 0;  // <- note same-value-write
  __syncthreads();
  const int key = in[threadIdx.x] & 15;
  const unsigned peers = __match_any_sync(kAll, key);
  if (threadIdx.x % 32 == __ffs(peers) - 1) counts[threadIdx.x / 32][key] += __popc(peers);
  __syncthreads();
  out[threadIdx.x] = counts[0][threadIdx.x % 16] + counts[1][threadIdx.x % 16];
}

// verdict: unproved
extern "C" __global__ void first_lane_of_a_finer_key(const int* in, int* out) {
  __shared__ int counts[2][16];
  counts[threadIdx.x / 32][threadIdx.x % 16] = 0;
  __syncthreads();
  const int key = in[threadIdx.x] & 31;
  const unsigned peers = __match_any_sync(kAll, key);
  if ((peers & lower_lanes()) == 0) counts[threadIdx.x / 32][key & 15] += __popc(peers);  // <- note race
  __syncthreads();
  out[threadIdx.x] = counts[0][threadIdx.x % 16] + counts[1][threadIdx.x % 16];
}

extern "C" __global__ void list_that_grows_in_a_loop(const float* in, float* out, int n) {
  extern __shared__ float list[];
  int count = 0;
  if (threadIdx.x < 32) {
    for (int i = 0; i < n; ++i) {
      const float x = in[i * 32 + threadIdx.x];
      const unsigned votes = __ballot_sync(kAll, x > 1);
      if (x > 1) list[count + __popc(votes & lower_lanes())] = x;
      count += __popc(votes);
    }
  }
  __syncthreads();
  if (threadIdx.x < count) out[threadIdx.x] = list[threadIdx.x];
}

// verdict: faulty
extern "C" __global__ void list_that_grows_too_slowly(const float* in, float* out, int n) {
  extern __shared__ float list[];
  int count = 0;
  if (threadIdx.x < 32) {
#pragma unroll 1
    for (int i = 0; i < n; ++i) {
      const float x = in[i * 32 + threadIdx.x];
      const unsigned votes = __ballot_sync(kAll, x > 1);
      if (x > 1) list[count + __popc(votes & lower_lanes())] = x;  // <- error race
      count += __popc(votes & 0x7fffffff);
    }
  }
  __syncthreads();
  if (threadIdx.x < count) out[threadIdx.x] = list[threadIdx.x];
}

extern "C" __global__ void descending_ranks_of_unsigned_keys(unsigned* keys) {
  __shared__ unsigned given[64], sorted[64];
  const int t = threadIdx.x;
  given[t] = keys[t];
  __syncthreads();
  int rank = 0;
  for (int j = 0; j < 64; ++j) rank += given[j] > given[t] || (given[j] == given[t] && j > t);
  sorted[rank] = given[t];
  __syncthreads();
  keys[t] = sorted[t];
}

// verdict: unproved
extern "C" __global__ void ranks_that_leave_out_a_key(int* keys) {
  __shared__ int given[64], sorted[64];
  const int t = threadIdx.x, key = given[t] = keys[t];
  __syncthreads();
  int rank = 0;
  for (int j = 0; j < 62; ++j) rank += given[j] < key || (given[j] == key && j < t);
  sorted[rank] = t;  // <- note race
  __syncthreads();
  keys[t] = sorted[t];
}

extern "C" __global__ void ring_of_each_thread(const int* in, int* out, int n) {
  __shared__ int rings[64][5];
  int at = 0;
  for (int i = 0; i < 5; ++i) rings[threadIdx.x][i] = 0;
#pragma unroll 1
  for (int i = 0; i < n; ++i) {
    const int x = in[i * 64 + threadIdx.x];
    rings[threadIdx.x][at] += x;
    if (x > 0 && ++at == 5) at = 0;
  }
  out[threadIdx.x] = rings[threadIdx.x][at];
}

// verdict: faulty|unproved
extern "C" __global__ void ring_one_longer_than_its_row(const int* in, int* out, int n) {
  __shared__ int rings[65 * 5];
  int at = 0;
#pragma unroll 1
  for (int i = 0; i < n; ++i) {
    const int x = in[i * 64 + threadIdx.x];
    rings[threadIdx.x * 5 + at] = x;  // <- note|error race
    if (x > 0 && ++at == 6) at = 0;
  }
  __syncthreads();
  out[threadIdx.x] = rings[threadIdx.x * 5];
}

extern "C" __global__ void insertion_into_a_row_of_its_own(const int* in, int* out, int n) {
  __shared__ int best[64][8];
  int* row = best[threadIdx.x];
  for (int i = 0; i < 8; ++i) row[i] = 0;
  for (int i = 0; i < n; ++i) {
    const int x = in[i * 64 + threadIdx.x];
    int at = 7;
    if (x <= row[at]) continue;
#pragma unroll 1
    for (; at > 0 && row[at - 1] < x; --at) row[at] = row[at - 1];
    row[at] = x;
  }
  out[threadIdx.x] = row[0];
}

// flags: --allow distinct-indices
// mentions: no two threads store at the same loaded index
extern "C" __global__ void permutation_that_the_user_vouches_for(const int* order, int* out) {
  __shared__ int inverse[64];
  inverse[order[threadIdx.x]] = threadIdx.x;
  __syncthreads();
  out[threadIdx.x] = inverse[threadIdx.x];
}

// A probe that wraps by a comparison stays in its thread's own bucket.
// verdict: faulty
extern "C" __global__ void probes_its_own_bucket(const unsigned* __restrict__ keys, unsigned* __restrict__ out, int n) {
  constexpr int kWays = 10;
  __shared__ unsigned buckets[65 * kWays];
  unsigned* const own = buckets + threadIdx.x * kWays;
#ifdef FIXED
  constexpr int kEnd = kWays;
#else
  constexpr int kEnd = kWays + 1;
#endif
  for (int way = 0; way < kWays; ++way) own[way] = 0;
  for (int i = 0; i < n; ++i) {
    const unsigned key = keys[i * 64 + threadIdx.x];
    int way = key % kWays;
    while (own[way] > key) way = way + 1 == kEnd ? 0 : way + 1;  // <- error race
    own[way] = key;                                              // <- error race
  }
  out[blockIdx.x * 64 + threadIdx.x] = own[0];
}

// block: 32
extern "C" __global__ void lone_warp_traps_on_two_matches(const int* in, int* out, int wanted) {
  __shared__ int found;
  if (threadIdx.x == 0) found = -1;
  __syncwarp();
  const bool matches = in[threadIdx.x] == wanted;
  if (__popc(__ballot_sync(kAll, matches)) > 1) __trap();
  if (matches) found = threadIdx.x;
  __syncwarp();
  out[threadIdx.x] = found;
}
