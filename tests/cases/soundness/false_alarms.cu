// Correct kernels whose compiled code, or whose invented inputs, look wrong.
// block: 64

// nvcc reads the three words with one load of four.
extern "C" __global__ void widened_load(float* out) {
  __shared__ float4 cells[64];
  cells[threadIdx.x] = make_float4(out[threadIdx.x], 1, 2, 3);
  __syncthreads();
  const float4 other = cells[threadIdx.x ^ 32];
  reinterpret_cast<float*>(cells)[4 * threadIdx.x + 3] = other.x;
  out[threadIdx.x] = other.x + other.y + other.z;
}

// With the value 2, every thread of a pair would pick the same slot.
// verdict: proved|unproved
extern "C" __global__ void flag_is_zero_or_one(int* out, bool odd) {
  __shared__ int s[130];
  if (threadIdx.x == 0) s[2] = 0;
  s[2 * threadIdx.x + 3 + odd] = 1;
  if (threadIdx.x == 1) s[odd] = 1;
  __syncthreads();
  out[threadIdx.x] = s[2 * (63 - threadIdx.x) + 3 + odd];
}

// The host passes a permutation, which no flag can say.
// verdict: unproved
extern "C" __global__ void scatter_by_a_permutation(const int* __restrict__ place, int* __restrict__ out) {
  __shared__ int s[64];
  s[place[threadIdx.x]] = out[threadIdx.x];  // <- note race
  __syncthreads();
  out[threadIdx.x] = s[threadIdx.x];
}
