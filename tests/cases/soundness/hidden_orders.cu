// Barriers and waits that order global memory by a way that no pair of accesses shows.
// block: 64
// arch: sm_90a
#include "../roles/hopper.cuh"

__device__ __forceinline__ void raise_flag(uint32_t flag) {
  asm volatile("st.release.cluster.shared::cluster.u32 [%0], 1;" ::"r"(flag) : "memory");
}

__device__ __forceinline__ void await_flag(const int* flag) {
  for (int raised = 0; raised == 0;)
    asm volatile("ld.acquire.cluster.shared.u32 %0, [%1];" : "=r"(raised) : "r"(shared_address(flag)) : "memory");
}

// flags: --cluster 2 --assume-noalias
// barriers-after: 2
extern "C" __global__ void flag_in_the_peer(int* data, int* out) {
  __shared__ int flag;
  if (threadIdx.x == 0) flag = 0;
  cluster_sync();
  data[blockIdx.x * 64 + threadIdx.x] = threadIdx.x;
  __syncthreads();  // <- needed
  if (threadIdx.x == 0) {
    raise_flag(in_partner(&flag));
    await_flag(&flag);
  }
  __syncthreads();  // <- needed
  out[blockIdx.x * 64 + threadIdx.x] = data[(blockIdx.x ^ 1) * 64 + threadIdx.x];
  cluster_sync();
}

// waits-after: 0 0
extern "C" __global__ void flag_after_a_bulk_store(int* data, int* out) {
  __shared__ __align__(128) int tile[64];
  __shared__ int flag;
  if (threadIdx.x == 0) flag = 0;
  tile[threadIdx.x] = threadIdx.x;
  proxy_fence();
  __syncthreads();
  if (threadIdx.x == 0) {
    bulk_store(data, tile, sizeof tile);
    asm volatile("cp.async.bulk.wait_group 0;" ::: "memory");  // <- needed
    raise_flag(shared_address(&flag));
    await_bulk_reads();
  } else if (threadIdx.x == 32) {
    await_flag(&flag);
    asm volatile("st.global.u32 [%0], %1;" ::"l"(out), "r"(__ldcg(data + blockIdx.x)) : "memory");
  }
}

// barriers-after: 2
extern "C" __global__ void one_thread_awaits_the_earlier_grid(const int* __restrict__ in, int* out) {
  if (threadIdx.x == 0) asm volatile("griddepcontrol.wait;" ::: "memory");
  __syncthreads();  // <- needed
  __shared__ int tile[64];
  tile[threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = tile[63 - threadIdx.x];
}

// barriers-after: 1
extern "C" __global__ void read_only_load_of_what_it_overwrites(int* data) {
  const int value = __ldg(data + 63 - threadIdx.x);
  __syncthreads();  // <- needed
  data[threadIdx.x] = value;
}

// barriers-after: 3
extern "C" __global__ void one_warp_meets_after_the_earlier_grid(const int* __restrict__ in, int* out) {
  __shared__ int tile[64];
  if (threadIdx.x == 0) asm volatile("griddepcontrol.wait;" ::: "memory");
  if (threadIdx.x < 32) named_sync(1, 32);
  __syncthreads();  // <- needed
  tile[threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = tile[63 - threadIdx.x];
}

__device__ __forceinline__ void send_word(int* word, Mbarrier* barrier) {
  if (threadIdx.x != 0) return;
  asm volatile("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.u32 [%0], 1, [%1];"
               :
               : "r"(in_partner(word)), "r"(in_partner(barrier))
               : "memory");
}

__device__ __forceinline__ void expect_word(Mbarrier* barrier) {
  if (threadIdx.x == 0) {
    init(barrier, 1);
    arrive_expecting(barrier, 4);
  }
  cluster_sync();
}

// flags: --cluster 2 --allow proxy-fence
// barriers-after: 2
extern "C" __global__ void another_thread_fences_the_asynchronous_store(int* out) {
  __shared__ __align__(16) int words[4];
  __shared__ Mbarrier barrier;
  expect_word(&barrier);
  send_word(words, &barrier);
  if (threadIdx.x == 0) WAIT_FOR_FIRST_PHASE(".acquire.cluster", &barrier);
  __syncthreads();  // <- needed
  if (threadIdx.x == 32) asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  __syncthreads();  // <- needed
  if (threadIdx.x == 0) {
    bulk_store(out + 4 * blockIdx.x, words, sizeof words);
    await_bulk_reads();
  }
  cluster_sync();
}

// The ISA leaves open whether `st.async` publishes the earlier store.
// flags: --cluster 2
// verdict: unproved
extern "C" __global__ void asynchronous_store_as_a_flag(int* out) {
  __shared__ int flag, data;
  __shared__ Mbarrier barrier;
  expect_word(&barrier);
  if (threadIdx.x == 0) store_to_cluster(in_partner(&data), 1);
  send_word(&flag, &barrier);
  WAIT_FOR_FIRST_PHASE(".acquire.cluster", &barrier);
  out[blockIdx.x * 64 + threadIdx.x] = data;
  cluster_sync();
}
