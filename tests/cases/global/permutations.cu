// Indices that are reversed, rotated or taken apart.
// block: 128
// global: proved

#include "signals.cuh"

extern "C" __global__ void word_of_each_warp(unsigned* words, const int* in) {
  const unsigned bits = __ballot_sync(~0u, in[grid_thread()]);
  if (threadIdx.x % 32 == 0) words[grid_thread() / 32] = bits;
}

extern "C" __global__ void warps_in_a_grid_stride(float* out, const float* in, int rows) {
  for (int row = grid_thread() / 32; row < rows; row += gridDim.x * blockDim.x / 32) {
    if (threadIdx.x % 32 == 0) out[row] = in[row];
  }
}

extern "C" __global__ void blocks_in_reverse(float* data) {
  data[(gridDim.x - 1 - blockIdx.x) * 128 + threadIdx.x] += 1;
}

// global: unproved
// proved-if: count >= 0
extern "C" __global__ void rotation(float* out, const float* in, unsigned count) {
  if (grid_thread() < count) out[(grid_thread() + 1) % count] = in[grid_thread()];
}

extern "C" __global__ void first_block_of_a_plane(float* out) {
  if (blockIdx.y * gridDim.x + blockIdx.x == 0) out[threadIdx.x] += 1;
}
