// What an asynchronous matrix product holds until it is awaited.
// block: 128
// arch: sm_90a
#include <cstdio>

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

// verdict: faulty
extern "C" __global__ void accumulators_in_flight_feed_another_product(const int* in, float* out) {
  __shared__ __align__(128) int tiles[640];
  float sums[4] = {}, total[4];
  product_fence();
  product(sums, tiles, tiles + 512);  // <- error async-hazard
#ifdef FIXED
  await_products();
#endif
  asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %4}, {%4}, {%5, %6, %7, %8};"
               : "=f"(total[0]), "=f"(total[1]), "=f"(total[2]), "=f"(total[3])
               : "r"(in[threadIdx.x]), "f"(sums[0]), "f"(sums[1]), "f"(sums[2]), "f"(sums[3]));
  await_products();
  out[threadIdx.x] = total[0];
}

// verdict: unproved
extern "C" __global__ void accumulators_rescaled_after_the_fence(float* out, float scale) {
  __shared__ __align__(128) int tiles[640];
  float sums[4] = {};
  product_fence();
  product(sums, tiles, tiles + 512);
  await_products();
  product_fence();
  for (float& sum : sums) asm volatile("mul.f32 %0, %0, %1;" : "+f"(sum) : "f"(scale));
#ifdef FIXED
  product_fence();
#endif
  product(sums, tiles, tiles + 512);  // <- warning register-hazard
  await_products();
  out[threadIdx.x] = sums[0];
}

__device__ __forceinline__ void shallow_product(float (&sums)[4], const void* tile) {
  asm volatile(
      "wgmma.mma_async.sync.aligned.m64n8k8.f32.tf32.tf32 {%0, %1, %2, %3}, %4, %4, 1, 1, 1;"
      "wgmma.commit_group.sync.aligned;"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "l"((shared_address(tile) & 0x3FFFF) >> 4 | uint64_t{8} << 16 | uint64_t{16} << 32)
      : "memory");
}

// verdict: faulty
extern "C" __global__ void another_shape_without_a_wait(float* out) {
  __shared__ __align__(128) int tiles[640];
  float sums[4] = {};
  product_fence();
  product(sums, tiles, tiles + 512);  // <- error async-hazard
  product_fence();
  shallow_product(sums, tiles);
  await_products();
  out[threadIdx.x] = sums[0];
}

// verdict: unproved
extern "C" __global__ void another_shape_without_a_fence(float* out) {
  __shared__ __align__(128) int tiles[640];
  float sums[4] = {};
  product_fence();
  product(sums, tiles, tiles + 512);
  await_products();
#ifdef FIXED
  product_fence();
#endif
  shallow_product(sums, tiles);  // <- warning register-hazard
  await_products();
  out[threadIdx.x] = sums[0];
}

// block: 256
// verdict: unproved
// mentions: only part of a warpgroup
extern "C" __global__ void edge_tile_skips_warps(float* out, int rows) {
  __shared__ __align__(128) int tiles[640];
#ifdef FIXED
  if (static_cast<int>(threadIdx.x / 128) * 64 >= rows) return;
#else
  if (static_cast<int>(threadIdx.x / 32) * 16 >= rows) return;
#endif
  float sums[4] = {};
  product_fence();
  product(sums, tiles, tiles + 512);
  await_products();
  out[threadIdx.x] = sums[0];
}

// verdict: unproved
// mentions: only part of a warp may
extern "C" __global__ void one_thread_awaits_the_product(float* out) {
  __shared__ __align__(128) int tiles[640];
  float sums[4] = {};
  product_fence();
  product(sums, tiles, tiles + 512);
  if (threadIdx.x != 0) return;
  await_products();
  out[0] = sums[0];
}

extern "C" __global__ void lanes_part_and_meet_again_for_the_last_wait(float* out) {
  __shared__ __align__(128) int tiles[640];
  __shared__ Mbarrier barrier;
  if (threadIdx.x == 0) init(&barrier, 4);
  __syncthreads();
  float sums[4] = {};
  product_fence();
  product(sums, tiles, tiles + 512);
  if (threadIdx.x % 32 == 0) arrive(&barrier);
  await_products();
  out[threadIdx.x] = sums[0];
}

