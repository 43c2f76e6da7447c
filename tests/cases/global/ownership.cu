// Threads that keep to their own bytes, and near twins that do not.
// block: 128
// global: faulty

#include "signals.cuh"

// global: proved
extern "C" __global__ void scale_in_place(float* data, unsigned n) {
  if (grid_thread() < n) data[grid_thread()] *= 2;
}

extern "C" __global__ void shift(float* data, float* out) {
#ifdef FIXED
  out[grid_thread()] = data[grid_thread() + 1];
#else
  data[grid_thread()] = data[grid_thread() + 1];  // <- error race
#endif
}

extern "C" __global__ void reverse_in_block(float* data) {
  float* row = data + blockIdx.x * 128;
  const float value = row[127 - threadIdx.x];  // <- error race
#ifdef FIXED
  __syncthreads();
#endif
  row[threadIdx.x] = value;  // <- error race
}

extern "C" __global__ void grid_stride(float* data, int n) {
#ifdef FIXED
  const int step = gridDim.x * blockDim.x;
#else
  const int step = blockDim.x;
#endif
  for (int i = grid_thread(); i < n; i += step) data[i] += 1;  // <- error race
}

extern "C" __global__ void vector_and_scalar(float* data) {
  const unsigned i = grid_thread();
  reinterpret_cast<float4*>(data)[i] = make_float4(i, 1, 2, 3);  // <- error race
  asm volatile("" ::: "memory");
#ifdef FIXED
  data[4 * i + 3] = -1;
#else
  data[4 * i + 4] = -1;  // <- error race
#endif
}

// global: unproved
// proved-if: pitch >= columns
extern "C" __global__ void pitched_rows(float* data, int columns, int pitch) {
  for (int column = threadIdx.x; column < columns; column += 128) data[blockIdx.x * pitch + column] += 1;
}

// A row is 4 tiles of 128 wide.
extern "C" __global__ void tiles_by_division(float* data) {
#ifdef FIXED
  const unsigned row = blockIdx.x / 4, column = blockIdx.x % 4;
#else
  const unsigned row = blockIdx.x / 4, column = blockIdx.x % 2 / 2;
#endif
  data[row * 1024 + column * 128 + threadIdx.x] += 1;  // <- error race
}

// global: proved
extern "C" __global__ void transpose_in_place(float* matrix, int n) {
  const int row = blockIdx.y, column = grid_thread();
  if (column >= row || row >= n) return;
  const float lower = matrix[row * n + column];
  matrix[row * n + column] = matrix[column * n + row];
  matrix[column * n + row] = lower;
}

// global: proved
extern "C" __global__ void fold_upper_half(float* data, int half) {
  const int i = grid_thread();
  if (i < half) data[i] += data[i + half];
}

extern "C" __global__ void mark_found(const int* keys, int* found, int value) {
#ifdef FIXED
  if (keys[grid_thread()] >= 0) *found = value;
#else
  if (keys[grid_thread()] >= 0) *found = grid_thread();   // <- error race
#endif
}

// global: unproved
// proved-if: none
extern "C" __global__ void scatter(const int* places, float* out) { out[places[grid_thread()]] = threadIdx.x; }

extern "C" __global__ void sum_of_blocks(float* sum, float part) {
#ifdef FIXED
  if (threadIdx.x == 0) atomicAdd(sum, part * (blockIdx.x + 1));
#else
  if (threadIdx.x == 0) *sum += part * (blockIdx.x + 1);  // <- error race
#endif
}

extern "C" __global__ void scope_of_atomic(unsigned* counts) {
#ifdef FIXED
  atomicAdd_block(counts + blockIdx.x, 1);
#else
  atomicAdd_block(counts + blockIdx.x / 2, 1);            // <- error race
#endif
}

// The barrier orders the reset only for block 0.
extern "C" __global__ void reset_beside_atomic(unsigned* counts) {
#ifdef FIXED
  counts += blockIdx.x;
  if (threadIdx.x == 0) *counts = 0;
#else
  if (grid_thread() == 0) *counts = 0;                    // <- error race
#endif
  __syncthreads();
  atomicAdd(counts, 1);  // <- error race
}

// nvcc unrolls this loop by four, and runs what is left over afterwards.
// global: unproved
// proved-if: heads >= gridDim.x
extern "C" __global__ void tokens_of_one_head(float* out, int heads, int tokens) {
  float* row = out + (blockIdx.y * tokens * heads + blockIdx.x) * 128;
  for (int token = 0; token < tokens; ++token, row += heads * 128) row[threadIdx.x] = token + blockIdx.x;
}

