// Kernels with no stated block shape, which are judged on a family of shapes.

// mentions: 1024x1x1
extern "C" __global__ void proved_for_every_size(const float* in, float* out) {
  extern __shared__ float sums[];
  sums[threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = sums[blockDim.x - 1 - threadIdx.x];
}

// One warp would pass, but a kernel with a warp index is not meant for one.
// verdict: faulty
extern "C" __global__ void holds_only_for_one_warp(const float* in, float* out) {
  __shared__ float partial[32];
  if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = in[threadIdx.x];  // <- error race
#ifdef FIXED
  __syncthreads();
#else
  __syncwarp();
#endif
  if (threadIdx.x < blockDim.x / 32) out[threadIdx.x] = partial[threadIdx.x];  // <- error race
}

// verdict: unproved
// mentions: it holds with
extern "C" __global__ void fails_only_when_large(const float* in, float* out) {
  __shared__ float slots[128];
  slots[threadIdx.x % 128] = in[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = slots[threadIdx.x % 32];
}

// mentions: 1x4x1
extern "C" __global__ void __launch_bounds__(4) reads_only_y(const float* in, float* out) {
  __shared__ float rows[4];
  rows[threadIdx.y] = in[threadIdx.y];
  __syncthreads();
  out[threadIdx.y] = rows[3 - threadIdx.y];
}

// Rows of more than 32 would give two threads one number.
// mentions: 32x8x1
extern "C" __global__ void numbers_its_threads(const float* in, float* out) {
  __shared__ float tile[256];
  const unsigned number = threadIdx.x + 32 * threadIdx.y;
  tile[number] = in[number];
  __syncthreads();
  out[number] = tile[255 - number];
}

// A run with large arguments returns at once, and must not decide it.
// verdict: faulty
extern "C" __global__ void races_only_for_small_arguments(const float* in, float* out, int rows) {
  __shared__ float tile[128];
  if (rows > 100) return;
  tile[threadIdx.x] = in[threadIdx.x];  // <- error race
#ifdef FIXED
  __syncthreads();
#endif
  out[threadIdx.x] = tile[127 - threadIdx.x];  // <- error race
}

// At 128 threads it leaves its array, and with fewer it reads what nobody wrote.
// verdict: unproved
extern "C" __global__ void fits_no_shape(const int* in, int* out) {
  __shared__ int shifted[128];
  shifted[threadIdx.x + 1] = in[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = shifted[127 - threadIdx.x];
}

// Without block barriers or warp indices, warps that collide are just too many.
// verdict: unproved
extern "C" __global__ void meant_for_one_warp(const int* in, int* out) {
  __shared__ int lanes[32];
  lanes[threadIdx.x % 32] = in[threadIdx.x];
  __syncwarp();
  out[threadIdx.x] = lanes[31 - threadIdx.x % 32];
}

// The fault leaves a word unwritten, which must not make its shape look unfit.
// verdict: unproved
extern "C" __global__ void fails_where_the_array_is_full(const int* in, int* out, int shift) {
  __shared__ int row[384];
  if (shift < 0 || shift > 8) return;
  row[(threadIdx.x - shift) % 384] = in[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = row[threadIdx.x];
}

// The length of its array is its shape, which a warp barrier does not cover.
// verdict: faulty
extern "C" __global__ void more_than_a_warp(const float* in, float* out) {
  __shared__ float row[48];
  row[threadIdx.x] = in[threadIdx.x];  // <- error race
  __syncwarp();
  out[threadIdx.x] = row[47 - threadIdx.x];  // <- error race
}

// Rows of 8 or 16 would each lie in one warp.
// verdict: unproved
extern "C" __global__ void rows_straddle_warps(const float* in, float* out) {
  __shared__ float tile[28][28];
  tile[threadIdx.y][threadIdx.x] = in[28 * threadIdx.y + threadIdx.x];
  __syncwarp();
  if (threadIdx.x > 0) out[28 * threadIdx.y + threadIdx.x] = tile[threadIdx.y][threadIdx.x - 1];
}

// verdict: unproved
extern "C" __global__ void one_warp_with_block_barriers(const float* in, float* out) {
  __shared__ float row[256];
  for (int k = threadIdx.x; k < 256; k += 32) row[k] = in[k];  // <- note same-value-write
  __syncthreads();
  for (int k = threadIdx.x; k < 256; k += 32) row[k] *= row[k];
  __syncthreads();
  for (int k = threadIdx.x; k < 256; k += 32) out[k] = row[255 - k];
}
