// Lanes pack values into a shared list and other lanes read it back with only votes and shuffles in between, which do
// not order memory.
// block: 32
// verdict: faulty|unproved
// fixed-verdict: proved|unproved

constexpr int kCapacity = 512;

extern "C" __global__ void compact(const float* __restrict__ in, float* __restrict__ out, int n) {
  __shared__ float kept[kCapacity];
  const int lane = threadIdx.x;
  const float* src = in + (size_t)blockIdx.x * n * 32;
  int count = 0;
  float norm = 0.f;
  for (int i = 0; i < n && count <= kCapacity - 32; ++i) {
    const float v = src[(size_t)i * 32 + lane];
    const bool keep = lane % 3 != i % 3 && v > -1e4f;
    const unsigned votes = __ballot_sync(0xffffffffu, keep);
    if (keep) {
      kept[count + __popc(votes & ((1u << lane) - 1))] = v;  // <- error|warning|note race
      norm += fabsf(v);
    }
    count += __popc(votes);
  }
  for (int d = 16; d > 0; d /= 2) norm += __shfl_xor_sync(0xffffffffu, norm, d);
#ifdef FIXED
  __syncwarp();
#endif
  for (int j = lane; j < count; j += 32) {
    const float v = kept[j];  // <- error|warning|note race
    out[(size_t)blockIdx.x * kCapacity + j] = v / (1.f + norm);
  }
}
