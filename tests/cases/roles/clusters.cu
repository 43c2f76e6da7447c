// Two blocks that reach into each other's shared memory.
// block: 64
// arch: sm_90a
// flags: --cluster 2
#include "hopper.cuh"

// verdict: faulty
extern "C" __global__ void block_barrier_for_a_peer(int* out) {
  __shared__ int tile[64];
  cluster_sync();
  tile[threadIdx.x] = threadIdx.x;  // <- error race
#ifdef FIXED
  cluster_sync();
#else
  __syncthreads();
#endif
  out[blockIdx.x * 64 + threadIdx.x] = load_from_cluster(in_partner(&tile[threadIdx.x]));  // <- error race
  cluster_sync();
}

// verdict: faulty
extern "C" __global__ void leaves_while_it_is_read(int* out) {
  __shared__ int tile[64];
  tile[threadIdx.x] = threadIdx.x;
  cluster_sync();
  out[blockIdx.x * 64 + threadIdx.x] = load_from_cluster(in_partner(&tile[threadIdx.x]));  // <- error peer-exit
#ifdef FIXED
  cluster_sync();
#endif
}

// verdict: unproved
// mentions: stores an address
extern "C" __global__ void peers_in_a_table(int* out) {
  __shared__ int tile[64];
  __shared__ int* tiles[2];
  if (threadIdx.x < 2) tiles[threadIdx.x] = static_cast<int*>(__cluster_map_shared_rank(tile, threadIdx.x));
  cluster_sync();
  tile[threadIdx.x] = threadIdx.x;
  __syncthreads();
  out[blockIdx.x * 64 + threadIdx.x] = tiles[0][threadIdx.x] + tiles[1][threadIdx.x];
  cluster_sync();
}

// verdict: unproved
// mentions: name a block
extern "C" __global__ void peer_named_by_a_mask(int* out) {
  __shared__ int tile[64];
  const uint32_t own = shared_address(&tile[threadIdx.x]);
  asm volatile("" ::"r"(own));
  if (out[threadIdx.x] > 0) tile[threadIdx.x] = out[64];
  __syncthreads();
  out[blockIdx.x * 64 + threadIdx.x] = load_from_cluster(own & 0xFEFFFFFF);
}

// verdict: unproved
// mentions: only within its block
extern "C" __global__ void block_scoped_atomic(int* out) {
  __shared__ int total;
  if (threadIdx.x == 0) total = 0;
  cluster_sync();
  int* first = static_cast<int*>(__cluster_map_shared_rank(&total, 0));
#ifdef FIXED
  atomicAdd(first, 1);
#else
  atomicAdd_block(first, 1);
#endif
  cluster_sync();
  out[blockIdx.x * 64 + threadIdx.x] = total;
}

// verdict: unproved
// mentions: not in the block it writes to
extern "C" __global__ void signals_its_own_mbarrier(const int* in, int* out) {
  __shared__ __align__(128) int tile[64];
  __shared__ Mbarrier barrier;
  if (threadIdx.x == 0) init(&barrier, 1);
  proxy_fence();
  cluster_sync();
  if (threadIdx.x == 0) arrive_expecting(&barrier, 256), bulk_load(in_partner(tile), in, 256, &barrier);
  wait(&barrier, 0);
  cluster_sync();
  out[blockIdx.x * 64 + threadIdx.x] = tile[threadIdx.x];
}
