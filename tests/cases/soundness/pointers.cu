// Shared addresses that pass through memory, or are chosen at run time.
// block: 64

__device__ __forceinline__ unsigned shared_address(const void* p) { return __cvta_generic_to_shared(p); }

// verdict: faulty
extern "C" __global__ void chosen_or_loaded_address(const int* in, int* out, int n) {
  __shared__ int a[64], b[64];
  __shared__ unsigned table;
  if (threadIdx.x == 0) table = shared_address(b);
  __syncthreads();
  const unsigned loaded = table, target = (n > 3 ? loaded : shared_address(a)) + 4 * threadIdx.x;
  asm volatile("st.shared.u32 [%0], %1;" ::"r"(target), "r"(in[threadIdx.x]) : "memory");  // <- error race
  out[threadIdx.x] = b[threadIdx.x ^ 32];
}

struct __attribute__((packed)) Packed {
  char tag;
  int* pointer;
};

// verdict: faulty|unproved
extern "C" __global__ void pointer_loaded_by_bytes(const int* in, int* out, int n, int m) {
  __shared__ int s[64];
  __shared__ Packed slots[2];
  if (threadIdx.x == 0) slots[n & 1].pointer = s;
  __syncthreads();
  slots[m & 1].pointer[threadIdx.x] = in[threadIdx.x];  // <- error|note race
  out[threadIdx.x] = s[threadIdx.x ^ 32];
}

// barriers-after: 1
extern "C" __global__ void two_arrays_take_turns(const int* __restrict__ in, int* __restrict__ out, int n) {
  __shared__ int even[64], odd[64];
  int sum = 0;
#pragma unroll 1
  for (int k = 0; k < n; ++k) {
    int* tile = k & 1 ? odd : even;
    tile[threadIdx.x] = in[k * 64 + threadIdx.x];
    __syncthreads();
    sum += tile[63 - threadIdx.x];
    __syncthreads();
  }
  out[threadIdx.x] = sum;
}

// The parameter may be the address of `other`.
// verdict: unproved|faulty
extern "C" __global__ void shared_address_or_parameter(unsigned address, int own, int* out) {
  __shared__ int s[64], other[64];
  const unsigned base = own ? __cvta_generic_to_shared(s) : address;
  asm volatile("st.shared.u32 [%0], 1;" ::"r"(base + 4 * threadIdx.x) : "memory");  // <- note|error race
  out[threadIdx.x] = other[63 - threadIdx.x];
  other[63 - threadIdx.x] = own;
}

// With different alignments the two need not start at one address, but they still overlap.
// verdict: faulty
extern "C" __global__ void two_names_for_dynamic_memory(int* out) {
  extern __shared__ int first_name[];
  extern __shared__ __align__(128) int second_name[];
  first_name[threadIdx.x] = 1;  // <- error race
#ifdef FIXED
  __syncthreads();
#endif
  out[threadIdx.x] = second_name[63 - threadIdx.x];
}
