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

// The mask clears the lowest bit of the block's rank.
// verdict: faulty
extern "C" __global__ void peer_named_by_a_mask(const int* in, int* out) {
  __shared__ int tile[64];
  const uint32_t own = shared_address(&tile[threadIdx.x]);
  asm volatile("" ::"r"(own));
  if (in[threadIdx.x] > 0) tile[threadIdx.x] = in[64];  // <- error race
  __syncthreads();
  out[blockIdx.x * 64 + threadIdx.x] = load_from_cluster(own & 0xFEFFFFFF);  // <- error race, error peer-exit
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

// verdict: unproved
extern "C" __global__ void waits_at_block_scope(int* out) {
  __shared__ int tile[64];
  __shared__ Mbarrier barrier;
  if (threadIdx.x == 0) init(&barrier, 64);
  cluster_sync();
  store_to_cluster(in_partner(&tile[threadIdx.x]), 1);
  ARRIVE_IN_CLUSTER(".release.cluster", in_partner(&barrier));
#ifdef FIXED
  WAIT_FOR_FIRST_PHASE(".acquire.cluster", &barrier);
#else
  wait(&barrier, 0);  // <- warning cluster-scope
#endif
  out[blockIdx.x * 64 + threadIdx.x] = tile[threadIdx.x];
}

// verdict: unproved
extern "C" __global__ void awaits_a_peers_store_at_block_scope(int* out) {
  __shared__ int tile[64];
  __shared__ Mbarrier barrier;
  if (threadIdx.x == 0) init(&barrier, 1), arrive_expecting(&barrier, 256);
  cluster_sync();
  asm volatile("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.u32 [%0], 1, [%1];"
               :
               : "r"(in_partner(&tile[threadIdx.x])), "r"(in_partner(&barrier))
               : "memory");
#ifdef FIXED
  WAIT_FOR_FIRST_PHASE(".acquire.cluster", &barrier);
#else
  wait(&barrier, 0);  // <- warning cluster-scope
#endif
  out[blockIdx.x * 64 + threadIdx.x] = tile[threadIdx.x];
}

// verdict: faulty
extern "C" __global__ void fences_only_its_own_block(int* out) {
  __shared__ __align__(128) int tile[64];
  cluster_sync();
  store_to_cluster(in_partner(&tile[threadIdx.x]), 1);  // <- error proxy-fence
#ifdef FIXED
  asm volatile("fence.proxy.async.shared::cluster;" ::: "memory");
#else
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
#endif
  cluster_sync();
  if (threadIdx.x == 0) bulk_store(out + blockIdx.x * 64, tile, 256), await_bulk_reads();
}

// verdict: unproved
// mentions: name a block
extern "C" __global__ void peer_named_by_a_parameter(int* out, uint32_t bits) {
  __shared__ __align__(256) int tile[64];
  tile[threadIdx.x] = out[blockIdx.x * 64 + threadIdx.x];
  __syncthreads();
#ifdef FIXED
  bits &= 0xFC;
#endif
  out[blockIdx.x * 64 + threadIdx.x] = load_from_cluster(shared_address(&tile[threadIdx.x]) ^ bits);
}

// verdict: unproved
// mentions: name a block
extern "C" __global__ void peer_at_a_given_distance(int* out, uint32_t distance) {
  __shared__ int tile[64];
  tile[threadIdx.x] = out[threadIdx.x];
  cluster_sync();
#ifdef FIXED
  out[blockIdx.x * 64 + threadIdx.x] = load_from_cluster(in_partner(tile) + distance);
  cluster_sync();
#else
  out[blockIdx.x * 64 + threadIdx.x] = load_from_cluster(shared_address(tile) + distance);
#endif
}

// verdict: unproved
// mentions: which block
extern "C" __global__ void peer_address_as_a_parameter(int* out, uint32_t address) {
  out[blockIdx.x * 64 + threadIdx.x] = load_from_cluster(address);
}

// verdict: unproved
extern "C" __global__ void store_after_the_fence(int* out) {
  __shared__ int tile[64];
  asm volatile("fence.acq_rel.cluster;" ::: "memory");
  tile[threadIdx.x] = threadIdx.x;
#ifdef FIXED
  asm volatile("fence.acq_rel.cluster;" ::: "memory");
#endif
  asm volatile("barrier.cluster.arrive.relaxed; barrier.cluster.wait;" ::: "memory");
  out[blockIdx.x * 64 + threadIdx.x] = load_from_cluster(in_partner(&tile[threadIdx.x]));
  cluster_sync();
}

// verdict: unproved
extern "C" __global__ void relaxed_wait_without_a_fence(int* out) {
  __shared__ int tile[64];
  __shared__ Mbarrier barrier;
  if (threadIdx.x == 0) init(&barrier, 64);
  cluster_sync();
  store_to_cluster(in_partner(&tile[threadIdx.x]), 1);
  __threadfence();
  ARRIVE_IN_CLUSTER(".relaxed.cluster", in_partner(&barrier));
  WAIT_FOR_FIRST_PHASE(".relaxed.cluster", &barrier);
#ifdef FIXED
  __threadfence();
#endif
  out[blockIdx.x * 64 + threadIdx.x] = tile[threadIdx.x];
}

// verdict: unproved
extern "C" __global__ void releases_only_its_own_memory(int* out) {
  __shared__ int tile[64];
  cluster_sync();
#ifdef FIXED
  tile[threadIdx.x] = threadIdx.x;
#else
  store_to_cluster(in_partner(&tile[threadIdx.x ^ 32]), 1);
#endif
  asm volatile("fence.release.sync_restrict::shared::cta.cluster;" ::: "memory");
  asm volatile("barrier.cluster.arrive.relaxed; barrier.cluster.wait;" ::: "memory");
  out[blockIdx.x * 64 + threadIdx.x] = load_from_cluster(in_partner(&tile[threadIdx.x]));
  cluster_sync();
}

// verdict: unproved
// mentions: peer-exit
extern "C" __global__ void relaxed_barrier_before_the_exit(int* out) {
  __shared__ int tile[64];
  tile[threadIdx.x] = threadIdx.x;
  cluster_sync();
  const int value = load_from_cluster(in_partner(&tile[threadIdx.x]));
#ifdef FIXED
  cluster_sync();
#else
  asm volatile("barrier.cluster.arrive.relaxed; barrier.cluster.wait;" ::: "memory");
#endif
  out[blockIdx.x * 64 + threadIdx.x] = value;
}

// verdict: unproved
extern "C" __global__ void asynchronous_store_then_bulk_store(int* out) {
  __shared__ __align__(128) int tile[64];
  __shared__ Mbarrier barrier;
  if (threadIdx.x == 0) {
    init(&barrier, 1);
    arrive_expecting(&barrier, sizeof tile);
  }
  cluster_sync();
  asm volatile("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.u32 [%0], 1, [%1];"
               :
               : "r"(in_partner(&tile[threadIdx.x])), "r"(in_partner(&barrier))
               : "memory");
  proxy_fence();
  WAIT_FOR_FIRST_PHASE(".acquire.cluster", &barrier);
#ifdef FIXED
  proxy_fence();
#endif
  if (threadIdx.x == 0) {
    bulk_store(out + blockIdx.x * 64, tile, sizeof tile);  // <- warning proxy-fence
    await_bulk_reads();
  }
  cluster_sync();
}

// verdict: unproved
// mentions: where in the cluster
extern "C" __global__ void own_address_handed_to_the_peer(int** slots, int* out) {
  __shared__ int word;
  if (threadIdx.x == 0) slots[blockIdx.x] = &word;
  cluster_sync();
  if (threadIdx.x == 0) {
    *slots[blockIdx.x ^ 1] = 1;
    out[blockIdx.x] = word;
  }
  cluster_sync();
}

// verdict: faulty|unproved
extern "C" __global__ void aligned_barrier_in_two_branches(int* out) {
#ifdef FIXED
  const bool first = threadIdx.x < 32;
#else
  const bool first = threadIdx.x % 2 == 0;
#endif
  if (first) {
    asm volatile("barrier.cluster.arrive.aligned;" ::: "memory");
    out[blockIdx.x * 64 + threadIdx.x] = 1;
    asm volatile("barrier.cluster.wait.aligned;" ::: "memory");
  } else {
    asm volatile("barrier.cluster.arrive.aligned; barrier.cluster.wait.aligned;" ::: "memory");
  }
}

// verdict: faulty|unproved
extern "C" __global__ void volatile_read_of_a_bulk_reduction(int4* out) {
  __shared__ int4 sums, terms;
  __shared__ Mbarrier barrier;
  if (threadIdx.x == 0) {
    init(&barrier, 1);
    arrive_expecting(&barrier, 16);
  }
  cluster_sync();
  if (threadIdx.x == 0) {
    asm volatile(
        "cp.reduce.async.bulk.shared::cluster.shared::cta.mbarrier::complete_tx::bytes.add.u32 [%0], [%1], 16, [%2];" ::
            "r"(in_partner(&sums)),
        "r"(shared_address(&terms)), "r"(in_partner(&barrier))
        : "memory");
  }
#ifdef FIXED
  WAIT_FOR_FIRST_PHASE(".acquire.cluster", &barrier);
#endif
  int4 seen;
  asm volatile("ld.volatile.shared.v4.u32 {%0, %1, %2, %3}, [%4];"
               : "=r"(seen.x), "=r"(seen.y), "=r"(seen.z), "=r"(seen.w)
               : "r"(shared_address(&sums))
               : "memory");
  WAIT_FOR_FIRST_PHASE(".acquire.cluster", &barrier);
  out[blockIdx.x * 64 + threadIdx.x] = seen;
  cluster_sync();
}

// Without its upper bits, the address is the first block's in both.
// verdict: unproved
// mentions: bits of a shared address
extern "C" __global__ void only_the_low_bits_of_an_address() {
  __shared__ Mbarrier barrier;
  const uint32_t address = shared_address(&barrier) & 0xfff;
  if (threadIdx.x == 0) asm volatile("mbarrier.init.shared.b64 [%0], 64;" ::"r"(address) : "memory");
  cluster_sync();
  ARRIVE_IN_CLUSTER(".release.cluster", address);
  cluster_sync();
}
