// Shared-memory tree reduction (sequential addressing): one sum per block.
constexpr int kThreads = 256;

extern "C" __global__ void reduce_tree(const float* in, float* out) {
  __shared__ float s[kThreads];
  const unsigned t = threadIdx.x;
  s[t] = in[blockIdx.x * kThreads + t];
  __syncthreads();
#pragma unroll
  for (unsigned d = kThreads / 2; d > 0; d >>= 1) {
    if (t < d) s[t] += s[t + d];
    __syncthreads();
  }
  if (t == 0) out[blockIdx.x] = s[0];
}
