// The first thread row copies weights asynchronously for all rows, but the only barrier comes before the wait, so
// blocks with more than one row read them too early.
// block: 32,4
// after-fix: proved
// verdict: faulty

constexpr int kCols = 32, kMaxRows = 8;

__device__ void copy_async(float* to, const float* from) {
  const auto shared = static_cast<unsigned>(__cvta_generic_to_shared(to));
  asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(shared), "l"(__cvta_generic_to_global(from))
               : "memory");
}
__device__ void wait_all() { asm volatile("cp.async.wait_all;" ::: "memory"); }

extern "C" __global__ void weigh_rows(const float* __restrict__ in, float* __restrict__ out, int n) {
  __shared__ float weight[kCols];
  __shared__ float sample[kMaxRows][kCols];
  const int x = threadIdx.x, y = threadIdx.y;
  if (y == 0) copy_async(&weight[x], in + x);  // <- error async-hazard|race, warning copy-in-flight-at-exit
#ifdef FIXED
  wait_all();
#endif
  __syncthreads();
  for (int i = 0; i < n; ++i) {
    const size_t at = (((size_t)blockIdx.x * n + i) * blockDim.y + y) * kCols + x;
    copy_async(&sample[y][x], in + kCols + at);
    wait_all();
    const float w = weight[x];  // <- error async-hazard|race
    out[at] = w * sample[y][x];
  }
}
