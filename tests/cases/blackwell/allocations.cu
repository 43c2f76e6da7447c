// Tensor memory is allocated once, used inside its columns, and freed after its last use.
// block: 128
// arch: sm_100a
#include "blackwell.cuh"

// verdict: faulty
extern "C" __global__ void leaks_on_an_early_return(int rows) {
  __shared__ uint32_t slot;
  if (warp() == 0) allocate(&slot, 32);  // <- error tensor-memory-misuse
  __syncthreads();
#ifndef FIXED
  if (blockIdx.x >= rows) return;
#endif
  release_for_block(slot, 32);
}

// verdict: faulty
extern "C" __global__ void address_read_too_early(uint32_t* out) {
  __shared__ uint32_t slot;
  if (warp() == 0) allocate(&slot, 32);  // <- error race
#ifdef FIXED
  __syncthreads();
#endif
  out[threadIdx.x] = slot;  // <- error race
  if (warp() == 0) release(slot, 32);
}

// verdict: faulty
extern "C" __global__ void asks_for_more_than_before() {
  __shared__ uint32_t slots[2];
#ifdef FIXED
  constexpr int kFirst = 64, kSecond = 32;
#else
  constexpr int kFirst = 32, kSecond = 64;
#endif
  if (warp() != 0) return;
  allocate(&slots[0], kFirst);
  allocate(&slots[1], kSecond);  // <- error tensor-memory-misuse
  release(slots[0], kFirst);
  release(slots[1], kSecond);
}

// verdict: faulty
extern "C" __global__ void asks_after_relinquishing() {
  __shared__ uint32_t slot;
  if (warp() != 0) return;
#ifndef FIXED
  relinquish();
#endif
  allocate(&slot, 32);  // <- error tensor-memory-misuse
  relinquish();
  release(slot, 32);
}

// verdict: faulty
extern "C" __global__ void freed_by_two_warps() {
  __shared__ uint32_t slot;
  const uint32_t columns = allocate_for_block(&slot, 32);
#ifdef FIXED
  if (warp() == 2) return;
#endif
  if (warp() >= 2) release(columns, 32);  // <- error tensor-memory-misuse
}

// verdict: faulty
extern "C" __global__ void column_past_the_end() {
  __shared__ uint32_t slot;
#ifdef FIXED
  constexpr int kColumns = 64;
#else
  constexpr int kColumns = 32;
#endif
  const uint32_t columns = allocate_for_block(&slot, kColumns);
  store_column(own_lanes(columns) + 32, 1);  // <- error tensor-memory-misuse
  await_stores();
  release_for_block(columns, kColumns);
}

// An allocation of all columns can only start at 0, but it must still come first.
// verdict: faulty|unproved
extern "C" __global__ void freed_before_it_is_allocated() {
  __shared__ uint32_t slot;
  if (warp() == 0) allocate(&slot, 512);
#ifdef FIXED
  __syncthreads();
#endif
  if (warp() == 1) release(0, 512);  // <- error|note race|tensor-memory-misuse
}

// The ninth allocation must not pass for the first, which is still held.
// verdict: unproved
// mentions: more than 8 allocations
extern "C" __global__ void ninth_freed_while_in_use() {
  __shared__ uint32_t slots[9];
  if (warp() == 0) {
#pragma unroll
    for (uint32_t& slot : slots) allocate(&slot, 32);
    release(slots[1], 32);
  }
  __syncthreads();
  if (warp() == 1) {
    store_column(own_lanes(slots[8]), 1);
    await_stores();
  }
  __syncwarp();
  if (warp() == 2) release(slots[8], 32);
  __syncthreads();
  if (warp() != 0) return;
#pragma unroll
  for (int i = 0; i < 8; ++i) {
    if (i != 1) release(slots[i], 32);
  }
}

// verdict: faulty
extern "C" __global__ void freed_while_another_warp_stores() {
  __shared__ uint32_t slot;
  const uint32_t columns = allocate_for_block(&slot, 32);
  store_column(own_lanes(columns), 1);  // <- error race
  await_stores();
#ifdef FIXED
  __syncthreads();
#endif
  if (warp() == 0) release(columns, 32);  // <- error race
}
