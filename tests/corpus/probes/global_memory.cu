// Barriers with global-memory traffic on both sides.

extern "C" __global__ void exchange_through_global(float* scratch, float* out) {
  const int t = threadIdx.x;
  scratch[blockIdx.x * 256 + t] = t;
  __syncthreads();
  out[blockIdx.x * 256 + t] = scratch[blockIdx.x * 256 + 255 - t];
}

// No two addresses overlap, yet another block relies on the barrier.
extern "C" __global__ void publish_to_other_blocks(float* data, int* flag) {
  data[blockIdx.x * 256 + threadIdx.x] = 1;
  __threadfence();
  __syncthreads();
  if (threadIdx.x == 0) atomicAdd(flag, 1);
}

// The shared slot is private, so the barrier matters only if `in` and `out` overlap.
extern "C" __global__ void private_slot_may_alias(const float* in, float* out) {
  __shared__ float s[256];
  const int t = threadIdx.x, i = blockIdx.x * 256 + t;
  s[t] = in[i];
  __syncthreads();
  out[i] = s[t] * 2;
}

extern "C" __global__ void private_slot_restrict(const float* __restrict__ in, float* __restrict__ out) {
  __shared__ float s[256];
  const int t = threadIdx.x, i = blockIdx.x * 256 + t;
  s[t] = in[i];
  __syncthreads();
  out[i] = s[t] * 2;
}

extern "C" __global__ void swap_pairs_in_place(float* data) {
  __shared__ float s[256];
  const int t = threadIdx.x, i = blockIdx.x * 256 + t;
  s[t] = data[i];
  __syncthreads();
  data[i] = s[t ^ 1];
}

// The rows would overlap if the stride were under 16.
extern "C" __global__ void swap_pairs_in_strided_rows(float* data, int stride) {
  __shared__ float s[256];
  const int t = threadIdx.x, i = (t >> 4) * stride + (t & 15);
  s[t] = data[i];
  __syncthreads();
  data[i] = s[t ^ 1];
}
