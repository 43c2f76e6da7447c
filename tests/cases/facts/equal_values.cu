// Threads that hold equal values by way of shuffles, votes and loads, each beside a twin in which they do not.
// block: 128
#include <cuda_fp16.h>

constexpr unsigned kAll = 0xffffffff;

// `warpSize` is no constant to nvcc, so this stays a loop.
template <class T>
__device__ T sum_of_warp(T value, int first = warpSize / 2) {
  for (int step = first; step > 0; step /= 2) value += __shfl_xor_sync(kAll, value, step);
  return value;
}

extern "C" __global__ void rolled_butterfly(const float* in, float* out) {
  __shared__ float sums[4];
  sums[threadIdx.x / 32] = sum_of_warp(in[threadIdx.x]);  // <- note same-value-write
  __syncthreads();
  out[threadIdx.x] = sums[threadIdx.x % 4];
}

extern "C" __global__ void butterfly_of_doubles(const double* in, double* out) {
  __shared__ double sums[4];
  sums[threadIdx.x / 32] = sum_of_warp(in[threadIdx.x]);  // <- note same-value-write
  __syncthreads();
  out[threadIdx.x] = sums[threadIdx.x % 4];
}

extern "C" __global__ void butterfly_of_long_integers(const long long* in, long long* out) {
  __shared__ long long sums[4];
  sums[threadIdx.x / 32] = sum_of_warp(in[threadIdx.x]);  // <- note same-value-write
  __syncthreads();
  out[threadIdx.x] = sums[threadIdx.x % 4];
}

extern "C" __global__ void butterfly_of_halves(const half2* in, half2* out) {
  __shared__ half2 sums[4];
  sums[threadIdx.x / 32] = sum_of_warp(in[threadIdx.x]);  // <- note same-value-write
  __syncthreads();
  out[threadIdx.x] = sums[threadIdx.x % 4];
}

// verdict: faulty
extern "C" __global__ void butterfly_one_step_short(const float* in, float* out) {
  __shared__ float sums[4];
  sums[threadIdx.x / 32] = sum_of_warp(in[threadIdx.x], warpSize / 4);  // <- error race
  __syncthreads();
  out[threadIdx.x] = sums[threadIdx.x % 4];
}

// ptxas may fuse the square with the first sum, in which each lane then rounds only the other's.
// verdict: faulty|unproved
extern "C" __global__ void butterfly_of_unrounded_squares(const float* in, float* out) {
  __shared__ float sums[4];
  const float x = in[threadIdx.x];
  sums[threadIdx.x / 32] = sum_of_warp(x * x);  // <- note|warning|error race|same-value-write
  __syncthreads();
  out[threadIdx.x] = sums[threadIdx.x % 4];
}

