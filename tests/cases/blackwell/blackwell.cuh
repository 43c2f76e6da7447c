// The instructions that the kernels of this folder are made of.
#pragma once

#include "../roles/hopper.cuh"

// A file for pairs of blocks defines this as "2" first.
#ifndef GROUP
#define GROUP "1"
#endif

/// 128 rows of 16 halves, as a product takes them with no swizzle.
struct alignas(128) Tile {
  uint32_t words[1024];
};

__device__ __forceinline__ int warp() { return threadIdx.x / 32; }

/// Where the calling warp's quarter of the lanes starts.
__device__ __forceinline__ uint32_t own_lanes(uint32_t address) { return address + (warp() % 4 * 32 << 16); }

__device__ __forceinline__ void allocate(uint32_t* slot, int columns) {
  asm volatile("tcgen05.alloc.cta_group::" GROUP ".sync.aligned.shared::cta.b32 [%0], %1;"
               :
               : "r"(shared_address(slot)), "r"(columns)
               : "memory");
}

__device__ __forceinline__ void release(uint32_t address, int columns) {
  asm volatile("tcgen05.dealloc.cta_group::" GROUP ".sync.aligned.b32 %0, %1;" ::"r"(address), "r"(columns) : "memory");
}

__device__ __forceinline__ void relinquish() {
  asm volatile("tcgen05.relinquish_alloc_permit.cta_group::" GROUP ".sync.aligned;" ::: "memory");
}

/// Warp 0 allocates, and the whole block learns the address.
__device__ __forceinline__ uint32_t allocate_for_block(uint32_t* slot, int columns) {
  if (warp() == 0) allocate(slot, columns);
  __syncthreads();
  return *slot;
}

__device__ __forceinline__ void release_for_block(uint32_t address, int columns) {
  __syncthreads();
  if (warp() == 0) release(address, columns);
}

__device__ __forceinline__ int load_column(uint32_t address) {
  int value = 0;
  asm volatile("tcgen05.ld.sync.aligned.32x32b.x1.b32 {%0}, [%1];" : "=r"(value) : "r"(address) : "memory");
  return value;
}

__device__ __forceinline__ void store_column(uint32_t address, int value) {
  asm volatile("tcgen05.st.sync.aligned.32x32b.x1.b32 [%0], {%1};" ::"r"(address), "r"(value) : "memory");
}

__device__ __forceinline__ void await_loads() { asm volatile("tcgen05.wait::ld.sync.aligned;" ::: "memory"); }

__device__ __forceinline__ void await_stores() { asm volatile("tcgen05.wait::st.sync.aligned;" ::: "memory"); }

__device__ __forceinline__ void fence_before() { asm volatile("tcgen05.fence::before_thread_sync;" ::: "memory"); }

__device__ __forceinline__ void fence_after() { asm volatile("tcgen05.fence::after_thread_sync;" ::: "memory"); }

__device__ __forceinline__ uint64_t describe(const Tile* tile) {
  return (shared_address(tile) & 0x3FFFF) >> 4 | uint64_t{8} << 16 | uint64_t{16} << 32 | uint64_t{1} << 46;
}

/// Halves into floats.
__device__ __forceinline__ uint32_t shape(int rows, int columns) {
  return 1 << 4 | columns / 8 << 17 | rows / 16 << 24;
}

/// Adds the tile's product with its own first rows to the accumulator.
__device__ __forceinline__ void multiply(uint32_t sums, const Tile* tile, int rows = 128, int columns = 32) {
  asm volatile("tcgen05.mma.cta_group::" GROUP ".kind::f16 [%0], %1, %1, %2, 1;"
               :
               : "r"(sums), "l"(describe(tile)), "r"(shape(rows, columns))
               : "memory");
}

/// The same with the left factor in 8 columns of tensor memory.
__device__ __forceinline__ void multiply_columns(uint32_t sums, uint32_t left, const Tile* tile) {
  asm volatile("tcgen05.mma.cta_group::" GROUP ".kind::f16 [%0], [%1], %2, %3, 1;"
               :
               : "r"(sums), "r"(left), "l"(describe(tile)), "r"(shape(128, 32))
               : "memory");
}

/// Fills 8 columns.
__device__ __forceinline__ void copy_to_columns(uint32_t address, const Tile* tile) {
  asm volatile("tcgen05.cp.cta_group::" GROUP ".128x256b [%0], %1;" ::"r"(address), "l"(describe(tile)) : "memory");
}

__device__ __forceinline__ void commit(Mbarrier* barrier) {
  asm volatile("tcgen05.commit.cta_group::" GROUP ".mbarrier::arrive::one.shared::cluster.b64 [%0];"
               :
               : "r"(shared_address(barrier))
               : "memory");
}

__device__ __forceinline__ void commit_to_both(Mbarrier* barrier) {
  asm volatile("tcgen05.commit.cta_group::" GROUP
               ".mbarrier::arrive::one.shared::cluster.multicast::cluster.b64 [%0], %1;"
               :
               : "r"(shared_address(barrier)), "h"(uint16_t{3})
               : "memory");
}

__device__ __forceinline__ void fill_with_zeros(void* to, uint64_t bytes) {
  asm volatile("st.bulk.weak.shared::cta [%0], %1, 0;" ::"r"(shared_address(to)), "l"(bytes) : "memory");
}

/// `form` is "" or ".multicast::cluster::all".
#define TRY_CANCEL(form, answer, barrier)                                                            \
  asm volatile("clusterlaunchcontrol.try_cancel.async.shared::cta.mbarrier::complete_tx::bytes" form \
               ".b128 [%0], [%1];"                                                                   \
               :                                                                                     \
               : "r"(shared_address(answer)), "r"(shared_address(barrier))                           \
               : "memory")

/// Whether a launch was cancelled. If so, `block` becomes its first block.
__device__ __forceinline__ bool read_answer(const uint4* answer, int& block) {
  int cancelled = 0;
  asm volatile(
      "{ .reg .b128 answer; .reg .pred yes; ld.shared.b128 answer, [%2];"
      "clusterlaunchcontrol.query_cancel.is_canceled.pred.b128 yes, answer; selp.b32 %0, 1, 0, yes;"
      "@yes clusterlaunchcontrol.query_cancel.get_first_ctaid::x.b32.b128 %1, answer; }"
      : "=r"(cancelled), "+r"(block)
      : "r"(shared_address(answer))
      : "memory");
  return cancelled != 0;
}
