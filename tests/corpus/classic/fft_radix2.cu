// Forward 1024-point complex FFT per block: radix 2, decimation in time, in place in shared memory.
constexpr int kLogN = 10, kN = 1 << kLogN;

extern "C" __global__ void fft_radix2(const float2* in, float2* out) {
  __shared__ float2 s[kN];
  const unsigned t = threadIdx.x, base = blockIdx.x * kN;
  s[__brev(t) >> (32 - kLogN)] = in[base + t];
  s[__brev(t + kN / 2) >> (32 - kLogN)] = in[base + t + kN / 2];
  __syncthreads();
#pragma unroll
  for (int stage = 0; stage < kLogN; ++stage) {
    const unsigned half = 1u << stage, k = t & (half - 1), i = 2 * t - k;
    float sn, cs;
    __sincosf(-3.14159265358979f / half * k, &sn, &cs);
    const float2 a = s[i], b = s[i + half];
    const float2 w = make_float2(b.x * cs - b.y * sn, b.x * sn + b.y * cs);
    s[i] = make_float2(a.x + w.x, a.y + w.y);
    s[i + half] = make_float2(a.x - w.x, a.y - w.y);
    __syncthreads();
  }
  out[base + t] = s[t];
  out[base + t + kN / 2] = s[t + kN / 2];
}
