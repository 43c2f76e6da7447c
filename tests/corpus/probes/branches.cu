// Branches that decide which accesses and barriers run.

// The write, its barrier and the read all hang on one condition, tested three times.
extern "C" __global__ void correlated_branches(const float* in, float* out, int n, int mode) {
  __shared__ float s[256];
  const int t = threadIdx.x;
  float x = in[t];
  for (int k = 0; k < n; ++k) {
    if (mode > 3) s[t] = x;
    x = x * in[k] + 1;
    out[k * 256 + t] = x;
    if (mode > 3) __syncthreads();
    asm volatile("" ::: "memory");  // Keeps the compiler from merging the tests.
    x += in[k + t];
    if (mode > 3) x += s[255 - t];
    __syncthreads();
  }
  out[t] = x;
}

extern "C" __global__ void early_return(const float* in, float* out, int n) {
  __shared__ float s[256];
  const int t = threadIdx.x, i = blockIdx.x * 256 + t;
  if (i >= n) return;
  s[t] = in[i];
  __syncthreads();
  out[i] = s[t ^ 1];
}

// The exit is uniform only because all threads read the same shared flag between the same barriers.
extern "C" __global__ void exit_on_broadcast_flag(const int* in, float* out) {
  __shared__ int more;
  __shared__ float s[256];
  const int t = threadIdx.x;
  for (int k = 0;; ++k) {
    if (t == 0) more = in[k];
    __syncthreads();
    if (!more) break;
    s[t] = k;
    __syncthreads();
    out[k * 256 + t] = s[255 - t];
  }
}

// 16 uniform and 16 per-thread guards, too many to follow path by path.
extern "C" __global__ void guarded_epilogue(const float* in, float* out, int row_mask, int width) {
  __shared__ float s[4096];
  const int t = threadIdx.x;
  for (int i = 0; i < 16; ++i) s[i * 256 + t] = in[i * 256 + t];
  __syncthreads();
  int row = 0;
#pragma unroll
  for (int i = 0; i < 16; ++i) {
    if (row_mask >> i & 1) {
      if (t + i < width) out[row * width + t] = s[i * 256 + 255 - t];
      ++row;
    }
  }
}