// Four words repeat along the warp, so two steps are enough.
extern "C" __global__ void short_butterfly_of_repeated_words(const float* in, float* out) {
  __shared__ float parts[128], total;
  parts[threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  total = sum_of_warp(parts[threadIdx.x % 4], 2);  // <- note same-value-write
  __syncthreads();
  out[threadIdx.x] = total;
}

extern "C" __global__ void loop_until_a_running_total(const float* __restrict__ in, float* __restrict__ out, int n) {
  __shared__ float parts[4];
  const int lane = threadIdx.x % 32;
  float total = 0;
  for (int i = 0; i < n && total < 100; ++i) {
    const float own = sum_of_warp(in[i * 128 + threadIdx.x]);
    if (lane == 0) parts[threadIdx.x / 32] = own;
    __syncthreads();
    const float part = lane < 4 ? parts[lane] : 0;
    __syncthreads();
    total += sum_of_warp(part);
  }
  out[threadIdx.x] = total;
}

// verdict: faulty|unproved
extern "C" __global__ void each_warp_leaves_out_its_own_part(const float* __restrict__ in, float* __restrict__ out,
                                                             int n) {
  __shared__ float parts[4];
  const int lane = threadIdx.x % 32;
  float total = 0;
#pragma unroll 1
  for (int i = 0; i < n && total < 100; ++i) {
    const float own = sum_of_warp(in[i * 128 + threadIdx.x]);
    if (lane == 0) parts[threadIdx.x / 32] = own;
    __syncthreads();  // <- warning|error divergent-barrier
    const float part = lane < 4 && lane != threadIdx.x / 32 ? parts[lane] : 0;
    __syncthreads();  // <- warning|error divergent-barrier
    total += sum_of_warp(part);
  }
  out[threadIdx.x] = total;
}

extern "C" __global__ void all_agree_by_shuffled_flags(const int* __restrict__ in, int* __restrict__ out, int n) {
  __shared__ int flags[128];
  int i = 0;
  for (; i < n; ++i) {
    flags[threadIdx.x] = in[i * 128 + threadIdx.x];
    __syncthreads();
    int all = flags[threadIdx.x % 32];
    __syncthreads();
#pragma unroll
    for (int step = 16; step > 0; step /= 2) all = __shfl_xor_sync(kAll, all, step) && all;
    if (!all) break;
  }
  out[threadIdx.x] = i;
}

extern "C" __global__ void branch_on_a_reduction_of_shared_words(const int* __restrict__ in, int* __restrict__ out) {
  __shared__ int words[128];
  words[threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  const int most = __reduce_max_sync(kAll, words[threadIdx.x % 32]);
  __syncthreads();
  if (most > 7) {
    words[threadIdx.x] = most + threadIdx.x;
    __syncthreads();
  }
  out[threadIdx.x] = words[127 - threadIdx.x];
}

extern "C" __global__ void clamped_rows_in_a_loop(const half* __restrict__ in, float* __restrict__ out, int last,
                                                  int pitch, int tiles) {
  __shared__ float tile[16][33];
  const int column = threadIdx.x % 32;
  float sum = 0;
  for (int k = 0; k < tiles; ++k) {
#pragma unroll 2
    for (int first = 0; first < 16; first += 4) {
      int row = first + threadIdx.x / 32;
      if (row > last) row = last;
      tile[row][column] = 2 * __half2float(in[row * pitch + 32 * k + column]);  // <- note same-value-write
    }
    __syncthreads();
    sum += tile[0][31 - column];
    __syncthreads();
  }
  out[threadIdx.x] = sum;
}

// verdict: faulty
extern "C" __global__ void only_the_tile_row_is_clamped(const float* __restrict__ in, float* __restrict__ out, int last,
                                                        int pitch) {
  __shared__ float tile[4][33];
  const int column = threadIdx.x % 32, row = threadIdx.x / 32;
  tile[min(row, last)][column] = in[row * pitch + column];  // <- error race
  __syncthreads();
  out[threadIdx.x] = tile[0][31 - column];
}

// The two copies differ only in a constant of an instruction that the analysis knows nothing about.
// verdict: faulty|unproved
extern "C" __global__ void one_word_through_two_functions(const float* __restrict__ in, float* __restrict__ out) {
  __shared__ float word;
  float value;
  if (threadIdx.x == 0) {
    asm("add.rz.f32 %0, %1, 0f3F800000;" : "=f"(value) : "f"(in[0]));
    *(volatile float*)&word = value;  // <- note|warning|error race|same-value-write
  }
  if (threadIdx.x == 32) {
    asm("add.rz.f32 %0, %1, 0f40000000;" : "=f"(value) : "f"(in[0]));
    word = value;  // <- note|warning|error race|same-value-write
  }
  __syncthreads();
  out[threadIdx.x] = word;
}

extern "C" __global__ void set_in_the_first_trip(const int* __restrict__ in, int* __restrict__ out, int n) {
  __shared__ int tile[128];
  int mode, sum = 0;
#pragma unroll 1
  for (int i = 0; i < n; ++i) {
    if (i % 4 == 0) mode = in[i];
    if (mode > 0) {
      tile[threadIdx.x] = sum + i;
      __syncthreads();
      sum += tile[127 - threadIdx.x];
      __syncthreads();
    }
  }
  out[threadIdx.x] = sum;
}

// verdict: faulty|unproved
extern "C" __global__ void set_only_in_the_second_trip(const int* __restrict__ in, int* __restrict__ out, int n) {
  __shared__ int tile[128];
  int mode, sum = 0;
#pragma unroll 1
  for (int i = 0; i < n; ++i) {
    if (i % 4 == 1) mode = in[i];
    if (mode > 0) {
      tile[threadIdx.x] = sum + i;
      __syncthreads();  // <- warning divergent-barrier
      sum += tile[127 - threadIdx.x];
      __syncthreads();  // <- warning divergent-barrier
    }
  }
  out[threadIdx.x] = sum;
}

// verdict: faulty
extern "C" __global__ void volatile_count_of_trips(const int* __restrict__ in, int* __restrict__ out) {
  __shared__ volatile int left;
  int sum = 0;
  if (threadIdx.x == 0) left = in[0] & 7;
  __syncthreads();
  while (left > 0) {  // <- error race
    sum += in[threadIdx.x + sum % 64];
#ifdef FIXED
    __syncthreads();
#endif
    if (threadIdx.x == 0) left = left - 1;  // <- error race
    __syncthreads();                        // <- note|warning|error divergent-barrier
  }
  out[threadIdx.x] = sum;
}
