// Hillis-Steele inclusive scan of each 256-element segment, in place in shared memory.
constexpr int kThreads = 256;

extern "C" __global__ void scan_hillis_steele(const float* in, float* out) {
  __shared__ float s[kThreads];
  const unsigned t = threadIdx.x;
  s[t] = in[blockIdx.x * kThreads + t];
  __syncthreads();
#pragma unroll
  for (unsigned d = 1; d < kThreads; d <<= 1) {
    float v = s[t];
    if (t >= d) v += s[t - d];
    __syncthreads();
    s[t] = v;
    __syncthreads();
  }
  out[blockIdx.x * kThreads + t] = s[t];
}
