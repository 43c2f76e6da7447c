// Misuses of one mbarrier, and of the copies that it tracks.
// block: 64
// arch: sm_90a
#include "hopper.cuh"

// verdict: faulty
extern "C" __global__ void used_before_init(int* out) {
  __shared__ Mbarrier barrier;
  if (threadIdx.x == 0) init(&barrier, 64);
#ifdef FIXED
  __syncthreads();
#endif
  arrive(&barrier);  // <- error mbarrier-misuse
  wait(&barrier, 0);
  out[threadIdx.x] = 0;
}

// verdict: faulty
extern "C" __global__ void expects_too_many_bytes(const int* in, int* out) {
  __shared__ __align__(128) int tile[64];
  __shared__ Mbarrier barrier;
  if (threadIdx.x == 0) init(&barrier, 1);
  proxy_fence();
  __syncthreads();
  if (threadIdx.x == 0) {
#ifdef FIXED
    arrive_expecting(&barrier, 256);
#else
    arrive_expecting(&barrier, 512);
#endif
    bulk_load(shared_address(tile), in, 256, &barrier);
  }
  wait(&barrier, 0);  // <- error deadlock
  out[threadIdx.x] = tile[threadIdx.x];
}

// verdict: unproved
// mentions: multiple of 16
extern "C" __global__ void ragged_bulk_copy(const int* in, int* out) {
  __shared__ __align__(128) int tile[64];
  __shared__ Mbarrier barrier;
  if (threadIdx.x == 0) init(&barrier, 1);
  __syncthreads();
  if (threadIdx.x == 0) arrive_expecting(&barrier, 200), bulk_load(shared_address(tile), in, 200, &barrier);
  wait(&barrier, 0);
  out[threadIdx.x] = tile[threadIdx.x];
}

// verdict: faulty
extern "C" __global__ void stored_without_proxy_fence(int* out) {
  __shared__ __align__(128) int tile[64];
  tile[threadIdx.x] = threadIdx.x;  // <- error proxy-fence
#ifdef FIXED
  proxy_fence();
#endif
  __syncthreads();
  if (threadIdx.x == 0) bulk_store(out, tile, 256), await_bulk_reads();  // <- error proxy-fence
}
