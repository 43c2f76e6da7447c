// Block barriers that order only tensor memory, and those that order nothing.
// block: 256
// arch: sm_100a
#include "blackwell.cuh"

// Warps that are four apart share their lanes.
// barriers-after: 3
extern "C" __global__ void hands_columns_to_another_warp(int* out) {
  __shared__ uint32_t slot;
  const uint32_t columns = allocate_for_block(&slot, 32);
  if (warp() < 4) store_column(own_lanes(columns), 1);
  await_stores();
  __syncthreads();  // <- needed
  if (warp() >= 4) out[threadIdx.x] = load_column(own_lanes(columns));
  await_loads();
  release_for_block(columns, 32);
}

// barriers-after: 2
extern "C" __global__ void keeps_columns_to_itself(int* out) {
  __shared__ uint32_t slot;
  const uint32_t columns = allocate_for_block(&slot, 32);
  const uint32_t own = own_lanes(columns) + warp() / 4;
  store_column(own, 1);
  await_stores();
  __syncthreads();  // <- redundant
  out[threadIdx.x] = load_column(own);
  await_loads();
  release_for_block(columns, 32);
}

// The mbarrier already puts the loads after the product.
// barriers-after: 2
extern "C" __global__ void barrier_after_the_commit(int* out) {
  __shared__ uint32_t slot;
  __shared__ Tile tile;
  __shared__ Mbarrier done;
  if (threadIdx.x == 0) init(&done, 1);
  const uint32_t sums = allocate_for_block(&slot, 32);
  if (threadIdx.x == 0) {
    multiply(sums, &tile);
    commit(&done);
  }
  wait(&done, 0);
  __syncthreads();  // <- redundant
  out[threadIdx.x] = load_column(own_lanes(sums));
  await_loads();
  release_for_block(sums, 32);
}
