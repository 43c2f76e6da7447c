// A barrier would get each of these proved, and leave it wrong or hanging.
// block: 64
// verdict: faulty
// after-fix: unchanged

extern "C" __global__ void counter(int* data) {
  __shared__ int count;
  if (threadIdx.x == 0) count = 0;
  __syncthreads();
  count += 1;  // <- error race
  __syncthreads();
  data[threadIdx.x] = count;
}

extern "C" __global__ void two_updates_of_one_value(int* data) {
  __shared__ int count;
  if (threadIdx.x == 0) count = 0;
  __syncthreads();
  const int old = count;  // <- error race
  data[threadIdx.x] = old;
  if (threadIdx.x == 0) count = old + 1;
  if (threadIdx.x == 32) count = old + 2;
  __syncthreads();
  data[64 + threadIdx.x] = count;
}

extern "C" __global__ void cleared_too_late(int* data) {
  __shared__ int bins[64];
  atomicAdd(&bins[data[threadIdx.x] & 63], 1);
  bins[threadIdx.x] = 0;  // <- error race
  __syncthreads();
  data[threadIdx.x] = bins[threadIdx.x];
}

extern "C" __global__ void waits_for_a_row_of_flags(int* data, volatile int* flags, int n) {
  __shared__ int s[64];
  for (int seen = 0; threadIdx.x == 0 && seen < n;) seen += flags[seen] != 0;
  s[threadIdx.x] = data[threadIdx.x];  // <- error race
  data[threadIdx.x] = s[63 - threadIdx.x];
  if (threadIdx.x >= 32) flags[threadIdx.x - 32] = 1;
}

extern "C" __global__ void waits_with_a_fence(int* data, int* flag) {
  __shared__ int s[64];
  while (threadIdx.x == 0 && *flag == 0) __threadfence();  // <- error race
  s[threadIdx.x] = data[threadIdx.x];                      // <- error race
  data[threadIdx.x] = s[63 - threadIdx.x];
  if (threadIdx.x == 32) atomicExch(flag, 1);
}

extern "C" __global__ void test_and_set(int* data) {
  __shared__ int taken;
  if (threadIdx.x == 0) taken = 0;
  __syncthreads();
  const int old = taken;  // <- error race
  taken = 1;
  if (old == 0) atomicAdd(data, 1);
  __syncthreads();
  data[1 + threadIdx.x] = taken;
}
