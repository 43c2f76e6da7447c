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
