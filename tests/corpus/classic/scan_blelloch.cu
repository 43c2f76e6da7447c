// Blelloch work-efficient exclusive scan of each 512-element segment (no bank padding).
constexpr int kN = 512;

extern "C" __global__ void scan_blelloch(const float* in, float* out) {
  __shared__ float s[kN];
  const unsigned t = threadIdx.x, base = blockIdx.x * kN;
  s[t] = in[base + t];
  s[t + kN / 2] = in[base + t + kN / 2];
#pragma unroll
  for (unsigned d = kN / 2; d > 0; d >>= 1) {  // up-sweep
    __syncthreads();
    const unsigned step = kN / 2 / d;
    if (t < d) s[step * (2 * t + 2) - 1] += s[step * (2 * t + 1) - 1];
  }
  if (t == 0) s[kN - 1] = 0.0f;
#pragma unroll
  for (unsigned d = 1; d < kN; d <<= 1) {  // down-sweep
    __syncthreads();
    const unsigned step = kN / 2 / d;
    if (t < d) {
      const unsigned a = step * (2 * t + 1) - 1, b = step * (2 * t + 2) - 1;
      const float left = s[a];
      s[a] = s[b];
      s[b] += left;
    }
  }
  __syncthreads();
  out[base + t] = s[t];
  out[base + t + kN / 2] = s[t + kN / 2];
}
