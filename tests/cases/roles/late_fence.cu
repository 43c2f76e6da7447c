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
