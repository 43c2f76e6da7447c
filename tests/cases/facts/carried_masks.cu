// A mask that a loop carries names the lanes that are left only if they leave by its ballot.
// block: 64

// verdict: faulty|unproved
extern "C" __global__ void look_back(const volatile int* flags, int* out) {
  int sum = 0;
  unsigned mask = ~0U;
  for (int tile = blockIdx.x - 1; tile >= 0; --tile) {
    int flag;
    do flag = flags[tile * 64 + threadIdx.x];
    while (flag == 0);
    sum += flag;
    mask = __ballot_sync(mask, flag >= 0);  // <- error|warning|note warp-mask
#ifdef FIXED
    if (flag < 0) break;
#else
    if (flag < 0 || flag == 7) break;
#endif
  }
  __syncthreads();
  out[blockIdx.x * 64 + threadIdx.x] = sum;
}

// verdict: faulty
extern "C" __global__ void strided_with_a_ragged_end(const float* in, float* out, int n) {
  float sum = 0;
  int i = threadIdx.x;
#ifdef FIXED
  unsigned mask = __ballot_sync(~0U, i < n);
#else
  unsigned mask = ~0U;
#endif
#pragma unroll 1
  while (i < n) {
    sum += __shfl_sync(mask, in[i], 0);  // <- error deadlock
    i += 64;
    mask = __ballot_sync(mask, i < n);
  }
  __syncthreads();
  out[threadIdx.x] = sum;
}
