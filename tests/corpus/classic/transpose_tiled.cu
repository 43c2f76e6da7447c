// Transpose of a row-major n x n float matrix through a padded 32x32 shared-memory tile.
constexpr int kTile = 32, kRows = 8;

extern "C" __global__ void transpose_tiled(const float* in, float* out, int n) {
  __shared__ float tile[kTile][kTile + 1];
  const int tx = threadIdx.x, ty = threadIdx.y;
  const int x0 = blockIdx.x * kTile, y0 = blockIdx.y * kTile;
#pragma unroll
  for (int j = 0; j < kTile; j += kRows) tile[ty + j][tx] = in[(y0 + ty + j) * n + x0 + tx];
  __syncthreads();
#pragma unroll
  for (int j = 0; j < kTile; j += kRows) out[(x0 + ty + j) * n + y0 + tx] = tile[tx][ty + j];
}
