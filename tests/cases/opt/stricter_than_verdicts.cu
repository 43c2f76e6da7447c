// Barriers that no race needs, and that an edit must leave all the same.
// block: 64

// Without it the compiler may load the word once, and spin for ever.
// barriers-after: 1
extern "C" __global__ void polling_loop(const int* doorbell, int* __restrict__ out) {
  int command = 0;
  do {
    __syncthreads();
    command = *doorbell;
  } while (command == 0);
  out[threadIdx.x] = command;
}

// barriers-after: 1
extern "C" __global__ void texture_read_before_its_overwriting(cudaTextureObject_t texture, float* __restrict__ data) {
  const float left = tex1Dfetch<float>(texture, 63 - threadIdx.x);
  __syncthreads();
  data[threadIdx.x] = left;
}

// The two slots are the same only where the difference wraps.
// verdict: proved
// barriers-after: 1
extern "C" __global__ void slots_that_meet_at_the_wrap(const int* __restrict__ in, int* __restrict__ out,
                                                       unsigned shift) {
  __shared__ int row[96];
  atomicAdd(&row[(threadIdx.x - shift) % 96], in[threadIdx.x]);
  __syncthreads();
  row[(threadIdx.x - shift) % 96] = 0;
}

// Only thread 0 uses what it loads, and that is its own slot. The other threads' loads stay ordered all the same.
// barriers-after: 1
extern "C" __global__ void load_that_one_thread_uses(int* __restrict__ out, int value) {
  __shared__ int row[64];
  row[threadIdx.x] = value;
  __syncthreads();
  int other = 0;
  asm volatile("ld.shared.u32 %0, [%1];" : "=r"(other) : "l"(__cvta_generic_to_shared(&row[threadIdx.x * 33 % 64])));
  if (threadIdx.x == 0) *out = other;
}
