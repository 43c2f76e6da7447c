// Loads, stores and products in tensor memory are in flight until their own kind of wait.
// block: 128
// arch: sm_100a
#include "blackwell.cuh"

// verdict: faulty
extern "C" __global__ void store_awaited_as_a_load(int* out) {
  __shared__ uint32_t slot;
  const uint32_t columns = allocate_for_block(&slot, 32);
  store_column(own_lanes(columns), 1);  // <- error async-hazard
#ifdef FIXED
  await_stores();
#else
  await_loads();
#endif
  out[threadIdx.x] = load_column(own_lanes(columns));  // <- error async-hazard
  await_loads();
  await_stores();
  release_for_block(columns, 32);
}

// Using the register is legal, but does not give the columns back.
// verdict: faulty
extern "C" __global__ void freed_under_a_load(int* out) {
  __shared__ uint32_t slot;
  const uint32_t columns = allocate_for_block(&slot, 32);
  out[threadIdx.x] = load_column(own_lanes(columns));  // <- error async-hazard
#ifdef FIXED
  await_loads();
#endif
  release_for_block(columns, 32);
}

// verdict: faulty
extern "C" __global__ void barrier_in_place_of_the_commit(int* out) {
  __shared__ uint32_t slot;
  __shared__ Tile tile;
  __shared__ Mbarrier done;
  if (threadIdx.x == 0) init(&done, 1);
  const uint32_t sums = allocate_for_block(&slot, 32);
  if (threadIdx.x == 0) {
    multiply(sums, &tile);  // <- error async-hazard
    commit(&done);
  }
#ifdef FIXED
  wait(&done, 0);
#else
  __syncthreads();
#endif
  out[threadIdx.x] = load_column(own_lanes(sums) + 31);  // <- error async-hazard
  await_loads();
  wait(&done, 0);
  release_for_block(sums, 32);
}

// verdict: faulty
extern "C" __global__ void committed_by_another_thread() {
  __shared__ uint32_t slot;
  __shared__ Tile tile;
  __shared__ Mbarrier done;
  if (threadIdx.x == 0) init(&done, 1);
  const uint32_t sums = allocate_for_block(&slot, 32);
  if (threadIdx.x == 0) multiply(sums, &tile);  // <- error async-hazard, warning copy-in-flight-at-exit
  __syncthreads();
#ifdef FIXED
  if (threadIdx.x == 0) commit(&done);
#else
  if (threadIdx.x == 1) commit(&done);
#endif
  wait(&done, 0);
  release_for_block(sums, 32);  // <- error async-hazard
}

// verdict: faulty
extern "C" __global__ void operand_without_a_proxy_fence(const int* in) {
  __shared__ uint32_t slot;
  __shared__ Tile tile;
  __shared__ Mbarrier done;
  if (threadIdx.x == 0) init(&done, 1);
  tile.words[threadIdx.x] = in[threadIdx.x];  // <- error proxy-fence
#ifdef FIXED
  proxy_fence();
#endif
  const uint32_t sums = allocate_for_block(&slot, 32);
  if (threadIdx.x == 0) {
    multiply(sums, &tile);  // <- error proxy-fence
    commit(&done);
  }
  wait(&done, 0);
  release_for_block(sums, 32);
}

// A product follows a copy in order, but not a product that writes its factor.
// verdict: faulty
extern "C" __global__ void factor_from_an_earlier_product() {
  __shared__ uint32_t slot;
  __shared__ Tile tile;
  __shared__ Mbarrier done;
  if (threadIdx.x == 0) init(&done, 1);
  const uint32_t sums = allocate_for_block(&slot, 64);
  if (threadIdx.x == 0) {
#ifdef FIXED
    copy_to_columns(sums + 32, &tile);
#else
    multiply(sums + 32, &tile, 128, 8);  // <- error async-hazard
#endif
    multiply_columns(sums, sums + 32, &tile);  // <- error async-hazard
    commit(&done);
  }
  wait(&done, 0);
  release_for_block(sums, 64);
}

// A stage is free once a commit says so, and not when its product has been started.
// verdict: faulty
extern "C" __global__ void ring(const Tile* in, int* out, int tiles) {
  constexpr int kStages = 2;
  __shared__ uint32_t slot;
  __shared__ Tile stages[kStages];
  __shared__ Mbarrier full[kStages], empty[kStages], done;
  if (threadIdx.x == 64) {
    for (int s = 0; s < kStages; ++s) init(&full[s], 1), init(&empty[s], 1);
    init(&done, 1);
  }
  const uint32_t sums = allocate_for_block(&slot, 32);
  if (threadIdx.x == 0) {
#pragma unroll 1
    for (unsigned k = 0; k < tiles; ++k) {
      const unsigned s = k % kStages;
      wait(&empty[s], k / kStages % 2 ^ 1);
      arrive_expecting(&full[s], sizeof(Tile));
      bulk_load(shared_address(&stages[s]), in + k, sizeof(Tile), &full[s]);  // <- error async-hazard
    }
  } else if (threadIdx.x == 32) {
#pragma unroll 1
    for (unsigned k = 0; k < tiles; ++k) {
      const unsigned s = k % kStages;
      wait(&full[s], k / kStages % 2);
      multiply(sums, &stages[s]);  // <- error async-hazard
#ifdef FIXED
      commit(&empty[s]);
#else
      arrive(&empty[s]);
#endif
    }
    commit(&done);
  }
  __syncwarp();
  wait(&done, 0);
  out[threadIdx.x] = load_column(own_lanes(sums));
  await_loads();
  release_for_block(sums, 32);
}

// verdict: faulty
extern "C" __global__ void zeros_read_too_early(int* out) {
  __shared__ __align__(16) int counts[128];
  if (threadIdx.x == 0) fill_with_zeros(counts, sizeof counts);  // <- error race
#ifdef FIXED
  __syncthreads();
#endif
  out[threadIdx.x] = counts[threadIdx.x];  // <- error race
}

// This has failed on hardware, so it is not among the common warnings.
// verdict: unproved
// flags: --allow common
extern "C" __global__ void refilled_without_a_proxy_fence(const int* in, int* out) {
  __shared__ __align__(16) int row[128];
  __shared__ Mbarrier full;
  if (threadIdx.x == 0) init(&full, 1);
  __syncthreads();
  int sum = 0;
  for (int k = 0; k < 2; ++k) {
    if (threadIdx.x == 0) {
      arrive_expecting(&full, sizeof row);
      bulk_load(shared_address(row), in + 128 * k, sizeof row, &full);  // <- warning proxy-fence
    }
    wait(&full, k);
    sum += row[127 - threadIdx.x];
#ifdef FIXED
    proxy_fence();
#endif
    __syncthreads();
  }
  out[threadIdx.x] = sum;
}