// verdict: unproved
// mentions: copy-in-flight-at-exit
extern "C" __global__ void one_thread_awaits_the_stores_of_four(int* out, int n) {
  __shared__ __align__(128) int tile[128];
  if (n < 100000) return;
  tile[threadIdx.x] = n;
  proxy_fence();
  __syncthreads();
  if (threadIdx.x % 32 == 0) bulk_store(out + threadIdx.x, tile + threadIdx.x, 128);
#ifndef FIXED
  if (threadIdx.x != 0) return;
#endif
  await_bulk_reads();
}

// verdict: unproved
extern "C" __global__ void accumulators_loaded_after_the_fence_of_a_loop(float* out, int steps) {
  __shared__ __align__(128) int tiles[640];
  float sums[4];
  product_fence();
  for (int i = 0; i < 4; ++i) sums[i] = out[i * 128 + threadIdx.x];
#ifdef FIXED
  product_fence();
#endif
#pragma unroll 1
  for (int step = 0; step < steps; ++step) product(sums, tiles, tiles + 512);  // <- warning register-hazard
  await_products();
  out[threadIdx.x] = sums[0];
}

// verdict: unproved
extern "C" __global__ void another_shape_after_a_loop(float* out, int steps) {
  __shared__ __align__(128) int tiles[640];
  float sums[4] = {};
  product_fence();
#pragma unroll 1
  for (int step = 0; step < steps; ++step) product(sums, tiles, tiles + 512);
  await_products();
#ifdef FIXED
  product_fence();
#endif
  shallow_product(sums, tiles);  // <- warning register-hazard
  await_products();
  out[threadIdx.x] = sums[0];
}

// verdict: unproved
extern "C" __global__ void fragment_carried_round_a_loop(const int* in, float* out, int steps) {
  __shared__ __align__(128) int tiles[640];
  float sums[4] = {};
  int fragment = 0;
  const uint64_t descriptor = (shared_address(tiles) & 0x3FFFF) >> 4 | uint64_t{8} << 16 | uint64_t{16} << 32;
  product_fence();
#pragma unroll 1
  for (int step = 0; step < steps; ++step) {
#ifdef FIXED
    product_fence();
#endif
    asm volatile(
        "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0, %1, %2, %3}, {%4, %4, %4, %4}, %5, 1, 1, 1, 0;"
        "wgmma.commit_group.sync.aligned;"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(fragment), "l"(descriptor)  // <- warning register-hazard
        : "memory");
    await_products();
    fragment = in[step];
  }
  out[threadIdx.x] = sums[0];
}

// verdict: faulty
extern "C" __global__ void accumulator_printed_in_flight(float* out) {
  __shared__ __align__(128) int tiles[640];
  float sums[4] = {};
  product_fence();
  product(sums, tiles, tiles + 512);  // <- error async-hazard
#ifdef FIXED
  await_products();
  for (float& sum : sums) asm volatile("" : "+f"(sum)::"memory");
#endif
  printf("%f\n", sums[0]);
  await_products();
  out[threadIdx.x] = sums[1];
}

// nvcc would keep even a volatile array in registers.
__device__ __forceinline__ void store_local(float* slot, float value) {
  asm volatile("st.local.f32 [%0], %1;" ::"l"(__cvta_generic_to_local(slot)), "f"(value) : "memory");
}

__device__ __forceinline__ float load_local(const float* slot) {
  float value = 0;
  asm volatile("ld.local.f32 %0, [%1];" : "=f"(value) : "l"(__cvta_generic_to_local(slot)) : "memory");
  return value;
}

// verdict: faulty
extern "C" __global__ void accumulator_put_in_a_local_array_in_flight(float* out) {
  __shared__ __align__(128) int tiles[640];
  float sums[4] = {}, kept[2];
  product_fence();
  product(sums, tiles, tiles + 512);  // <- error async-hazard
#ifdef FIXED
  await_products();
#endif
  store_local(kept, sums[0]);
  await_products();
  out[threadIdx.x] = load_local(kept);
}

__device__ __noinline__ void store_once_awaited(float* out, float sum) {
  await_products();
  out[threadIdx.x] = sum;
}

