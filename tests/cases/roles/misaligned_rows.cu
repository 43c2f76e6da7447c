// A ring whose rows land as far into their slots as they are misaligned in global memory.
// block: 64
// arch: sm_90a
#include "hopper.cuh"

template <int SlotBytes>
__device__ __forceinline__ void pass_rows(const char* in, char* out, int rows, int pitch) {
  __shared__ char ring[3][SlotBytes];
  __shared__ Mbarrier full[2], empty[2];
  const int lane = threadIdx.x % 32;
  if (threadIdx.x < 2) init(&full[threadIdx.x], 32), init(&empty[threadIdx.x], 32);
  __syncthreads();
#pragma unroll 1
  for (int row = 0, slot = 0, parity = 0; row < rows; ++row, parity ^= slot, slot ^= 1) {
    char* place = ring[slot] + reinterpret_cast<size_t>(in + row * pitch) % 16;
    if (threadIdx.x < 32) {
      wait(&empty[slot], parity ^ 1);
      place[lane] = in[row * pitch + lane];
      arrive(&full[slot]);
    } else {
      wait(&full[slot], parity);
      out[row * 32 + lane] = place[31 - lane];
      arrive(&empty[slot]);
    }
  }
}

// verdict: faulty|unproved
extern "C" __global__ void shifted_into_the_next_slot(const char* in, char* out, int rows, int pitch) {
  pass_rows<46>(in, out, rows, pitch);  // <- error|warning|note race
}

extern "C" __global__ void shifted_within_its_slot(const char* in, char* out, int rows, int pitch) {
  pass_rows<47>(in, out, rows, pitch);
}
