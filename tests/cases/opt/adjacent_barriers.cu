// Barriers with no memory access between them, before them or after them.
// block: 128

// Three barriers with only arithmetic between them; each is redundant alone, one must stay.
// barriers-after: 1
extern "C" __global__ void arithmetic_between(const float* __restrict__ in, float* __restrict__ out, int n) {
  __shared__ float s[128];
  const int t = threadIdx.x;
  float x = in[t];
  s[t] = x;
  __syncthreads();  // <- redundant
  x = x * x + n;
  __syncthreads();  // <- redundant
  x = sqrtf(x) - 1.0f;
  __syncthreads();  // <- redundant
  out[t] = x + s[127 - t];
}

// A code generator wraps every stage in barriers, the first and the last included.
// barriers-after: 1
extern "C" __global__ void entry_and_exit(const float* __restrict__ in, float* __restrict__ out, int n) {
  __shared__ float scale[128];
  const int t = threadIdx.x;
  __syncthreads();  // <- redundant
  scale[t] = in[t];
  __syncthreads();  // <- needed
  float sum = 0;
  for (int i = 0; i < n; ++i) sum += scale[(t + i) & 127] * in[128 + i];
  __syncthreads();  // <- redundant
  out[blockIdx.x * 128 + t] = sum;
  __syncthreads();  // <- redundant
}

// Both arms of a block-uniform branch end in a barrier, and another follows the join.
// barriers-after: 1
extern "C" __global__ void both_arms(const float* __restrict__ in, float* __restrict__ out, int n) {
  __shared__ float s[128];
  const int t = threadIdx.x;
  float extra;
  if (n > 4) {
    s[t] = in[t];
    __syncthreads();  // <- redundant
    extra = sinf(in[t + 128]);
  } else {
    s[127 - t] = 2 * in[t];
    __syncthreads();  // <- redundant
    extra = in[t + 256] / n;
  }
  __syncthreads();  // <- redundant
  out[t] = extra + s[(t + 50) & 127];
}
