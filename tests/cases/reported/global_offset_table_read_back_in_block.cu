// Each thread stores one entry of an offset table in global memory and the block then loads other threads' entries with
// no barrier in between.
// block: 128
// after-fix: proved
// verdict: faulty

constexpr int kGroups = 128;

extern "C" __global__ void assign_slots(const float* in, float* out, int n) {
  const int t = threadIdx.x;
  // Each block owns one row of offsets followed by n rows of slot numbers.
  int* offset = reinterpret_cast<int*>(out) + (size_t)blockIdx.x * ((size_t)n + 1) * kGroups;
  int* slots = offset + kGroups;
  const float* weight = in + (size_t)blockIdx.x * kGroups;
  int before = 0;
  for (int g = 0; g < t; ++g) before += 1 + (__float_as_uint(weight[g]) & 7);
  offset[t] = before;  // <- error race
#ifdef FIXED
  __syncthreads();
#endif
  for (int i = 0; i < n; ++i) {
    const int start = offset[kGroups - 1 - i % kGroups];  // <- error race
    slots[(size_t)i * kGroups + t] = start + t;
  }
}