// verdict: faulty
extern "C" __global__ void accumulator_passed_to_a_function_in_flight(float* out) {
  __shared__ __align__(128) int tiles[640];
  float sums[4] = {};
  product_fence();
  product(sums, tiles, tiles + 512);  // <- error async-hazard
#ifdef FIXED
  await_products();
#endif
  store_once_awaited(out, sums[0]);
}

// verdict: unproved
extern "C" __global__ void accumulators_loaded_from_a_local_array_after_the_fence(float* out) {
  __shared__ __align__(128) int tiles[640];
  float sums[4], kept[4];
  for (int i = 0; i < 4; ++i) store_local(kept + i, out[i * 128 + threadIdx.x]);
  product_fence();
  for (int i = 0; i < 4; ++i) sums[i] = load_local(kept + i);
#ifdef FIXED
  product_fence();
#endif
  product(sums, tiles, tiles + 512);  // <- warning register-hazard
  await_products();
  out[threadIdx.x] = sums[0];
}

// verdict: unproved
extern "C" __global__ void late_load_behind_an_operation_that_folds(float* out) {
  __shared__ __align__(128) int tiles[640];
  float sums[4] = {}, kept[2];
  store_local(kept, out[threadIdx.x]);
  store_local(kept + 1, 0);
  product_fence();
  sums[0] = __int_as_float(__float_as_int(load_local(kept)) ^ __float_as_int(load_local(kept + 1)));
#ifdef FIXED
  asm volatile("" : "+f"(sums[0])::"memory");
  product_fence();
#endif
  product(sums, tiles, tiles + 512);  // <- warning register-hazard
  await_products();
  out[threadIdx.x] = sums[0];
}

extern "C" __global__ void saved_accumulator_is_read_during_the_next_product(float* out) {
  __shared__ __align__(128) int tiles[640];
  float sums[4] = {}, kept[2];
  product_fence();
  product(sums, tiles, tiles + 512);
  await_products();
  store_local(kept, sums[0]);
  product_fence();
  product(sums, tiles, tiles + 512);
  out[threadIdx.x] = load_local(kept);
  await_products();
  out[128 + threadIdx.x] = sums[0];
}

extern "C" __global__ void index_shares_a_local_array_with_an_accumulator(float* out) {
  __shared__ __align__(128) int tiles[640];
  __shared__ float staged[128];
  float sums[4] = {}, kept[2];
  store_local(kept, __int_as_float(static_cast<int>(threadIdx.x)));
  product_fence();
  product(sums, tiles, tiles + 512);
  await_products();
  store_local(kept + 1, sums[0]);
  staged[__float_as_int(load_local(kept))] = load_local(kept + 1);
  __syncthreads();
  out[threadIdx.x] = staged[127 - threadIdx.x];
}

// verdict: faulty
extern "C" __global__ void one_accumulator_moved_four_times(float* out) {
  __shared__ __align__(128) int tiles[640];
  float sums[4] = {};
  product_fence();
  product(sums, tiles, tiles + 512);
  float copy = sums[0];
  for (int i = 0; i < 4; ++i) asm volatile("mov.f32 %0, %1;" : "=f"(copy) : "f"(copy));  // <- error async-hazard
  await_products();
  out[threadIdx.x] = copy;
}

// barriers-after: 0
extern "C" __global__ void saving_an_accumulator_keeps_no_barrier(float* out) {
  __shared__ __align__(128) int tiles[640];
  float sums[4] = {}, kept[2];
  product_fence();
  product(sums, tiles, tiles + 512);
  await_products();
  store_local(kept, sums[0]);
  __syncthreads();  // <- redundant
  out[threadIdx.x] = load_local(kept);
}

extern "C" __global__ void loaded_input_is_also_an_index(float* out) {
  __shared__ __align__(128) int tiles[640];
  __shared__ float staged[128];
  float sums[4] = {}, kept[2];
  store_local(kept, __int_as_float(static_cast<int>(threadIdx.x)));
  sums[0] = load_local(kept);
  staged[__float_as_int(sums[0])] = 1;
  product_fence();
  product(sums, tiles, tiles + 512);
  await_products();
  __syncthreads();
  out[threadIdx.x] = sums[0] + staged[127 - threadIdx.x];
}
