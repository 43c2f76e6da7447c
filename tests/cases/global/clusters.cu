// The blocks of a cluster are still several blocks.
// arch: sm_90
// block: 128
// global: faulty|unproved

__device__ __forceinline__ void meet_cluster() {
  asm volatile("barrier.cluster.arrive;\nbarrier.cluster.wait;" ::: "memory");
}

extern "C" __cluster_dims__(2) __global__ void block_scope_for_a_cluster(int* sums) {
  meet_cluster();
  atomicAdd_block(sums + blockIdx.x / 2, 1);
}

// global: proved
extern "C" __cluster_dims__(2) __global__ void block_scope_for_a_block(int* sums) {
  meet_cluster();
  atomicAdd_block(sums + blockIdx.x, 1);
}

// global: proved
extern "C" __cluster_dims__(2) __global__ void cluster_scope_for_a_cluster(int* sums) {
  meet_cluster();
  asm volatile("red.relaxed.cluster.global.add.u32 [%0], 1;" ::"l"(sums + blockIdx.x / 2) : "memory");
}

extern "C" __cluster_dims__(1, 2) __global__ void cluster_along_an_unread_axis(int* sums) {
  sums[blockIdx.x * blockDim.x + threadIdx.x] += 1;
}
