// What an asynchronous matrix product holds until it is awaited.
// block: 128
// arch: sm_90a
#include "hopper.cuh"

// verdict: faulty
extern "C" __global__ void tile_refilled_too_early(const int* in, float* out) {
  __shared__ __align__(128) int tiles[640];
  for (int i = 0; i < 5; ++i) tiles[i * 128 + threadIdx.x] = in[i * 128 + threadIdx.x];
  proxy_fence();
  __syncthreads();
  float sums[4] = {};
  product_fence();
  product(sums, tiles, tiles + 512);  // <- error async-hazard
#ifdef FIXED
  await_products();
#endif
  __syncthreads();
  tiles[threadIdx.x] = 0;  // <- error async-hazard
  await_products();
  out[threadIdx.x] = sums[0];
}

// verdict: unproved
extern "C" __global__ void accumulators_loaded_after_the_fence(const int* in, float* out) {
  __shared__ __align__(128) int tiles[640];
  for (int i = 0; i < 5; ++i) tiles[i * 128 + threadIdx.x] = in[i * 128 + threadIdx.x];
  proxy_fence();
  __syncthreads();
  float sums[4];
  product_fence();
  for (int i = 0; i < 4; ++i) sums[i] = out[i * 128 + threadIdx.x];
#ifdef FIXED
  product_fence();
#endif
  product(sums, tiles, tiles + 512);  // <- warning register-hazard
  await_products();
  out[threadIdx.x] = sums[0];
}
