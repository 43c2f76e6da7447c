// A matrix product as a polyhedral compiler writes it: a four-thread block, constant bounds and barriers round every
// stage. The innermost tile loop runs 256^3 (17 million) times, so an analysis must not run the nest to its end.

constexpr int kSize = 1024, kTile = 4;

extern "C" __global__ void constant_loop_nest(const float* __restrict__ a, const float* __restrict__ b,
                                              float* __restrict__ c) {
  __shared__ float a_tile[kTile][kTile], b_tile[kTile][kTile], c_tile[kTile][kTile];
  const int t = threadIdx.x;
#pragma unroll 1
  for (int i0 = 0; i0 < kSize; i0 += kTile) {
#pragma unroll 1
    for (int j0 = 0; j0 < kSize; j0 += kTile) {
      __syncthreads();
      for (int j = 0; j < kTile; ++j) c_tile[t][j] = 0;
      __syncthreads();
#pragma unroll 1
      for (int k0 = 0; k0 < kSize; k0 += kTile) {
        __syncthreads();
        for (int i = 0; i < kTile; ++i) a_tile[i][t] = a[(i0 + i) * kSize + k0 + t];
        __syncthreads();
        __syncthreads();
        for (int k = 0; k < kTile; ++k) b_tile[k][t] = b[(k0 + k) * kSize + j0 + t];
        __syncthreads();
        __syncthreads();
#pragma unroll 1
        for (int j = 0; j < kTile; ++j) {
#pragma unroll 1
          for (int k = 0; k < kTile; ++k) c_tile[t][j] += a_tile[t][k] * b_tile[k][j];
        }
        __syncthreads();
      }
      __syncthreads();
      for (int i = 0; i < kTile; ++i) c[(i0 + i) * kSize + j0 + t] = c_tile[i][t];
      __syncthreads();
    }
  }
}
