// A block takes over the work of launches that it cancels, until there are none.
// block: 64
// arch: sm_100a
#include "blackwell.cuh"

// verdict: faulty
extern "C" __global__ void asks_again_while_the_answer_is_read(int* out) {
  __shared__ uint4 answer;
  __shared__ Mbarrier answered;
  if (threadIdx.x == 0) init(&answered, 1);
  __syncthreads();
  int block = blockIdx.x;
  for (int parity = 0;; parity ^= 1) {
    if (threadIdx.x == 0) {
      arrive_expecting(&answered, sizeof answer);
      TRY_CANCEL("", &answer, &answered);  // <- error race|async-hazard
    }
    out[block * 64 + threadIdx.x] = 1;
    wait(&answered, parity);
#ifndef FIXED
    __syncthreads();
#endif
    const bool has_more = read_answer(&answer, block);  // <- error race|async-hazard
    proxy_fence();
#ifdef FIXED
    __syncthreads();
#endif
    if (!has_more) return;
  }
}

// verdict: unproved
// flags: --allow common
extern "C" __global__ void answer_read_without_a_proxy_fence(int* out) {
  __shared__ uint4 answer;
  __shared__ Mbarrier answered;
  if (threadIdx.x == 0) init(&answered, 1);
  __syncthreads();
  int block = blockIdx.x;
  for (int parity = 0;; parity ^= 1) {
    if (threadIdx.x == 0) {
      arrive_expecting(&answered, sizeof answer);
      TRY_CANCEL("", &answer, &answered);  // <- warning proxy-fence
    }
    out[block * 64 + threadIdx.x] = 1;
    wait(&answered, parity);
    const bool has_more = read_answer(&answer, block);
#ifdef FIXED
    proxy_fence();
#endif
    __syncthreads();
    if (!has_more) return;
  }
}

// Only a shared answer makes both blocks take the same branch.
// verdict: faulty|unproved
// flags: --cluster 2 --allow common
extern "C" __global__ void each_block_asks_for_itself() {
  __shared__ uint4 answer;
  __shared__ Mbarrier answered, met;
  if (threadIdx.x == 0) init(&answered, 1), init(&met, 1), arrive_expecting(&answered, sizeof answer);
  cluster_sync();
#ifdef FIXED
  if (threadIdx.x == 0 && __clusterRelativeBlockRank() == 0) TRY_CANCEL(".multicast::cluster::all", &answer, &answered);
#else
  if (threadIdx.x == 0) TRY_CANCEL("", &answer, &answered);
#endif
  wait(&answered, 0);
  int block = 0;
  if (read_answer(&answer, block)) {
    if (threadIdx.x == 0) ARRIVE_IN_CLUSTER(".release.cluster", in_partner(&met));
    WAIT_FOR_FIRST_PHASE(".acquire.cluster", &met);  // <- error|note deadlock
  }
  cluster_sync();
}

// A request is undefined once one has been seen to fail.
// verdict: unproved
extern "C" __global__ void asks_again_after_a_refusal(int* out) {
  __shared__ uint4 answer;
  __shared__ Mbarrier answered;
  if (threadIdx.x == 0) init(&answered, 1);
  __syncthreads();
  for (int parity = 0, block = 0; parity < 2; ++parity) {
    if (threadIdx.x == 0) {
      arrive_expecting(&answered, sizeof answer);
      TRY_CANCEL("", &answer, &answered);
    }
    wait(&answered, parity);
    const bool has_more = read_answer(&answer, block);
    proxy_fence();
    __syncthreads();
    if (has_more) out[block * 64 + threadIdx.x] = 1;
#ifdef FIXED
    if (!has_more) return;
#endif
  }
}
