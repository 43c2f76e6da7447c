// Overruns that are plain to see must be reported, and not assumed away.
// block: 64
// verdict: faulty

extern "C" __global__ void in_a_loop(int* data, int n) {
  __shared__ int tile[128];
#ifdef FIXED
  constexpr int kRows = 2;
#else
  constexpr int kRows = 3;
#endif
#pragma unroll 1
  for (int row = 0; row < kRows; ++row) tile[row * 64 + threadIdx.x] = data[row];  // <- error out-of-bounds
  __syncthreads();
  data[64 + threadIdx.x] = tile[127 - threadIdx.x];
}

extern "C" __global__ void under_a_guard(int* data, int n) {
  __shared__ int tile[64];
  tile[threadIdx.x] = 0;
  __syncthreads();
  if (n > 5) tile[threadIdx.x + 1] = data[threadIdx.x];  // <- error out-of-bounds
  __syncthreads();
  data[threadIdx.x] = tile[threadIdx.x];
}

extern "C" __global__ void after_a_return(int* data, int n) {
  __shared__ int tile[48];
  if (blockIdx.x >= n) return;
  tile[threadIdx.x] = data[threadIdx.x];  // <- error out-of-bounds
  __syncthreads();
  data[threadIdx.x] = tile[threadIdx.x / 2];
}

// flags: --shared 128
extern "C" __global__ void past_the_stated_size(int* data) {
  extern __shared__ int dynamic[];
  dynamic[threadIdx.x] = data[threadIdx.x];  // <- error out-of-bounds
  __syncthreads();
  data[threadIdx.x] = dynamic[threadIdx.x / 2];
}
