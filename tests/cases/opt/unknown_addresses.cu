// Barriers that stay because of global memory or an address taken from data, and one that need not.
// block: 128

// The pointers may overlap, and a caller that reverses in place relies on the barrier.
// barriers-after: 1
// barriers-after-noalias: 0
extern "C" __global__ void called_in_place(const float* in, float* out, int n) {
  const int t = threadIdx.x;
  const float x = in[127 - t];
  __syncthreads();  // <- needed
  out[t] = x * n;
}

// No shared memory at all, yet the barrier is needed: threads exchange data through global memory.
// barriers-after: 1
extern "C" __global__ void global_exchange(const float* __restrict__ in, float* __restrict__ out, int n) {
  const int t = threadIdx.x;
  float* row = out + blockIdx.x * 256;
  row[t] = in[t] * n;
  __syncthreads();  // <- needed
  row[128 + t] = row[127 - t];
}

// Each thread comes back to its own elements of the row, wherever that lies.
// barriers-after: 0
extern "C" __global__ void own_global_elements(float* rows, int n) {
  float* row = rows + size_t{blockIdx.x} * n;
#pragma unroll 1
  for (int i = threadIdx.x; i < n; i += 128) row[i] *= 3;
  __syncthreads();  // <- redundant
#pragma unroll 1
  for (int i = threadIdx.x; i < n; i += 128) row[i] += 2;
}

// The turns are apart for a verdict, but meet once `row * n` wraps.
// barriers-after: 1
// global: proved
extern "C" __global__ void rows_apart_unless_they_wrap(float* rows, int n, int count) {
#pragma unroll 1
  for (int row = 0; row < count; ++row) {
    if (static_cast<int>(threadIdx.x) < n) rows[row * n + threadIdx.x] = row;
    __syncthreads();  // <- needed
  }
}

// The element read depends on loaded data, so any thread may have written it.
// barriers-after: 1
extern "C" __global__ void index_from_data(const float* __restrict__ in, float* __restrict__ out, int n) {
  __shared__ float s[128];
  const int t = threadIdx.x;
  s[t] = in[t] * n;
  __syncthreads();  // <- needed
  out[t] = s[(__float_as_uint(in[128 + t]) >> 9) & 127];
}
