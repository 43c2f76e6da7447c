// The same sum with two buffers. A refill goes to the other buffer, so the second barrier protects nothing.
extern "C" __global__ void mirror_sum(const float* __restrict__ in, float* __restrict__ out, int tiles) {
  __shared__ float tile[2][128];
  const int t = threadIdx.x;
  float sum = 0;
#pragma unroll 1
  for (int k = 0; k < tiles; ++k) {
    tile[k % 2][t] = in[k * 128 + t];
    __syncthreads();
    sum += tile[k % 2][127 - t];
    __syncthreads();
  }
  out[t] = sum;
}
