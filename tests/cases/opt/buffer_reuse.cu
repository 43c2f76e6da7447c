// Write-after-read barriers, which can go only where no thread overwrites what another has read.
// block: 128

// With one buffer both barriers of the loop are needed.
// barriers-after: 2
extern "C" __global__ void single_buffer(const float* __restrict__ in, float* __restrict__ out, int n) {
  __shared__ float s[128];
  const int t = threadIdx.x;
  float sum = 0;
#pragma unroll 1
  for (int i = 0; i < n; ++i) {
    s[t] = in[i * 128 + t];
    __syncthreads();  // <- needed
    sum += s[127 - t] * s[(t + 37) & 127];
    __syncthreads();  // <- needed
  }
  out[t] = sum;
}

// A double-buffered loop with a run-time trip count keeps the barrier of its single-buffer days.
// barriers-after: 1
extern "C" __global__ void double_buffer(const float* __restrict__ in, float* __restrict__ out, int n) {
  __shared__ float s[2][128];
  const int t = threadIdx.x;
  float sum = 0;
#pragma unroll 1
  for (int i = 0; i < n; ++i) {
    s[i % 2][t] = in[i * 128 + t];
    __syncthreads();
    sum += s[i % 2][127 - t] * s[i % 2][(t + 37) & 127];
    __syncthreads();  // <- redundant
  }
  out[t] = sum;
}

// Read, barrier, write, barrier, read across threads: the write-after-read barrier is needed too.
// barriers-after: 3
extern "C" __global__ void read_write_read(const float* __restrict__ in, float* __restrict__ out, int n) {
  __shared__ float s[128];
  const int t = threadIdx.x;
  s[t] = in[t];
  __syncthreads();  // <- needed
  const float a = s[(t + 40) & 127];
  __syncthreads();  // <- needed
  s[t] = a * n;
  __syncthreads();  // <- needed
  out[t] = s[(t + 72) & 127];
}

// The same shape, but each thread overwrites only the element that it alone read.
// barriers-after: 2
extern "C" __global__ void write_what_you_read(const float* __restrict__ in, float* __restrict__ out, int n) {
  __shared__ float s[128];
  const int t = threadIdx.x;
  s[t] = in[t];
  __syncthreads();  // <- needed
  const int mine = t ^ 0x55;
  const float a = s[mine];
  __syncthreads();  // <- redundant
  s[mine] = a * n;
  __syncthreads();  // <- needed
  out[t] = s[(t + 72) & 127];
}
