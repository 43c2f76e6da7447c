// Sums mirrored tiles. A fast warp can refill `tile` while a slow one is still reading the previous contents.
extern "C" __global__ void mirror_sum(const float* __restrict__ in, float* __restrict__ out, int tiles) {
  __shared__ float tile[128];
  const int t = threadIdx.x;
  float sum = 0;
#pragma unroll 1
  for (int k = 0; k < tiles; ++k) {
    tile[t] = in[k * 128 + t];
    __syncthreads();
    sum += tile[127 - t];
  }
  out[t] = sum;
}
