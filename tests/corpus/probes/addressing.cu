// Shared addresses that are more than a function of the thread id.

// Each thread has its own trip count.
extern "C" __global__ void strided_fill(const float* in, float* out, int n) {
  extern __shared__ float s[];
  for (int i = threadIdx.x; i < n; i += blockDim.x) s[i] = in[i];
  __syncthreads();
  for (int i = threadIdx.x; i < n; i += blockDim.x) out[i] = s[n - 1 - i];
}

__device__ __noinline__ void put(float* array, int index, float value) { array[index] = value; }

// One function stores to both spaces, and one load reads either.
extern "C" __global__ void generic_pointers(const float* in, float* out, int from_shared) {
  __shared__ float s[256];
  const int t = threadIdx.x;
  put(s, t, in[t]);
  put(out + 256, t, 1);
  __syncthreads();
  const float* source = from_shared ? s : out + 512;
  out[t] = source[255 - t];
}

extern "C" __global__ void index_from_local_array(const float* in, float* out, int choice) {
  __shared__ float s[1024];
  const int t = threadIdx.x;
  int slots[4];
  for (int i = 0; i < 4; ++i) slots[i] = t * 4 + (i ^ 1);
  s[slots[choice & 3]] = in[t];
  __syncthreads();
  out[t] = s[1023 - t];
}

extern "C" __global__ void index_from_atomic_ticket(const int* in, int* out) {
  __shared__ int count, kept[256];
  const int t = threadIdx.x;
  if (t == 0) count = 0;
  __syncthreads();
  const int value = in[t];
  if (value > 0) kept[atomicAdd(&count, 1)] = value;
  __syncthreads();
  if (t < count) out[t] = kept[t];
}

// Only the guard keeps the two arrays apart.
extern "C" __global__ void carved_at_run_time(const float* in, float* out, int n) {
  extern __shared__ float first[];
  float* second = first + n;
  const int t = threadIdx.x;
  if (t < n) {
    first[t] = in[t];
    second[t] = in[t + n];
  }
  __syncthreads();
  if (t < n) out[t] = first[n - 1 - t] + second[n - 1 - t];
}
