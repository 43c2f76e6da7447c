// Two blocks share each product: one thread starts it, and it uses the memory of both.
// block: 128
// arch: sm_100a
// flags: --cluster 2
#define GROUP "2"
#include "blackwell.cuh"

__device__ __forceinline__ bool is_leader() { return __clusterRelativeBlockRank() == 0 && threadIdx.x == 0; }

__device__ __forceinline__ uint32_t allocate_for_pair(uint32_t* slot, Mbarrier* done) {
  if (threadIdx.x == 0) init(done, 1);
  cluster_sync();
  if (warp() == 0) allocate(slot, 32);
  cluster_sync();
  return *slot;
}

__device__ __forceinline__ void release_for_pair(uint32_t sums) {
  cluster_sync();
  if (warp() == 0) release(sums, 32);
}

// verdict: faulty
extern "C" __global__ void commit_for_the_leader_alone() {
  __shared__ uint32_t slot;
  __shared__ Tile tile;
  __shared__ Mbarrier done;
  const uint32_t sums = allocate_for_pair(&slot, &done);
  if (is_leader()) {
    multiply(sums, &tile, 256);
#ifdef FIXED
    commit_to_both(&done);
#else
    commit(&done);
#endif
  }
  wait(&done, 0);  // <- error deadlock
  release_for_pair(sums);
}

// verdict: faulty
extern "C" __global__ void peers_operand_is_not_awaited(const int* in) {
  __shared__ uint32_t slot;
  __shared__ Tile tile;
  __shared__ Mbarrier done;
  const uint32_t sums = allocate_for_pair(&slot, &done);
  tile.words[threadIdx.x] = in[threadIdx.x];  // <- error race|async-hazard
  proxy_fence();
#ifdef FIXED
  cluster_sync();
#else
  __syncthreads();
#endif
  if (is_leader()) {
    multiply(sums, &tile, 256);  // <- error race|async-hazard
    commit_to_both(&done);
  }
  wait(&done, 0);
  release_for_pair(sums);
}

// verdict: faulty
extern "C" __global__ void freed_while_the_peer_loads(int* out) {
  __shared__ uint32_t slot;
  __shared__ Mbarrier done;
  const uint32_t sums = allocate_for_pair(&slot, &done);
  out[blockIdx.x * 128 + threadIdx.x] = load_column(own_lanes(sums));  // <- error race
  await_loads();
#ifdef FIXED
  release_for_pair(sums);
#else
  release_for_block(sums, 32);  // <- error race
#endif
}

// verdict: faulty|unproved
extern "C" __global__ void allocates_before_the_peer_has_started() {
  __shared__ uint32_t slot;
#ifdef FIXED
  cluster_sync();
#endif
  if (warp() == 0) allocate(&slot, 32);  // <- error|note peer-exit
  __syncthreads();
  release_for_pair(slot);
}

// verdict: faulty
extern "C" __global__ void leader_named_by_the_peer_bit() {
  __shared__ Mbarrier ready;
  if (threadIdx.x == 0) init(&ready, 2);
  cluster_sync();
  if (threadIdx.x == 0)
    ARRIVE_IN_CLUSTER(".release.cluster", shared_address(&ready) & 0xFEFFFFFF);  // <- error peer-exit
#ifdef FIXED
  if (is_leader()) WAIT_FOR_FIRST_PHASE(".acquire.cluster", &ready);
#endif
}

// The two warps of a pair's allocation need not wait for each other, so the proof must say what it takes for granted.
// mentions: same columns of tensor memory at once
extern "C" __global__ void multiplies_before_the_peer_has_allocated() {
  __shared__ uint32_t slot;
  __shared__ Tile tile;
  __shared__ Mbarrier done;
  if (threadIdx.x == 0) init(&done, 1);
  cluster_sync();
  const uint32_t sums = allocate_for_block(&slot, 32);
  if (is_leader()) {
    multiply(sums, &tile, 256);
    commit_to_both(&done);
  }
  wait(&done, 0);
  release_for_pair(sums);
}
