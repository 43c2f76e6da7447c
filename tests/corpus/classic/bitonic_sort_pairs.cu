// Bitonic sort (ascending) of each 1024-key segment; one comparator per thread, a barrier per step.
constexpr int kLogN = 10, kN = 1 << kLogN;

extern "C" __global__ void bitonic_sort_pairs(const int* in, int* out) {
  __shared__ int s[kN];
  const unsigned t = threadIdx.x, base = blockIdx.x * kN;
  s[t] = in[base + t];
  s[t + kN / 2] = in[base + t + kN / 2];
  __syncthreads();
#pragma unroll
  for (int lk = 1; lk <= kLogN; ++lk) {
#pragma unroll
    for (int lj = lk - 1; lj >= 0; --lj) {
      const unsigned k = 1u << lk, j = 1u << lj, i = 2 * t - (t & (j - 1));
      const int a = s[i], b = s[i + j];
      if ((a > b) == ((i & k) == 0)) {
        s[i] = b;
        s[i + j] = a;
      }
      __syncthreads();
    }
  }
  out[base + t] = s[t];
  out[base + t + kN / 2] = s[t + kN / 2];
}
