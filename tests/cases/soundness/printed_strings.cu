// `printf` reads the strings that it prints, and no others.
// block: 64
#include <cstdio>

// verdict: faulty
extern "C" __global__ void string_after_numbers(int number, double real) {
  __shared__ char text[64];
  text[threadIdx.x] = threadIdx.x == 63 ? 0 : 'a';  // <- error race
#ifdef FIXED
  __syncthreads();
#endif
  if (threadIdx.x == 0) printf("%d%% %8.3f %c %s\n", number, real, 'x', text);  // <- error race
}

// verdict: faulty
extern "C" __global__ void first_letter_from_another_warp() {
  extern __shared__ char letters[];
  if (threadIdx.x == 32) letters[0] = 0;  // <- error race
#ifdef FIXED
  __syncthreads();
#endif
  if (threadIdx.x == 0) printf("%s\n", letters);  // <- error race
}

// verdict: unproved
extern "C" __global__ void format_not_known(const char* format) {
  __shared__ char text[64];
  text[threadIdx.x] = threadIdx.x == 63 ? 0 : 'a';  // <- note race
#ifdef FIXED
  __syncthreads();
#endif
  if (threadIdx.x == 0) printf(format, 1, text);  // <- note race
}

// verdict: unproved
extern "C" __global__ void late_letter_from_another_warp() {
  __shared__ char text[64];
  if (threadIdx.x == 32) text[40] = 0;  // <- note race
#ifdef FIXED
  __syncthreads();
#endif
  if (threadIdx.x == 0) printf("%s\n", text);  // <- note race
}

// verdict: faulty
extern "C" __global__ void format_in_shared_memory() {
  __shared__ char text[64];
  text[threadIdx.x] = threadIdx.x == 63 ? 0 : 'a';  // <- error race
#ifdef FIXED
  __syncthreads();
#endif
  if (threadIdx.x == 0) printf(text, 1);  // <- error race
}

extern "C" __global__ void only_the_address(const char* name, int* out) {
  __shared__ char text[64];
  text[threadIdx.x] = 'a';
  if (threadIdx.x == 0) printf("%s is at %p\n", name, text);
  __syncthreads();
  out[threadIdx.x] = text[63 - threadIdx.x];
}

extern "C" __global__ void nothing_before_the_pointer(int* out) {
  __shared__ char text[128];
  text[64 + threadIdx.x] = threadIdx.x == 63 ? 0 : 'a';
  __syncthreads();
  text[threadIdx.x] = 'b';
  if (threadIdx.x == 0) printf("%s\n", text + 64);
  __syncthreads();
  out[threadIdx.x] = text[63 - threadIdx.x];
}
