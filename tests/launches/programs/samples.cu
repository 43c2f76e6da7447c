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

// `tile >= length` holds in its launch, but only switches the second trip off.
extern "C" __global__ void one_tile_by_chance(float* data, int length, int tile) {
  __shared__ float pool[256];
  for (int begin = 0; begin < length; begin += tile) {
    pool[tile + threadIdx.x] = data[begin + threadIdx.x];
    __syncthreads();
    data[begin + threadIdx.x] = pool[tile + 63 - threadIdx.x];
  }
}

__device__ void reverse(float* data, float* pool, int length) {
  for (int i = threadIdx.x; i < length; i += blockDim.x) pool[i] = data[i];
  __syncthreads();
  for (int i = threadIdx.x; i < length; i += blockDim.x) data[i] = pool[length - 1 - i];
}

extern "C" __global__ void launched_out_of_bounds(float* data, int length) {
  __shared__ float pool[128];
  reverse(data, pool, length);
}

extern "C" __global__ void sized_by_its_argument(float* data, int length) {
  extern __shared__ float pool[];
  reverse(data, pool, length);
}

extern "C" __global__ void never_null(float* data, const float* extra) {
  __shared__ float tile[64];
  tile[threadIdx.x] = data[threadIdx.x];
  if (extra != nullptr) __syncthreads();
  data[threadIdx.x] = tile[63 - threadIdx.x];
}

// The record cannot keep all its launches.
extern "C" __global__ void one_mode_in_many_races(float* data, int mode) {
  __shared__ float tile[64];
  tile[threadIdx.x] = data[threadIdx.x];
  if (mode != 2) __syncthreads();
  data[threadIdx.x] = tile[63 - threadIdx.x];
}

// Without a record, the stride of the last index would be taken for the outer one.
extern "C" __global__ void heads_inside_tokens(float* data, int token_stride, int head_stride) {
  data[blockIdx.x * token_stride + blockIdx.y * head_stride + threadIdx.x] = blockIdx.x;
}

int main() {
  float* data = nullptr;
  cudaMalloc(&data, 4096);
  for_all<<<1, 64>>>(data, 1);
  for (const int pitch : {32, 40}) under_a_condition<<<1, dim3(32, 2), 2 * pitch * sizeof(float)>>>(data, pitch);
  for (const int step : {3, 5}) for_the_values<<<1, 64>>>(data, step);
  second_tile_races<<<1, 64>>>(data, 1);
  keeps_its_barrier<<<1, 64>>>(data, 0);
  one_tile_by_chance<<<1, 64>>>(data, 64, 64);
  launched_out_of_bounds<<<1, 64>>>(data, 200);
  for (const int length : {70, 90}) sized_by_its_argument<<<1, 64, length * sizeof(float)>>>(data, length);
  never_null<<<1, 64>>>(data, data);
  heads_inside_tokens<<<dim3(4, 2), 64>>>(data, 128, 64);
  for (int mode = 0; mode < 100; ++mode) one_mode_in_many_races<<<1, 64>>>(data, mode);
}
