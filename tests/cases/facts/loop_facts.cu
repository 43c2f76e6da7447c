// Pipelines and searches as attention and grouped products write them, each beside a twin in which its fact fails.
// block: 128
#include <cuda_pipeline.h>

constexpr unsigned kAll = 0xffffffff;

/// Tiles go downwards from a run-time number, and a pointer flips between two buffers by that number's parity.
template <bool FillsOther>
__device__ __forceinline__ void flip(const float* in, float* out, int rows, int first) {
  __shared__ float buffers[2][128];
  int tile = (rows + 63) / 64 - 1;
  if (tile < max(first, 0)) return;
  float *read = buffers[0] + 127 - threadIdx.x, *written = buffers[0] + threadIdx.x, sum = 0;
  if (tile % 2 == 1) read += 128, written += 128;
  *written = in[threadIdx.x];
#pragma unroll 1
  for (; tile >= max(first, 0); --tile) {
    __syncthreads();
    const int step = tile % 2 == 0 ? 128 : -128;
    sum += *read;
    written[FillsOther ? step : 0] = in[tile * 128 + threadIdx.x];
    read += step, written += step;
  }
  out[threadIdx.x] = sum;
}

extern "C" __global__ void pointer_flips(const float* in, float* out, int rows, int first) {
  flip<true>(in, out, rows, first);
}

// verdict: faulty
extern "C" __global__ void pointer_flips_too_late(const float* in, float* out, int rows, int first) {
  flip<false>(in, out, rows, first);  // <- error race
}

/// Each warp has a ring of its own, and takes every fourth unit, so the warps leave the loop at different turns.
template <int InFlight>
__device__ __forceinline__ void by_warps(const float4* in, float* out, int units) {
  __shared__ float4 rings[4][2][32];
  const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  if (warp < units) __pipeline_memcpy_async(&rings[warp][0][lane], &in[warp * 32 + lane], 16);
  __pipeline_commit();
  float sum = 0;
#pragma unroll 1
  for (int unit = warp, turn = 0; unit < units; unit += 4, ++turn) {
    if (unit + 4 < units) __pipeline_memcpy_async(&rings[warp][(turn + 1) % 2][lane], &in[(unit + 4) * 32 + lane], 16);
    __pipeline_commit();
    __pipeline_wait_prior(InFlight);
    __syncwarp();
    sum += rings[warp][turn % 2][31 - lane].x;
    __syncwarp();
  }
  __pipeline_wait_prior(0);
  out[threadIdx.x] = sum;
}

extern "C" __global__ void warps_leave_at_different_turns(const float4* in, float* out, int units) {
  by_warps<1>(in, out, units);
}

// verdict: faulty
extern "C" __global__ void warps_wait_too_little(const float4* in, float* out, int units) {
  by_warps<2>(in, out, units);  // <- error async-hazard
}

/// Every warp finds the group of the block's tile, by a prefix sum of the groups' sizes.
template <int Width>
__device__ __forceinline__ void search(const int* __restrict__ sizes, float* __restrict__ out, int tile) {
  __shared__ float words[128];
  int first = 0, end = 0;
#pragma unroll 1
  for (int group = 0; __shfl_sync(kAll, end, 31) <= tile; group += 32) {
    const int before = __shfl_sync(kAll, end, 31);
    end = sizes[group + threadIdx.x % Width];
    for (int distance = 1; distance < 32; distance *= 2) {
      const int other = __shfl_up_sync(kAll, end, distance);
      if (threadIdx.x % 32 >= distance) end += other;
    }
    end += before;
    first = group + __popc(__ballot_sync(kAll, end <= tile));
  }
#pragma unroll 1
  for (int step = 0; step < first; ++step) {
    words[threadIdx.x] = step;
    __syncthreads();
    out[step * 128 + threadIdx.x] = words[127 - threadIdx.x];
    __syncthreads();
  }
}

extern "C" __global__ void each_warp_searches_alike(const int* __restrict__ sizes, float* __restrict__ out, int tile) {
  search<32>(sizes, out, tile);
}

// verdict: faulty|unproved
extern "C" __global__ void warps_search_other_words(const int* __restrict__ sizes, float* __restrict__ out, int tile) {
  search<64>(sizes, out, tile);  // <- error|warning divergent-barrier|exit-before-barrier|race
}

/// Each row lands as far into its 16-byte cover as it lies in global memory.
template <int Pitch>
__device__ __forceinline__ void covered_rows(const char* in, char* out, int stride) {
  __shared__ char rows[128 * Pitch + 16];
  const unsigned shift = reinterpret_cast<size_t>(in + threadIdx.x * stride) % 16 + threadIdx.x % 4 * 4;
  volatile char* own = rows + threadIdx.x * Pitch + (shift - (shift & ~15U));
  *own = in[threadIdx.x];
  out[threadIdx.x] = *own;
}

extern "C" __global__ void shift_within_a_cover(const char* in, char* out, int stride) {
  covered_rows<16>(in, out, stride);
}

// verdict: faulty|unproved
extern "C" __global__ void shift_past_a_cover(const char* in, char* out, int stride) {
  covered_rows<15>(in, out, stride);  // <- error|warning race
}

/// Each lane of one warp sums its share of the counts, and writes their offsets behind them. nvcc unrolls both loops,
/// and the first one's last turns start where its unrolled part has ended.
template <int Excess>
__device__ __forceinline__ void offsets_by_shares(const int* in, int* out, int n) {
  extern __shared__ int counts[];
  if (n < 1) return;
  for (int i = threadIdx.x; i < n; i += 128) counts[i] = in[i];
  __syncthreads();
  if (threadIdx.x < 32) {
    const int share = (n + 31) / 32, begin = min(int(threadIdx.x) * share, n), end = min(begin + share + Excess, n);
    int sum = 0;
    for (int i = begin; i < end; ++i) sum += counts[i];
    for (int i = begin; i < end; ++i) counts[n + i] = sum -= counts[i];
  }
  __syncthreads();
  if (threadIdx.x < n) out[threadIdx.x] = counts[n + threadIdx.x];
}

extern "C" __global__ void shares_of_a_row(const int* in, int* out, int n) { offsets_by_shares<0>(in, out, n); }

// verdict: faulty
extern "C" __global__ void shares_that_overlap(const int* in, int* out, int n) {
  offsets_by_shares<1>(in, out, n);  // <- error race
}

/// The last turns read one word too many, which is the first that another lane writes.
// verdict: faulty
extern "C" __global__ void last_turns_reach_too_far(int* out, int n) {
  extern __shared__ int words[];
  if (n < 1 || threadIdx.x >= 32) return;
  const int begin = min(int(threadIdx.x) * 7, n), end = min(begin + n / 8, n + 1);
  int sum = 0;
#pragma unroll 4
  for (int i = begin; i < end; ++i) sum += words[i];  // <- error race
  words[n + threadIdx.x] = sum;                       // <- error race
  out[threadIdx.x] = sum;
}
