// A block-reduce helper is called twice on one scratch array, so the second call's partial sums can replace maxima that
// the first call is still reading.
// block: 256
// after-fix: proved
// verdict: faulty

constexpr int kThreads = 256, kWarps = kThreads / 32;

template <bool kMax>
__device__ float across_warp(float v) {
  for (int d = 16; d > 0; d /= 2) {
    const float other = __shfl_xor_sync(0xffffffffu, v, d);
    v = kMax ? fmaxf(v, other) : v + other;
  }
  return v;
}

template <bool kMax>
__device__ float across_block(float v, float* scratch) {
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  v = across_warp<kMax>(v);
  if (lane == 0) scratch[warp] = v;  // <- error race
  __syncthreads();
  v = kMax ? -INFINITY : 0.f;
  if (lane < kWarps) v = scratch[lane];  // <- error race
  return across_warp<kMax>(v);
}

extern "C" __global__ void softmax(const float* __restrict__ in, float* __restrict__ out, int n) {
  __shared__ float scratch[kWarps];
  const size_t first = (size_t)blockIdx.x * n * kThreads + threadIdx.x;
  float top = -INFINITY, sum = 0.f;
  for (int i = 0; i < n; ++i) top = fmaxf(top, in[first + (size_t)i * kThreads]);
  top = across_block<true>(top, scratch);
  for (int i = 0; i < n; ++i) sum += __expf(in[first + (size_t)i * kThreads] - top);
#ifdef FIXED
  __syncthreads();
#endif
  sum = across_block<false>(sum, scratch);
  for (int i = 0; i < n; ++i) {
    const size_t at = first + (size_t)i * kThreads;
    out[at] = __expf(in[at] - top) / sum;
  }
}
