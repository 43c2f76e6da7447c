// What `--allow common` accepts, each beside a near twin that it must not accept.
// block: 128
// arch: sm_100a
// flags: --allow common
#include "blackwell.cuh"

// mentions: start at column 0
extern "C" __global__ void address_is_ignored() {
  __shared__ uint32_t slot;
  const uint32_t columns = allocate_for_block(&slot, 32);
  store_column(own_lanes(0), 1);
  await_stores();
  release_for_block(columns, 32);
}

// mentions: not its own
extern "C" __global__ void lanes_are_left_out_of_the_address() {
  __shared__ uint32_t slot;
  const uint32_t columns = allocate_for_block(&slot, 32);
  store_column(columns, 1);
  await_stores();
  release_for_block(columns, 32);
}

// verdict: faulty
extern "C" __global__ void initialised_by_many() {
  __shared__ Mbarrier ready;
#ifdef FIXED
  constexpr int kWarps = 1;
#else
  constexpr int kWarps = 2;
#endif
  if (warp() < kWarps) init(&ready, 128);  // <- error mbarrier-misuse|race
  __syncthreads();
  arrive(&ready);
  wait(&ready, 0);
}

// The register that a store needs holds it behind a load, but only behind the load that fills it.
// verdict: faulty
extern "C" __global__ void stores_the_value_of_the_turn_before(int* out, int turns) {
  __shared__ uint32_t slot;
  const uint32_t columns = allocate_for_block(&slot, 32);
  int value = 0;
#pragma unroll 1
  for (int k = 0; k < turns; ++k) {
    const int loaded = load_column(own_lanes(columns));  // <- error async-hazard
#ifdef FIXED
    value = loaded + 1;
#endif
    store_column(own_lanes(columns), value);  // <- error async-hazard
    await_loads();
    await_stores();
    value = loaded + 1;
  }
  out[threadIdx.x] = value;
  release_for_block(columns, 32);
}

// mentions: harmless
extern "C" __global__ void factor_refilled_under_a_product() {
  __shared__ uint32_t slot;
  __shared__ Tile tile;
  __shared__ Mbarrier done;
  if (threadIdx.x == 0) init(&done, 1);
  const uint32_t sums = allocate_for_block(&slot, 64);
  if (threadIdx.x == 0) {
    for (int k = 0; k < 2; ++k) {
      copy_to_columns(sums + 32, &tile);
      multiply_columns(sums, sums + 32, &tile);
    }
    commit(&done);
  }
  wait(&done, 0);
  release_for_block(sums, 64);
}

// verdict: faulty
extern "C" __global__ void only_a_warp_wide_instruction_between(int* out) {
  __shared__ uint32_t slot;
  __shared__ int row[128];
#ifdef FIXED
  constexpr int kPartner = 1;
#else
  constexpr int kPartner = 32;
#endif
  const uint32_t columns = allocate_for_block(&slot, 32);
  row[threadIdx.x] = out[threadIdx.x];  // <- error race
  const int value = load_column(own_lanes(columns));
  await_loads();
  out[threadIdx.x] = value + row[threadIdx.x ^ kPartner];  // <- error race
  release_for_block(columns, 32);
}

// verdict: faulty
extern "C" __global__ void missing_syncwarp(int* out) {
  __shared__ int row[128];
  row[threadIdx.x] = out[threadIdx.x];  // <- error race
#ifdef FIXED
  __syncwarp();
#endif
  out[threadIdx.x] = row[threadIdx.x ^ 1];  // <- error race
}
