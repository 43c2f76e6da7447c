// Quantised and plain matrix products.

#include <cuda_pipeline_primitives.h>

#include "reduce.cuh"

/// 32 weights of four bits each.
struct NibbleGroup {
  float scale;
  unsigned nibbles[4];
};

// The warps of a block share one row; all but the first hand over their sums and leave.
// block: 32,4
extern "C" __global__ void matvec_4bit(float* out, const NibbleGroup* weights, const int* in, int groups) {
  __shared__ float partial[3][32];
  const int t = threadIdx.y * 32 + threadIdx.x;
  float sum = 0;
  for (int group = t / 4; group < groups; group += blockDim.y * 8) {
    const NibbleGroup& w = weights[blockIdx.x * groups + group];
    const int low = w.nibbles[t % 4] & 0x0f0f0f0f, high = w.nibbles[t % 4] >> 4 & 0x0f0f0f0f;
    sum += w.scale * __dp4a(low, in[8 * group + t % 4], __dp4a(high, in[8 * group + 4 + t % 4], 0));
  }
  if (threadIdx.y > 0) partial[threadIdx.y - 1][threadIdx.x] = sum;
  __syncthreads();
  if (threadIdx.y > 0) return;
  for (int warp = 0; warp < blockDim.y - 1; ++warp) sum += partial[warp][threadIdx.x];
  sum = warp_reduce(sum, Sum());
  if (threadIdx.x == 0) out[blockIdx.x] = sum;
}

// Padded tiles of packed bytes and their scales. Rows past the edge are clamped in global memory only.
// block: 32,8
extern "C" __global__ void matmul_8bit(float* out, const int* a, const float* a_scales, const int* b, int rows,
                                       int words) {
  __shared__ int a_tile[32 * 33], b_tile[32 * 33];
  __shared__ float scales[32 * 4 + 32 / 8];
  const int x = threadIdx.x, y = threadIdx.y;
  float sums[4] = {};
  for (int start = 0; start < words; start += 32) {
    for (int row = y; row < 32; row += blockDim.y) {
      a_tile[row * 33 + x] = a[min(static_cast<int>(blockIdx.y) * 32 + row, rows - 1) * words + start + x];
      b_tile[row * 33 + x] = b[(blockIdx.x * 32 + row) * words + start + x];
    }
    if (const int row = y * 8 + x / 4; row < 32)
      scales[row * 4 + row / 8 + x % 4] = a_scales[((blockIdx.y * 32 + row) * words + start) / 8 + x % 4];
    __syncthreads();
    for (int k = 0; k < 32; ++k) {
      for (int j = 0; j < 4; ++j)
        sums[j] += scales[x * 4 + x / 8 + k / 8] * __dp4a(a_tile[x * 33 + k], b_tile[(y + 8 * j) * 33 + k], 0);
    }
    __syncthreads();
  }
  for (int j = 0; j < 4; ++j) out[(blockIdx.x * 32 + y + 8 * j) * rows + blockIdx.y * 32 + x] = sums[j];
}

// A codebook and the activations are staged, and loaded codes index the codebook.
// block: 128 256
// flags: --assume 'codes > 0 && codes <= 256'
extern "C" __global__ void matvec_codebook(float* out, const unsigned char* weights, const float* codebook,
                                           const float* in, int codes, int columns) {
  extern __shared__ float floats[];
  float *table = floats, *activations = floats + codes;
  for (int i = threadIdx.x; i < codes; i += blockDim.x) table[i] = codebook[i];
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0;
  for (int start = 0; start < columns; start += blockDim.x) {
    __syncthreads();
    activations[threadIdx.x] = start + threadIdx.x < columns ? in[start + threadIdx.x] : 0;
    __syncthreads();
    const int count = min(static_cast<int>(blockDim.x), columns - start);
    for (int i = 0; i < count; ++i) sum += table[weights[row * columns + start + i]] * activations[i];
  }
  out[row] = sum;
}

// Bytes are unpacked into one buffer while the other is multiplied.
// block: 16,16
extern "C" __global__ void matmul_dequantised(float* out, const signed char* a, const float* b, float scale, int n) {
  extern __shared__ float floats[];
  const int side = blockDim.x, area = side * side, x = threadIdx.x, y = threadIdx.y;
  const int row = blockIdx.y * side + y, column = blockIdx.x * side + x;
  const auto stage = [&](int tile) {
    float* buffer = floats + (tile & 1) * 2 * area;
    buffer[y * side + x] = scale * a[row * n + tile * side + x];
    buffer[area + y * side + x] = b[(tile * side + y) * n + column];
  };
  const int tiles = n / side;
  float sum = 0;
  stage(0);
  for (int tile = 0; tile < tiles; ++tile) {
    __syncthreads();
    if (tile + 1 < tiles) stage(tile + 1);
    const float* buffer = floats + (tile & 1) * 2 * area;
    for (int k = 0; k < side; ++k) sum += buffer[y * side + k] * buffer[area + k * side + x];
  }
  out[row * n + column] = sum;
}

// Three stages of packed weights arrive by asynchronous copies, and the result is transposed in the same memory.
// block: 128
extern "C" __global__ void matvec_pipelined(int* out, const int4* weights, const int* in, int tiles) {
  extern __shared__ int4 stages[];
  const int t = threadIdx.x, n = blockDim.x;
  const auto prefetch = [&](int tile) {
    if (tile < tiles) __pipeline_memcpy_async(&stages[tile % 3 * n + t], &weights[tile * n + t], sizeof(int4));
    __pipeline_commit();
  };
  prefetch(0);
  prefetch(1);
  int sum = 0;
  for (int tile = 0; tile < tiles; ++tile) {
    __pipeline_wait_prior(1);
    __syncthreads();
    prefetch(tile + 2);
    const int* words = reinterpret_cast<const int*>(stages + tile % 3 * n);
    for (int k = 0; k < 4; ++k) sum = __dp4a(words[k * n + t], in[4 * tile + k], sum);
  }
  __pipeline_wait_prior(0);
  __syncthreads();
  int* sums = reinterpret_cast<int*>(stages);
  sums[t] = sum;
  __syncthreads();
  out[blockIdx.x * n + t] = sums[t % 4 * (n / 4) + t / 4];
}
