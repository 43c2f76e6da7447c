// Kernels whose proofs need more and more of what their launches have in common.

extern "C" __global__ void for_all(float* data, int rows) {
  __shared__ float tile[64];
  for (int row = 0; row < rows; ++row) {
    tile[threadIdx.x] = data[64 * row + threadIdx.x];
    __syncthreads();
    data[64 * row + threadIdx.x] = tile[63 - threadIdx.x];
    __syncthreads();
  }
}

extern "C" __global__ void under_a_condition(float* data, int pitch) {
  extern __shared__ float pool[];
  float* row = pool + threadIdx.y * pitch;
  row[threadIdx.x] = data[32 * threadIdx.y + threadIdx.x];
  __syncwarp();
  data[32 * threadIdx.y + threadIdx.x] = row[threadIdx.x ^ 1];
}

extern "C" __global__ void for_the_values(float* data, int step) {
  __shared__ float tile[64];
  tile[threadIdx.x * step % 64] = data[threadIdx.x];
  __syncthreads();
  data[threadIdx.x] = tile[threadIdx.x];
}

extern "C" __global__ void second_tile_races(float* data, int rows) {
  __shared__ float tile[64];
  for (int row = 0; row < rows; ++row) {
    tile[threadIdx.x] = data[64 * row + threadIdx.x];
    __syncthreads();
    data[64 * row + threadIdx.x] = tile[63 - threadIdx.x];
  }
}

// The barrier is idle only with the argument that is recorded.
extern "C" __global__ void keeps_its_barrier(float* data, int distance) {
  __shared__ float tile[64];
  tile[threadIdx.x] = data[threadIdx.x];
  __syncthreads();
  data[threadIdx.x] = tile[(threadIdx.x + distance) % 64];
}

int main() {
  float* data = nullptr;
  cudaMalloc(&data, 4096);
  for_all<<<1, 64>>>(data, 1);
  for (const int pitch : {32, 40}) under_a_condition<<<1, dim3(32, 2), 2 * pitch * sizeof(float)>>>(data, pitch);
  for (const int step : {3, 5}) for_the_values<<<1, 64>>>(data, step);
  second_tile_races<<<1, 64>>>(data, 1);
  keeps_its_barrier<<<1, 64>>>(data, 0);
}
