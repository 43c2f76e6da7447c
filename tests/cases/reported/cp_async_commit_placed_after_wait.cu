// The main loop commits its prefetch after the wait instead of before it, so the wait sees one group too few and lets
// the next tile stay in flight.
// block: 128
// after-fix: proved
// verdict: faulty

constexpr int kThreads = 128, kTile = 4 * kThreads, kStages = 3;

__device__ void fetch(float* stage, const float* tile) {
  const unsigned dst = (unsigned)__cvta_generic_to_shared(stage + 4 * threadIdx.x);
  const size_t src = __cvta_generic_to_global(tile + 4 * threadIdx.x);
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(dst), "l"(src) : "memory");  // <- error async-hazard
}
__device__ void commit() { asm volatile("cp.async.commit_group;" ::: "memory"); }
__device__ void wait_oldest() { asm volatile("cp.async.wait_group %0;" ::"n"(kStages - 2) : "memory"); }

extern "C" __global__ void sum_tiles(const float* __restrict__ in, float* __restrict__ out, int n) {
  __shared__ __align__(16) float ring[kStages][kTile];
  const int t = threadIdx.x;
  const float* src = in + (size_t)blockIdx.x * n * kTile;
  for (int s = 0; s < kStages - 1; ++s) {
    if (s < n) fetch(ring[s], src + s * kTile);
    commit();
  }
  wait_oldest();
  __syncthreads();
  float acc = 0.f;
  for (int i = 0; i < n; ++i) {
    if (i < n - (kStages - 1)) {
      const int ahead = i + kStages - 1;
      fetch(ring[ahead % kStages], src + (size_t)ahead * kTile);
    }
#ifdef FIXED
    commit();
#endif
    for (int j = 0; j < 4; ++j) acc += ring[i % kStages][j * kThreads + t];  // <- error async-hazard
    wait_oldest();
    __syncthreads();
#ifndef FIXED
    commit();
#endif
  }
  out[blockIdx.x * kThreads + t] = acc;
}
