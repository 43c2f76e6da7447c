// The kernels that the test programs launch.

#include <cuda.h>

// Right for any one-dimensional block with that many floats of dynamic shared memory.
extern "C" __global__ void mirror(float* data) {
  extern __shared__ float row[];
  float* mine = data + blockIdx.x * blockDim.x + threadIdx.x;
  row[threadIdx.x] = *mine;
  __syncthreads();
  *mine = row[blockDim.x - 1 - threadIdx.x];
}

// Right for one warp only.
extern "C" __global__ void fold(float* data) {
  __shared__ float cells[1024];
  cells[threadIdx.x] = data[threadIdx.x];
  __syncwarp();
  data[threadIdx.x] += cells[blockDim.x - 1 - threadIdx.x];
}

struct Fields {
  const float* source;
  int count;
  int unread;
  float scale;
  int64_t stride;
  const float* bias;
  uint32_t halves[2];  // Of an address
  uintptr_t opaque;    // An address that is only stored
};

extern "C" __global__ void scale(Fields fields, float* out, uintptr_t* log) {
  if (static_cast<int>(threadIdx.x) >= fields.count) return;
  const float bias = fields.bias == nullptr ? 0 : *fields.bias;
  out[threadIdx.x] = fields.scale * fields.source[threadIdx.x * fields.stride] + bias;
  *log = fields.opaque * (fields.halves[0] ^ fields.halves[1]);
}

struct Maps {
  int row;
  CUtensorMap first;
  char gap[100];
  CUtensorMap second;
};

__device__ void store_tile(const CUtensorMap* map, const char* tile, int row) {
  asm volatile("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {0, %1}], [%2];" ::"l"(map), "r"(row),
               "r"(static_cast<uint32_t>(__cvta_generic_to_shared(tile)))
               : "memory");
}

extern "C" __global__ void store_tiles(const __grid_constant__ Maps maps, const CUtensorMap* third) {
#if __CUDA_ARCH__ >= 900
  __shared__ alignas(128) char tile[4096];
  if (threadIdx.x != 0) return;
  for (const CUtensorMap* map : {&maps.first, &maps.second, third}) store_tile(map, tile, maps.row);
  asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::: "memory");
#endif
}
