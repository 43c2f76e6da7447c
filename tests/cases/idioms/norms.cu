// Layer, RMS and group norms with run-time block sizes and widths.

#include "reduce.cuh"

// block: 32 256 1024
extern "C" __global__ void layernorm_row_per_block(float* out, const float* in, const float* gain, int width) {
  const float* row = in + static_cast<size_t>(blockIdx.x) * width;
  float sum = 0, squares = 0;
  for (int i = threadIdx.x; i < width; i += blockDim.x) sum += row[i];
  const float mean = block_reduce(sum, Sum()) / width;
  for (int i = threadIdx.x; i < width; i += blockDim.x) squares += (row[i] - mean) * (row[i] - mean);
  const float scale = rsqrtf(block_reduce(squares, Sum()) / width + 1e-5f);
  for (int i = threadIdx.x; i < width; i += blockDim.x)
    out[static_cast<size_t>(blockIdx.x) * width + i] = (row[i] - mean) * scale * gain[i];
}

// Dynamic shared memory holds the gains, the biases and one row for each warp.
// block: 32,4
// flags: --assume 'width % 4 == 0 && width > 0'
extern "C" __global__ void layernorm_row_per_warp(float4* out, const float4* in, const float4* gain, const float4* bias,
                                                  int rows, int width) {
  extern __shared__ float4 quads[];
  const int count = width / 4;
  float4 *gains = quads, *biases = quads + count, *cached = quads + (2 + threadIdx.y) * count;
  for (int i = threadIdx.y * 32 + threadIdx.x; i < count; i += blockDim.y * 32) {
    gains[i] = gain[i];
    biases[i] = bias[i];
  }
  __syncthreads();
  const int row = blockIdx.x * blockDim.y + threadIdx.y;
  if (row >= rows) return;
  float sum = 0;
  for (int i = threadIdx.x; i < count; i += 32) {
    const float4 v = cached[i] = in[row * count + i];
    sum += v.x + v.y + v.z + v.w;
  }
  const float mean = warp_reduce(sum, Sum()) / width;
  for (int i = threadIdx.x; i < count; i += 32) {
    const float4 v = cached[i], g = gains[i], b = biases[i];
    out[row * count + i] = {(v.x - mean) * g.x + b.x, (v.y - mean) * g.y + b.y, (v.z - mean) * g.z + b.z,
                            (v.w - mean) * g.w + b.w};
  }
}

// The row is cached behind a header of partial sums.
// block: 128 384
extern "C" __global__ void rmsnorm_cached_row(float* out, const float* in, int width) {
  extern __shared__ float floats[];
  float *partial = floats, *row = floats + 32;
  float squares = 0;
  for (int i = threadIdx.x; i < width; i += blockDim.x) {
    row[i] = in[blockIdx.x * width + i];
    squares += row[i] * row[i];
  }
  squares = warp_reduce(squares, Sum());
  if (blockDim.x > 32) {
    if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = squares;
    __syncthreads();
    squares = warp_reduce(threadIdx.x % 32 < blockDim.x / 32 ? partial[threadIdx.x % 32] : 0, Sum());
  }
  for (int i = threadIdx.x; i < width; i += blockDim.x) out[blockIdx.x * width + i] = row[i] * rsqrtf(squares / width);
}

// Each block sums its rows' gradients in shared memory before it adds them to the global ones.
// block: 256
// flags: --assume 'width > 0'
extern "C" __global__ void layernorm_backward(float* gain_grad, float* bias_grad, const float* grad, const float* in,
                                              int rows, int width) {
  extern __shared__ float floats[];
  float *gain_sum = floats, *bias_sum = floats + width;
  for (int i = threadIdx.x; i < width; i += blockDim.x) gain_sum[i] = bias_sum[i] = 0;
  __syncthreads();
  const int warps = blockDim.x / 32;
  for (int row = blockIdx.x * warps + threadIdx.x / 32; row < rows; row += gridDim.x * warps) {
    for (int i = threadIdx.x % 32; i < width; i += 32) {
      atomicAdd(&bias_sum[i], grad[row * width + i]);
      atomicAdd(&gain_sum[i], grad[row * width + i] * in[row * width + i]);
    }
  }
  __syncthreads();
  for (int i = threadIdx.x; i < width; i += blockDim.x) {
    atomicAdd(&gain_grad[i], gain_sum[i]);
    atomicAdd(&bias_grad[i], bias_sum[i]);
  }
}

// Two tree reductions side by side, for one group after another.
// block: 64 512
extern "C" __global__ void groupnorm_statistics(float2* statistics, const float* in, int groups, int size) {
  extern __shared__ float floats[];
  float *sums = floats, *squares = floats + blockDim.x;
  const int t = threadIdx.x;
  for (int group = blockIdx.x; group < groups; group += gridDim.x) {
    sums[t] = squares[t] = 0;
    for (int i = t; i < size; i += blockDim.x) {
      const float v = in[group * size + i];
      sums[t] += v;
      squares[t] += v * v;
    }
    for (int half = blockDim.x / 2; half > 0; half >>= 1) {
      __syncthreads();
      if (t < half) {
        sums[t] += sums[t + half];
        squares[t] += squares[t + half];
      }
    }
    if (t == 0) statistics[group] = {sums[0] / size, squares[0] / size};
    __syncthreads();
  }
}
