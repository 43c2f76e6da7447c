// The warps that merge partial results and the warps that sit idle each call their own __syncthreads, in opposite arms
// of a branch on the warp index.
// block: 32,4
// after-fix: unchanged
// verdict: faulty|unproved

constexpr int kWarps = 4;

extern "C" __global__ void merge_warp_pairs(const float* __restrict__ in, float* __restrict__ out, int n) {
  __shared__ float part[kWarps][32];
  const int x = threadIdx.x, y = threadIdx.y;
  const bool leader = y % 2 == 0;
  for (int i = 0; i < n; ++i) {
    const size_t at = (((size_t)blockIdx.x * n + i) * kWarps + y) * 32 + x;
    const float mine = in[at];
    part[y][x] = mine;
    __syncthreads();
#ifdef FIXED
    float top = 0.f;
    if (leader) top = fmaxf(part[y][31 - x], part[y + 1][31 - x]);
    __syncthreads();
    if (leader) part[y][x] = part[y + 1][x] = top;
#else
    if (leader) {
      const float top = fmaxf(part[y][31 - x], part[y + 1][31 - x]);
      __syncthreads();  // <- error|warning divergent-barrier
      part[y][x] = part[y + 1][x] = top;
    } else {
      __syncthreads();  // <- error|warning divergent-barrier
    }
#endif
    __syncthreads();
    out[at] = __expf(mine - part[y][x]);
  }
}
