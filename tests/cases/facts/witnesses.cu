// Faults that no plain run reaches.
// block: 64
// verdict: faulty

// flags: --assume 'channels == 67 * heads && heads >= 3'
extern "C" __global__ void under_an_equation(float* data, int channels, int heads) {
  __shared__ float row[64];
  row[threadIdx.x] = data[channels / heads + threadIdx.x];  // <- error race
  data[threadIdx.x] = row[63 - threadIdx.x];                // <- error race
}

extern "C" __global__ void in_a_long_segment(const int* __restrict__ offsets, float* out) {
  __shared__ float row[64];
  const int length = offsets[1] - offsets[0];
  if (length < 40 || length > 100) return;
  row[threadIdx.x] = length * threadIdx.x;   // <- error race
  out[threadIdx.x] = row[63 - threadIdx.x];  // <- error race
}

extern "C" __global__ void once_probabilities_add_up(const float* __restrict__ probabilities, float* out) {
  __shared__ float row[64];
  const float sum = probabilities[0] + probabilities[1];
  if (sum < 1e-6f || sum > 1e-2f) return;
  row[threadIdx.x] = sum * threadIdx.x;      // <- error race
  out[threadIdx.x] = row[63 - threadIdx.x];  // <- error race
}
