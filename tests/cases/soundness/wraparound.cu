// Unsigned numbers that wrap on purpose. Taking them for indices would make the racing code look unreachable.
// block: 64
// verdict: faulty|unproved

extern "C" __global__ void bit_moves_out(const int* in, int* out) {
  __shared__ int s[64];
  int sum = 0;
#pragma unroll 1
  for (unsigned bit = blockIdx.x + 1; bit != 0; bit <<= 1) sum += in[bit & 255];
  s[threadIdx.x] = sum;  // <- error race
  out[blockIdx.x * 64 + threadIdx.x] = s[threadIdx.x ^ 32];
}

extern "C" __global__ void sign_of_a_hash(const unsigned char* text, int* out, int n) {
  __shared__ int s[64];
  unsigned hash = 5381;
#pragma unroll 1
  for (int i = 0; i < n; ++i) hash = hash * 33 + text[i];
  if (static_cast<int>(hash) >= 0) return;
  s[threadIdx.x] = n + threadIdx.x;  // <- error|note race
  out[threadIdx.x] = s[threadIdx.x ^ 32];
}

extern "C" __global__ void product_of_halves(const unsigned short* in, int* out) {
  __shared__ int s[64];
  if (static_cast<unsigned>(in[0]) * in[1] < 0x80000000u) return;
  s[threadIdx.x] = threadIdx.x;  // <- error|note race
  out[threadIdx.x] = s[threadIdx.x ^ 32];
}

// verdict: proved
// barriers-after: 1
extern "C" __global__ void barrier_before_wrapping_loop(const int* __restrict__ in, int* __restrict__ out) {
  __shared__ int s[64];
  s[threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  int sum = 0;
#pragma unroll 1
  for (unsigned bit = blockIdx.x + 1; bit != 0; bit <<= 1) sum += in[bit & 255];
  out[blockIdx.x * 64 + threadIdx.x] = sum + s[threadIdx.x ^ 32];
}
