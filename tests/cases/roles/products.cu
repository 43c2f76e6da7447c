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

// verdict: faulty
extern "C" __global__ void accumulator_copied_in_flight(float* out) {
  __shared__ __align__(128) int tiles[640];
  float sums[4] = {}, copy = 0;
  product_fence();
  product(sums, tiles, tiles + 512);
#ifdef FIXED
  await_products();
#endif
  asm volatile("mov.f32 %0, %1;" : "=f"(copy) : "f"(sums[0]));  // <- error async-hazard
  await_products();
  out[threadIdx.x] = copy + sums[1];
}

// All the accumulators get new names, which is what compilers do. Reading an old name as well makes that a copy.
// verdict: faulty
extern "C" __global__ void accumulators_renamed_in_flight(float* out) {
  __shared__ __align__(128) int tiles[640];
  float sums[4] = {}, renamed[4];
  product_fence();
  product(sums, tiles, tiles + 512);
  for (int i = 0; i < 4; ++i)
    asm volatile("mov.f32 %0, %1;" : "=f"(renamed[i]) : "f"(sums[i]));  // <- error async-hazard
  await_products();
#ifndef FIXED
  product_fence();
  product(sums, tiles, tiles + 512);
  await_products();
  out[128 + threadIdx.x] = sums[0];
#endif
  out[threadIdx.x] = renamed[0] + renamed[1] + renamed[2] + renamed[3];
}

extern "C" __global__ void accumulates_through_an_unrolled_loop(float* out, int steps) {
  __shared__ __align__(128) int tiles[640];
  float sums[4] = {};
  product_fence();
#pragma unroll 4
  for (int step = 0; step < steps; ++step) product(sums, tiles, tiles + 512);
  await_products();
  out[threadIdx.x] = sums[0];
}