// Here it runs what is left over first.
// global: proved
extern "C" __global__ void rows_of_many_channels(float* out, int columns, int channels) {
  for (int channel = blockIdx.y; channel < channels; channel += gridDim.y) {
    float* row = out + (channel * static_cast<int>(gridDim.x) + static_cast<int>(blockIdx.x)) * columns;
    for (int column = threadIdx.x; column < columns; column += 128) row[column] = column + channel;
  }
}

// Two turns collide only if the pitch is less than a row.
// global: unproved
// proved-if: rows >= 0 && pitch >= 128
extern "C" __global__ void pitch_between_turns(float* out, int rows, int pitch) {
#pragma unroll 1
  for (size_t row = 0; row != rows; ++row)
    out[(size_t{blockIdx.x} * rows + row) * pitch + threadIdx.x] = row + blockIdx.x;
}

// global: unproved
// proved-if: columns >= 0 && columns * rows >= columns * gridDim.x
extern "C" __global__ void state_after_outputs(float* out, int rows, int columns) {
  if (threadIdx.x < columns) out[blockIdx.x * columns + threadIdx.x] = 1;
  for (int i = 0; i < 4; ++i) out[rows * columns + blockIdx.x * 512 + i * 128 + threadIdx.x] = 2;
}

// Only a grid of one block would leave room for the first array, and that is no layout.
// global: faulty|unproved
// proved-if: none
extern "C" __global__ void state_inside_outputs(float* out, int columns) {
  if (threadIdx.x < columns) out[blockIdx.x * columns + threadIdx.x] = 1;
  for (int i = 0; i < 4; ++i) out[columns + blockIdx.x * 512 + i * 128 + threadIdx.x] = 2;
}

// global: unproved
// proved-if: pitch >= 128
extern "C" __global__ void unrolled_rows(float* out, int pitch) {
  for (int row = 0; row < 8; ++row) out[(blockIdx.x * 8 + row) * pitch + threadIdx.x] = row;
}

// global: proved
extern "C" __global__ void rows_that_a_mask_skips(float* out, int mask, int width) {
  for (int i = 0, row = 0; i < 8; ++i) {
    if ((mask >> i & 1) != 0 && static_cast<int>(threadIdx.x) + i < width) out[row * width + threadIdx.x] = i;
    row += mask >> i & 1;
  }
}

// global: proved
extern "C" __global__ void last_block_writes_elsewhere(float* out, float* extra) {
  const bool is_last = blockIdx.x == gridDim.x - 1;
  (is_last ? extra : out)[(is_last ? 0 : blockIdx.x) * 128 + threadIdx.x] = blockIdx.x;
}

// The 49 pixels of each channel, for a batch of images with 256 channels.
extern "C" __global__ void pixels_of_one_channel(float* images, int count) {
#ifdef FIXED
  constexpr int kPixels = 49;
#else
  constexpr int kPixels = 48;
#endif
  if (blockIdx.x >= 256) return;
#pragma unroll 1
  for (int i = threadIdx.x; i < count; i += 128)
    images[(i / 49 * 256 + blockIdx.x) * kPixels + i % 49] += 1;  // <- error race
}

// global: unproved
// proved-if: gridDim.x % 2 == 0
extern "C" __global__ void blocks_in_pairs(float* out) {
  out[(blockIdx.y * (gridDim.x / 2) + blockIdx.x / 2) * 300 + blockIdx.x % 2 * 128 + threadIdx.x] = blockIdx.y;
}

// global: unproved
// proved-if: fastdiv(columns, multiplier, shift) && pitch >= columns
extern "C" __global__ void prepared_division(float* out, int columns, unsigned multiplier, unsigned shift, int pitch) {
  const int i = grid_thread(), row = (__umulhi(i, multiplier) + i) >> shift;
  out[row * pitch + (i - row * columns)] = i;
}

// global: proved
extern "C" __global__ void five_dimensions(float* out, size_t channels, size_t depth, size_t height, size_t width) {
  const long long volume = depth * height * width, place = grid_thread();
  if (place < volume && blockIdx.y < static_cast<long long>(channels))
    out[(blockIdx.z * channels + blockIdx.y) * depth * height * width + place] = place;
}

// The branch on the thread's index has ended before the value is chosen.
extern "C" __global__ void all_store_one_choice(int* out, int* count, int n) {
  int chosen = n;
  if (blockIdx.x % 3 == 0) {
    chosen = 5;
    if (threadIdx.x < 40) {
      for (int i = 0; i < n; ++i) atomicMax(count + i, threadIdx.x);
#ifndef FIXED
      chosen = 6;
#endif
    }
    atomicMax(count, n);
  }
  out[blockIdx.x] = chosen;  // <- error race
}
