// Bitonic sort (ascending) of each 1024-key segment; one key per thread, a barrier per step.
constexpr int kLogN = 10, kN = 1 << kLogN;

extern "C" __global__ void bitonic_sort(const int* in, int* out) {
  __shared__ int s[kN];
  const unsigned t = threadIdx.x;
  s[t] = in[blockIdx.x * kN + t];
  __syncthreads();
#pragma unroll
  for (int lk = 1; lk <= kLogN; ++lk) {
#pragma unroll
    for (int lj = lk - 1; lj >= 0; --lj) {
      const unsigned k = 1u << lk, j = 1u << lj, partner = t ^ j;
      if (partner > t) {
        const int a = s[t], b = s[partner];
        if ((a > b) == ((t & k) == 0)) {
          s[t] = b;
          s[partner] = a;
        }
      }
      __syncthreads();
    }
  }
  out[blockIdx.x * kN + t] = s[t];
}
