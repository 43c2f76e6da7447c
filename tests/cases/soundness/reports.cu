// Barriers that only a print or an error report relies on.
// block: 64
// barriers-after: 1
#include <cstdio>

extern "C" __global__ void report_then_trap(const int* in, int* report, int n) {
  __shared__ int s[64];
  s[threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  if (n == threadIdx.x) {
    *report = s[threadIdx.x ^ 32];
    __threadfence_system();
    __trap();
  }
}

extern "C" __global__ void print_shared_text(int letter) {
  __shared__ char text[64];
  text[threadIdx.x] = threadIdx.x == 63 ? 0 : letter;
  __syncthreads();
  if (threadIdx.x == 0) printf("%s\n", text);
}
