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
