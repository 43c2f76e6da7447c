// Orders in a cluster that libraries rely on and the PTX ISA does not give. Each is a warning that `common` accepts.
// block: 64
// arch: sm_90a
#include "hopper.cuh"

__device__ __forceinline__ void init_two(bool fences_the_first) {
  __shared__ Mbarrier first, second;
  if (threadIdx.x == 0) {
    init(&first, 64);
    if (fences_the_first) asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
    init(&second, 64);
  }
  asm volatile("barrier.cluster.arrive.relaxed; barrier.cluster.wait;" ::: "memory");
  ARRIVE_IN_CLUSTER(".release.cluster", in_partner(&first));
  ARRIVE_IN_CLUSTER(".release.cluster", in_partner(&second));
  cluster_sync();
}

// verdict: unproved
// flags: --cluster 2
extern "C" __global__ void init_after_the_fence() {
  init_two(true);  // <- warning mbarrier-misuse
}

// flags: --cluster 2 --allow common
extern "C" __global__ void init_after_the_fence_is_common() { init_two(true); }

// verdict: unproved
// flags: --cluster 2 --allow common
// mentions: outside its lifetime
extern "C" __global__ void no_fence_at_all() { init_two(false); }

// verdict: unproved
// flags: --cluster 2 --allow common
// mentions: outside its lifetime
extern "C" __global__ void fence_after_every_use() {
  init_two(false);
  asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
}

// Lane 0 arrives in block 0 and lane 1 in block 1. One block may see its phase end, and start the next step, while an
// arrival in the other is still on its way.
template <bool kByOneInstruction>
__device__ __forceinline__ void meet_in_both_blocks(int steps) {
  __shared__ Mbarrier met;
  if (threadIdx.x == 0) init(&met, 2);
  cluster_sync();
  unsigned address;
  asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(address) : "r"(shared_address(&met)), "r"(threadIdx.x % 2));
#pragma unroll 1
  for (int step = 0; step < steps && threadIdx.x < 2; ++step) {
    if (kByOneInstruction || threadIdx.x == 0) ARRIVE_IN_CLUSTER(".release.cluster", address);
    if (!kByOneInstruction && threadIdx.x == 1) ARRIVE_IN_CLUSTER(".relaxed.cluster", address);
    wait(&met, step % 2);
  }
  cluster_sync();
}

// verdict: unproved
// flags: --cluster 2 --allow cluster-scope
extern "C" __global__ void lanes_arrive_by_one_instruction(int steps) {
  meet_in_both_blocks<true>(steps);  // <- warning race
}

// flags: --cluster 2 --allow common
extern "C" __global__ void one_instruction_is_common(int steps) { meet_in_both_blocks<true>(steps); }

// verdict: faulty
// flags: --cluster 2 --allow common
extern "C" __global__ void lanes_arrive_by_two_instructions(int steps) {
  meet_in_both_blocks<false>(steps);  // <- error deadlock
}

// Lane 1 says that the first phase is over, but it is lane 0 that ends it. The last wait may then pass at once.
// verdict: faulty|unproved
// flags: --allow common
extern "C" __global__ void lane_speaks_for_one_that_it_has_not_met() {
  __shared__ Mbarrier steps, told;
  if (threadIdx.x == 0) init(&steps, 1), init(&told, 1);
  __syncthreads();
  if (threadIdx.x == 0) arrive(&steps);
#ifdef FIXED
  __syncwarp();
#endif
  if (threadIdx.x == 1) arrive(&told);
  if (threadIdx.x == 2) wait(&steps, 0), arrive(&steps);
  if (threadIdx.x == 32) wait(&told, 0), wait(&steps, 1);
}
