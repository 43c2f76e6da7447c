// An unsigned difference that passes zero wraps by 2^32, which only a power of two divides.
// block: 96

// verdict: faulty
extern "C" __global__ void rotation_by_a_difference(int* data, unsigned shift) {
  __shared__ int row[96];
#ifdef FIXED
  row[(threadIdx.x + shift % 96) % 96] = data[threadIdx.x];
#else
  row[(threadIdx.x - shift) % 96] = data[threadIdx.x];  // <- error race
#endif
  __syncthreads();
  data[threadIdx.x] = row[threadIdx.x];
}

extern "C" __global__ void rotation_by_a_power_of_two(int* data, unsigned shift) {
  __shared__ int row[128];
  row[(threadIdx.x - shift) % 128] = data[threadIdx.x];
  __syncthreads();
  data[threadIdx.x] = row[(threadIdx.x - shift) % 128];
}

// verdict: faulty|unproved
extern "C" __global__ void hash_that_wraps(int* data, unsigned seed) {
  __shared__ int row[97];
  row[(seed * 2654435761U + threadIdx.x) % 97] = data[threadIdx.x];  // <- error|note race
  __syncthreads();
  data[threadIdx.x] = row[threadIdx.x];
}
