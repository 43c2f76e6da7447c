// Loops of unknown length that rotate through buffers, and so need one barrier per step.

// nvcc unrolls this loop and the next, and adds a loop for the remainder.
extern "C" __global__ void ring_of_two_unrolled(const float* in, float* out, int n) {
  __shared__ float s[2][256];
  const int t = threadIdx.x;
  float sum = 0;
  for (int k = 0; k < n; ++k) {
    s[k & 1][t] = in[k * 256 + t];
    __syncthreads();
    sum += s[k & 1][255 - t];
  }
  out[t] = sum;
}

extern "C" __global__ void ring_of_three_unrolled(const float* in, float* out, int n) {
  __shared__ float s[3][256];
  const int t = threadIdx.x;
  float sum = 0;
  for (int k = 0; k < n; ++k) {
    s[k % 3][t] = in[k * 256 + t];
    __syncthreads();
    sum += s[k % 3][255 - t];
  }
  out[t] = sum;
}

extern "C" __global__ void ring_with_unknown_start(const float* in, float* out, int first, int n) {
  __shared__ float s[2][256];
  const int t = threadIdx.x;
  float sum = 0;
#pragma unroll 1
  for (int k = first; k < n; ++k) {
    s[k & 1][t] = in[k * 256 + t];
    __syncthreads();
    sum += s[k & 1][255 - t];
  }
  out[t] = sum;
}

extern "C" __global__ void ring_carried_over_outer_loop(const float* in, float* out, int rounds, int n) {
  __shared__ float s[3][256];
  const int t = threadIdx.x;
  int stage = 0;
  float sum = 0;
#pragma unroll 1
  for (int round = 0; round < rounds; ++round) {
#pragma unroll 1
    for (int k = 0; k < n; ++k) {
      s[stage][t] = in[k * 256 + t];
      __syncthreads();
      sum += s[stage][255 - t];
      stage = stage == 2 ? 0 : stage + 1;
    }
    out[round * 256 + t] = sum;
  }
}
