// `--allow warpgroup-wait` speaks only for what other warps did before an awaited product.
// block: 128
// arch: sm_90a
// flags: --allow warpgroup-wait
#include "hopper.cuh"

// verdict: unproved
// mentions: outside its lifetime
extern "C" __global__ void ends_an_mbarrier_after_an_earlier_product(float* out) {
  __shared__ __align__(128) int tiles[640];
  __shared__ Mbarrier barrier;
  if (threadIdx.x == 0) init(&barrier, 1), arrive(&barrier);
  __syncthreads();
  float sums[4] = {};
  product_fence();
#ifdef FIXED
  wait(&barrier, 0);
  product(sums, tiles, tiles + 512);
#else
  product(sums, tiles, tiles + 512);
  wait(&barrier, 0);
#endif
  await_products();
  if (threadIdx.x == 0) invalidate(&barrier);
  out[threadIdx.x] = sums[0];
}
