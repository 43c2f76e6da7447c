// `--allow proxy-fence` accepts another thread's fence only if that comes after the writes.
// block: 64
// arch: sm_90a
// flags: --allow proxy-fence
#include "hopper.cuh"

// verdict: faulty
extern "C" __global__ void issuer_fences_before_the_barrier(int* out) {
  __shared__ __align__(128) int tile[64];
  tile[threadIdx.x] = out[threadIdx.x] + 1;  // <- error proxy-fence
#ifndef FIXED
  if (threadIdx.x == 0) proxy_fence();
#endif
  __syncthreads();
  if (threadIdx.x != 0) return;
#ifdef FIXED
  proxy_fence();
#endif
  bulk_store(out, tile, sizeof tile);
  await_bulk_reads();
}

// A read whose fence is late in some turns and missing in others is no worse than one that is never fenced.
extern "C" __global__ void late_fence_in_some_turns(const int* in, int* out, int tiles) {
  __shared__ __align__(128) int tile[64];
  __shared__ Mbarrier full;
  if (threadIdx.x == 0) init(&full, 1);
  int sum = 0;
#pragma unroll 1
  for (int turn = 0; turn < tiles; ++turn) {
    __syncthreads();
    if (threadIdx.x == 0) {
      if (turn % 2 == 0) proxy_fence();
      arrive_expecting(&full, sizeof tile);
      bulk_load(shared_address(tile), in + turn * 64, sizeof tile, &full);
    }
    wait(&full, turn % 2);
    sum += tile[threadIdx.x];
  }
  out[threadIdx.x] = sum;
}
