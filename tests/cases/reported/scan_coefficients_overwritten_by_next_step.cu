// A recurrence refills its shared coefficients at the top of each step while slower threads are still reading those of
// the step before.
// block: 128
// after-fix: proved
// verdict: faulty

constexpr int kThreads = 128, kOrder = 16, kRow = 2 * kOrder + kThreads;

extern "C" __global__ void recurrence(const float* __restrict__ in, float* __restrict__ out, int n) {
  __shared__ float coef[2 * kOrder];
  const int t = threadIdx.x;
  const float* row = in + (size_t)blockIdx.x * n * kRow;
  float* dst = out + (size_t)blockIdx.x * n * kThreads;
  float state[kOrder] = {};
  for (int step = 0; step < n; ++step, row += kRow, dst += kThreads) {
    if (t < 2 * kOrder) coef[t] = row[t];  // <- error race
    __syncthreads();
    const float x = row[2 * kOrder + t];
    float y = 0.f;
#pragma unroll
    for (int j = 0; j < kOrder; ++j) {
      const float gain = coef[j], tap = coef[kOrder + j];  // <- error race
      state[j] = 0.9f * state[j] + gain * x;
      y += tap * state[j];
    }
    dst[t] = y;
#ifdef FIXED
    __syncthreads();
#endif
  }
}
