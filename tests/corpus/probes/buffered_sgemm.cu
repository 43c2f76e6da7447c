// Tiled matrix products whose buffer index is a remainder of the loop counter.

constexpr int kTile = 16;

// Two buffers and a guarded prefetch need one barrier per step.
extern "C" __global__ void sgemm_two_buffers(const float* a, const float* b, float* c, int n, int depth) {
  __shared__ float a_tile[2][kTile][kTile], b_tile[2][kTile][kTile];
  const int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * kTile + y, col = blockIdx.x * kTile + x;
  const int steps = depth / kTile;
  float sum = 0;
  a_tile[0][y][x] = a[row * depth + x];
  b_tile[0][y][x] = b[y * n + col];
  __syncthreads();
  for (int k = 0; k < steps; ++k) {
    if (k + 1 < steps) {
      a_tile[(k + 1) % 2][y][x] = a[row * depth + (k + 1) * kTile + x];
      b_tile[(k + 1) % 2][y][x] = b[((k + 1) * kTile + y) * n + col];
    }
    for (int i = 0; i < kTile; ++i) sum += a_tile[k % 2][y][i] * b_tile[k % 2][i][x];
    __syncthreads();
  }
  c[row * n + col] = sum;
}

// nvcc turns `k % 3` into a multiplication and a shift. The second barrier is spare.
extern "C" __global__ void sgemm_three_buffers(const float* a, const float* b, float* c, int n, int depth) {
  __shared__ float a_tile[3][kTile][kTile], b_tile[3][kTile][kTile];
  const int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * kTile + y, col = blockIdx.x * kTile + x;
  const int steps = depth / kTile;
  float sum = 0;
  for (int k = 0; k < steps; ++k) {
    a_tile[k % 3][y][x] = a[row * depth + k * kTile + x];
    b_tile[k % 3][y][x] = b[(k * kTile + y) * n + col];
    __syncthreads();
    for (int i = 0; i < kTile; ++i) sum += a_tile[k % 3][y][i] * b_tile[k % 3][i][x];
    __syncthreads();
  }
  c[row * n + col] = sum;
}
