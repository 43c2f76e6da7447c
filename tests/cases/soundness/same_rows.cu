// Several lanes of one `stmatrix` name the same row, which other lanes hold.
// block: 32
// arch: sm_100

#define STORE(form, row, value)                                                                              \
  asm volatile("stmatrix.sync.aligned.m8n8.x1" form                                                          \
               ".shared.b16 [%0], {%1};" ::"r"(static_cast<unsigned>(__cvta_generic_to_shared(&rows[row]))), \
               "r"(value)                                                                                    \
               : "memory")

__shared__ uint4 rows[8];

__device__ unsigned larger_of_halves(const float* in) {
  const float own = in[threadIdx.x];
  return __float_as_uint(fmaxf(own, __shfl_xor_sync(0xffffffff, own, 16)));
}

// Lanes 16 apart hold rows 4 apart.
extern "C" __global__ void rows_held_by_agreeing_lanes(const float* in) {
  STORE("", threadIdx.x % 4, larger_of_halves(in));  // <- note same-value-write
}

// The lanes that name the rows agree, but not those that hold them.
// verdict: faulty
extern "C" __global__ void rows_named_by_agreeing_lanes() {
  STORE("", threadIdx.x % 4, threadIdx.x & ~4U);  // <- error race
}

// Once transposed, rows 4 apart are held by lanes 2 apart.
extern "C" __global__ void transposed_rows_agree() {
  STORE(".trans", threadIdx.x % 4, threadIdx.x & ~2U);  // <- note same-value-write
}

// verdict: faulty
extern "C" __global__ void transposed_rows_differ() {
  STORE(".trans", threadIdx.x % 4, threadIdx.x % 16);  // <- error race
}

// verdict: faulty
extern "C" __global__ void transposed_rows_are_two_halves() {
  STORE(".trans", threadIdx.x % 8 / 2, 0x10002);  // <- error race
}

// verdict: faulty
extern "C" __global__ void rows_of_two_registers() {
  const auto row = static_cast<unsigned>(__cvta_generic_to_shared(&rows[threadIdx.x % 8]));
  asm volatile("stmatrix.sync.aligned.m8n8.x2.shared.b16 [%0], {%1, %2};" ::"r"(row), "r"(1), "r"(2));  // <- error race
}

__device__ float largest(float a, float b, float c) {
  asm("max.f32 %0, %0, %1, %2;" : "+f"(a) : "f"(b), "f"(c));
  return a;
}

extern "C" __global__ void butterfly_in_a_maximum_of_three(const float* in, float floor) {
  const float own = in[threadIdx.x];
  const float most = largest(own, floor, __shfl_xor_sync(0xffffffff, own, 16));
  reinterpret_cast<float*>(rows)[threadIdx.x % 16] = most;  // <- note same-value-write
}

// verdict: faulty
extern "C" __global__ void third_of_a_maximum_differs() {
  const float own = threadIdx.x;
  const float most = largest(own, 2 * own, __shfl_xor_sync(0xffffffff, own, 16));
  reinterpret_cast<float*>(rows)[threadIdx.x % 16] = most;  // <- error race
}
