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

/// No table that a run makes up has a segment this long.
// mentions: offsets = 0
extern "C" __global__ void without_a_table(const int* __restrict__ offsets, float* out, int length) {
  __shared__ float row[64];
  if (offsets != nullptr) length = offsets[1] - offsets[0];
  if (length < 200 || length > 1000) return;
  row[threadIdx.x] = length * threadIdx.x;   // <- error race
  out[threadIdx.x] = row[63 - threadIdx.x];  // <- error race
}

/// The seed takes many values only once it comes from the argument.
extern "C" __global__ void with_a_seed_by_value(const unsigned* __restrict__ seeds, float* out, unsigned seed) {
  __shared__ float row[64];
  if (seeds != nullptr) seed = *seeds;
  if (seed * 2654435761U >> 20 != 7 * 2654435761U >> 20) return;
  row[threadIdx.x] = seed + threadIdx.x;     // <- error race
  out[threadIdx.x] = row[63 - threadIdx.x];  // <- error race
}

/// Only a launch that reads through a null pointer gets to the race.
// verdict: unproved
extern "C" __global__ void past_a_null_pointer(const int* offsets, float* out) {
  __shared__ float row[64];
  const int* hidden;
  asm("mov.b64 %0, %1;" : "=l"(hidden) : "l"(offsets));
  if (offsets != nullptr) return;
  row[threadIdx.x] = hidden[threadIdx.x];
  out[threadIdx.x] = row[63 - threadIdx.x];
}
