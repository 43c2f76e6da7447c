// Block barriers that only order the lanes of one warp.
// block: 256

#define STEP(d) \
  if (t < (d)) s[t] += s[t + (d)]

// The last steps of a tree reduction exchange data inside one warp only.
// barriers-after: 3
// warp-barriers-after: 5
extern "C" __global__ void tree_reduction(const float* __restrict__ in, float* __restrict__ out, int n) {
  __shared__ float s[256];
  const int t = threadIdx.x;
  s[t] = in[blockIdx.x * 256 + t] * n;
  __syncthreads();
  STEP(128);
  __syncthreads();
  STEP(64);
  __syncthreads();
  STEP(32);
  __syncthreads();  // <- narrowable
  STEP(16);
  __syncthreads();  // <- narrowable
  STEP(8);
  __syncthreads();  // <- narrowable
  STEP(4);
  __syncthreads();  // <- narrowable
  STEP(2);
  __syncthreads();  // <- narrowable
  STEP(1);
  __syncthreads();  // <- redundant
  if (t == 0) out[blockIdx.x] = s[0];
}
