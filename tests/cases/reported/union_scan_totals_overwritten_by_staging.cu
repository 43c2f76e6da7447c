// The output staging area shares a union with the scan's per-warp totals and is filled while other warps are still
// reading those totals.
// block: 128
// after-fix: proved
// verdict: faulty

constexpr int kThreads = 128, kWarps = kThreads / 32;

union Workspace {
  float warp_total[kWarps];
  float staged[kThreads];
};

extern "C" __global__ void scan_and_stage(const float* __restrict__ in, float* __restrict__ out, int n) {
  __shared__ Workspace ws;
  const int t = threadIdx.x, lane = t % 32, warp = t / 32;
  float carry = 0.f;
  for (int tile = 0; tile < n; ++tile) {
    const size_t at = ((size_t)blockIdx.x * n + tile) * kThreads + t;
    float v = in[at];
    for (int d = 1; d < 32; d *= 2) {
      const float below = __shfl_up_sync(0xffffffffu, v, d);
      if (lane >= d) v += below;
    }
    if (lane == 31) ws.warp_total[warp] = v;
    __syncthreads();
    v += carry;
    for (int w = 0; w < kWarps; ++w) {
      const float total = ws.warp_total[w];  // <- error race
      if (w < warp) v += total;
      carry += total;
    }
#ifdef FIXED
    __syncthreads();
#endif
    ws.staged[lane * kWarps + warp] = v;  // <- error race
    __syncthreads();
    out[at] = ws.staged[t];
    __syncthreads();
  }
}
