// Softmaxes and the kernels built around them.

#include "reduce.cuh"

// block: 128 1024
extern "C" __global__ void softmax_tree(float* out, const float* in, int width) {
  extern __shared__ float scratch[];
  const int t = threadIdx.x;
  const float* row = in + blockIdx.x * width;
  float top = Max::kIdentity, sum = 0;
  for (int i = t; i < width; i += blockDim.x) top = fmaxf(top, row[i]);
  scratch[t] = top;
  for (int half = blockDim.x / 2; half >= 1; half /= 2) {
    __syncthreads();
    if (t < half) scratch[t] = fmaxf(scratch[t], scratch[t + half]);
  }
  __syncthreads();
  top = scratch[0];
  for (int i = t; i < width; i += blockDim.x) sum += expf(row[i] - top);
  __syncthreads();
  scratch[t] = sum;
  for (int half = blockDim.x / 2; half >= 1; half /= 2) {
    __syncthreads();
    if (t < half) scratch[t] += scratch[t + half];
  }
  __syncthreads();
  for (int i = t; i < width; i += blockDim.x) out[blockIdx.x * width + i] = expf(row[i] - top) / scratch[0];
}

// One pass keeps a running maximum and sum; thread 0 merges those of the warps.
// block: 96 512
extern "C" __global__ void softmax_online(float* out, const float* in, int width) {
  extern __shared__ float scratch[];
  const int warps = blockDim.x / 32;
  float *tops = scratch, *sums = scratch + warps;
  float top = Max::kIdentity, sum = 0;
  for (int i = threadIdx.x; i < width; i += blockDim.x) {
    const float v = in[blockIdx.x * width + i], higher = fmaxf(top, v);
    sum = sum * expf(top - higher) + expf(v - higher);
    top = higher;
  }
  const float warp_top = warp_reduce(top, Max());
  sum = warp_reduce(sum * expf(top - warp_top), Sum());
  if (threadIdx.x % 32 == 0) tops[threadIdx.x / 32] = warp_top, sums[threadIdx.x / 32] = sum;
  __syncthreads();
  if (threadIdx.x == 0) {
    for (int warp = 1; warp < warps; ++warp) {
      const float higher = fmaxf(tops[0], tops[warp]);
      sums[0] = sums[0] * expf(tops[0] - higher) + sums[warp] * expf(tops[warp] - higher);
      tops[0] = higher;
    }
  }
  __syncthreads();
  for (int i = threadIdx.x; i < width; i += blockDim.x)
    out[blockIdx.x * width + i] = expf(in[blockIdx.x * width + i] - tops[0]) / sums[0];
}

// The gradient overwrites the logits, once one thread has read the target's.
// block: 1024
extern "C" __global__ void cross_entropy_in_place(float* logits, float* losses, const int* targets, int classes) {
  float* row = logits + static_cast<size_t>(blockIdx.x) * classes;
  float top = Max::kIdentity, sum = 0;
  for (int i = threadIdx.x; i < classes; i += blockDim.x) top = fmaxf(top, row[i]);
  top = block_reduce(top, Max());
  for (int i = threadIdx.x; i < classes; i += blockDim.x) sum += expf(row[i] - top);
  sum = block_reduce(sum, Sum());
  const int target = targets[blockIdx.x];
  if (threadIdx.x == 0) losses[blockIdx.x] = logf(sum) + top - row[target];
  __syncthreads();
  for (int i = threadIdx.x; i < classes; i += blockDim.x) row[i] = expf(row[i] - top) / sum - (i == target);
}

// One query against all keys. The query and the scores share dynamic memory.
// block: 128
// flags: --assume 'depth > 0'
// verdict: unproved
// mentions: same bytes of `scratch`
extern "C" __global__ void attention_decode(float* out, const float* queries, const float* keys, const float* values,
                                            int length, int depth) {
  extern __shared__ float scratch[];
  float *query = scratch, *scores = scratch + depth;
  for (int d = threadIdx.x; d < depth; d += blockDim.x) query[d] = queries[blockIdx.x * depth + d];
  __syncthreads();
  for (int key = threadIdx.x / 32; key < length; key += blockDim.x / 32) {
    float dot = 0;
    for (int d = threadIdx.x % 32; d < depth; d += 32) dot += query[d] * keys[key * depth + d];
    dot = warp_reduce(dot, Sum());
    if (threadIdx.x % 32 == 0) scores[key] = expf(dot);
  }
  __syncthreads();
  float sum = 0;
  for (int key = threadIdx.x; key < length; key += blockDim.x) sum += scores[key];
  sum = block_reduce(sum, Sum());
  for (int d = threadIdx.x; d < depth; d += blockDim.x) {
    float mixed = 0;
    for (int key = 0; key < length; ++key) mixed += scores[key] * values[key * depth + d];
    out[blockIdx.x * depth + d] = mixed / sum;
  }
}

// A thread for each query of a tile. Three tiles of run-time depth are carved from dynamic memory.
// block: 32
// flags: --assume 'depth > 0'
extern "C" __global__ void attention_tiled(float* out, const float* q, const float* k, int tiles, int depth) {
  extern __shared__ float scratch[];
  const int t = threadIdx.x, tile_size = blockDim.x * depth;
  float *queries = scratch, *keys = scratch + tile_size, *scores = scratch + 2 * tile_size;
  for (int d = 0; d < depth; ++d) queries[t * depth + d] = q[blockIdx.x * tile_size + t * depth + d];
  float sum = 0;
  for (int tile = 0; tile < tiles; ++tile) {
    for (int d = 0; d < depth; ++d) keys[t * depth + d] = k[tile * tile_size + t * depth + d];
    __syncthreads();
    for (int key = 0; key < blockDim.x; ++key) {
      float dot = 0;
      for (int d = 0; d < depth; ++d) dot += queries[t * depth + d] * keys[key * depth + d];
      scores[t * blockDim.x + key] = dot;
    }
    for (int key = 0; key < blockDim.x; ++key) sum += expf(scores[t * blockDim.x + key]);
    __syncthreads();
  }
  out[blockIdx.x * blockDim.x + t] = logf(sum);
}
