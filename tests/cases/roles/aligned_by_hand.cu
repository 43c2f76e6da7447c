// Dynamic shared memory that the kernel aligns itself, with the mbarrier inside it.
// block: 64
// arch: sm_90a
#include "hopper.cuh"

extern __shared__ char raw[];

__device__ __forceinline__ void load_tile(char* tile, char* word, const int* in, int* out) {
  auto* barrier = reinterpret_cast<Mbarrier*>(word);
  if (threadIdx.x == 0) init(barrier, 1);
  __syncthreads();
  if (threadIdx.x == 0) {
    arrive_expecting(barrier, 256);
    bulk_load(shared_address(tile), in, 256, barrier);
  }
  wait(barrier, 0);
  out[threadIdx.x] = reinterpret_cast<int*>(tile)[threadIdx.x];
}

extern "C" __global__ void rounds_the_pointer(const int* in, int* out) {
  char* tile = reinterpret_cast<char*>((reinterpret_cast<uintptr_t>(raw) + 127) & ~uintptr_t{127});
  load_tile(tile, tile + 256, in, out);
}

extern "C" __global__ void adds_padding(const int* in, int* out) {
  char* tile = raw + (1024 - shared_address(raw) % 1024) % 1024;
  load_tile(tile, tile + 256, in, out);
}

extern "C" __global__ void adds_the_distance(const int* in, int* out) {
  char* tile = raw + (((shared_address(raw) + 1023) & ~1023U) - shared_address(raw));
  load_tile(tile, tile + 256, in, out);
}

// verdict: faulty|unproved
extern "C" __global__ void mbarrier_forgets_the_padding(const int* in, int* out) {
  load_tile(raw + (1024 - shared_address(raw) % 1024) % 1024, raw + 256, in, out);
}
