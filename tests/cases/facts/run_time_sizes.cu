// Strides, divisors and trip counts that are only known at run time, and the conditions that they need.
// block: 128

extern "C" __global__ void padded_rows_of_any_width(const float* in, float* out, int width, int n) {
  extern __shared__ float tile[];
  if (width < 1) return;
  for (int i = threadIdx.x; i < n; i += 128) tile[i / width * (width + 1) + i % width] = in[i];
  __syncthreads();
  out[threadIdx.x] = tile[0];
}

// verdict: faulty
extern "C" __global__ void rows_one_too_short(const float* in, float* out, int width, int n) {
  extern __shared__ float tile[];
  if (width < 2) return;
#pragma unroll 1
  for (int i = threadIdx.x; i < n; i += 128) tile[i / width * (width - 1) + i % width] = in[i];  // <- error race
  __syncthreads();
  out[threadIdx.x] = tile[0];
}

extern "C" __global__ void transposed_tile(const float* in, float* out, int width, int height) {
  extern __shared__ float tile[];
  if (width < 1 || height < 1) return;
  if (threadIdx.x < width * height)
    tile[(int)threadIdx.x % width * height + (int)threadIdx.x / width] = in[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = tile[0];
}

// verdict: faulty
extern "C" __global__ void transposed_tile_with_a_row_too_many(const float* in, float* out, int width, int height) {
  extern __shared__ float tile[];
  if (width < 1 || height < 1) return;
  const int t = threadIdx.x;
  if (t < width * (height + 1)) tile[t % width * height + t / width] = in[t];  // <- error race
  __syncthreads();
  out[t] = tile[0];
}

// flags: --assume 'width >= 1 && pitch >= width'
extern "C" __global__ void pairs_in_rows_of_any_pitch(const float* in, float* out, int width, int pitch, int n) {
  extern __shared__ float tile[];
  for (int i = threadIdx.x; i < n; i += 128) {
    float* pair = tile + 2 * (i / width * pitch + i % width);
    pair[0] = in[i];
    pair[1] = in[n + i];
  }
  __syncthreads();
  out[threadIdx.x] = tile[0];
}

// flags: --assume 'width >= 1 && pitch >= width'
// verdict: faulty
extern "C" __global__ void pairs_that_reach_into_the_next(const float* in, float* out, int width, int pitch, int n) {
  extern __shared__ float tile[];
#pragma unroll 1
  for (int i = threadIdx.x; i < n; i += 128) {
    float* pair = tile + 2 * (i / width * pitch + i % width);
    pair[0] = in[i];      // <- error race
    pair[2] = in[n + i];  // <- error race
  }
  __syncthreads();
  out[threadIdx.x] = tile[0];
}

extern "C" __global__ void three_arrays_in_one(const float* in, float* out, int n) {
  extern __shared__ float pool[];
  for (int i = threadIdx.x; i < n; i += 128) {
    pool[i] = in[i];
    pool[n + i] = 2 * in[i];
    pool[2 * n + i] = 3 * in[i];
  }
  __syncthreads();
  out[threadIdx.x] = pool[0];
}

extern "C" __global__ void a_slice_for_each_warp(const float* in, float* out, int n) {
  extern __shared__ float pool[];
  float* slice = pool + threadIdx.x / 32 * n;
  float sum = 0;
  for (int i = threadIdx.x % 32; i < n; i += 32) sum += slice[i] = in[threadIdx.x / 32 * n + i];
  for (int i = threadIdx.x % 32; i < n; i += 32) out[threadIdx.x / 32 * n + i] = slice[i] / sum;
}

// verdict: faulty
// proved-if: pitch >= 32
extern "C" __global__ void pitch_that_must_hold_a_warp(const float* in, float* out, int pitch) {
  extern __shared__ float tile[];
  tile[threadIdx.x / 32 * pitch + threadIdx.x % 32] = in[threadIdx.x];  // <- error race
  __syncthreads();
  if (threadIdx.x == 0 && blockIdx.x == 0) *out = tile[0];
}

// Only one trip would prove it, and that merely switches the work off.
// verdict: faulty
// proved-if: none
extern "C" __global__ void barrier_missing_between_trips(const float* in, float* out, int n) {
  __shared__ float tile[128];
  float sum = 0;
  for (int i = 0; i < n; i += 128) {
    tile[threadIdx.x] = in[i + threadIdx.x];  // <- error race
    __syncthreads();
    sum += tile[127 - threadIdx.x];  // <- error race
  }
  out[blockIdx.x * 128 + threadIdx.x] = sum;
}

// flags: --assume 'rows * columns % 128 == 0 && rows > 0'
extern "C" __global__ void whole_trips_by_a_product(const float* in, float* out, int rows, int columns, int depth) {
  __shared__ float tile[128];
  float sum = 0;
  for (int i = threadIdx.x; i < depth * rows * columns; i += 128) {
    tile[threadIdx.x] = in[i];
    __syncthreads();
    sum += tile[127 - threadIdx.x];
    __syncthreads();
  }
  out[threadIdx.x] = sum;
}

// flags: --assume '(head + tail) % 128 == 0'
extern "C" __global__ void whole_trips_by_a_sum(const float* in, float* out, int head, int tail) {
  __shared__ float tile[128];
  float sum = 0;
  for (int i = threadIdx.x; i < head + tail; i += 128) {
    tile[threadIdx.x] = in[i];
    __syncthreads();
    sum += tile[127 - threadIdx.x];
    __syncthreads();
  }
  out[threadIdx.x] = sum;
}

// flags: --assume 'n >= gridDim.x * 128'
extern "C" __global__ void guard_that_the_grid_always_meets(const float* in, float* out, int n) {
  __shared__ float tile[128];
  const int i = blockIdx.x * 128 + threadIdx.x;
  float x = 0;
  if (i < n) {
    tile[threadIdx.x] = in[i];
    __syncthreads();
    x = tile[127 - threadIdx.x];
  }
  __syncthreads();
  out[i] = x;
}

// flags: --assume 'n >= gridDim.x * 128 - 32'
// verdict: faulty|unproved
extern "C" __global__ void guard_that_the_last_warp_may_miss(const float* in, float* out, int n) {
  __shared__ float tile[128];
  const int i = blockIdx.x * 128 + threadIdx.x;
  float x = 0;
  if (i < n) {
    tile[threadIdx.x] = in[i];
    __syncthreads();  // <- note|error divergent-barrier
    x = tile[threadIdx.x ^ 1];
  }
  __syncthreads();
  out[i] = x;
}

// verdict: faulty
extern "C" __global__ void race_on_two_rare_arguments(const float* in, float* out, int n, int m) {
  __shared__ float tile[128];
  tile[threadIdx.x] = in[threadIdx.x];  // <- error race
  if (n % 1009 != 77 || m != 3 * n + 5 || blockIdx.x != 41) __syncthreads();
  out[threadIdx.x] = tile[127 - threadIdx.x];  // <- error race
}

// verdict: faulty
extern "C" __global__ void race_at_a_rare_offset(const float* in, float* out, int offset) {
  __shared__ float tile[8192];
  if (threadIdx.x == 3) tile[7001] = in[0];                                               // <- error race
  if (threadIdx.x == 100 && offset > 0 && offset < 2000) *out = tile[3 * offset + 2000];  // <- error race
}

// verdict: faulty
extern "C" __global__ void race_in_a_late_trip(const float* in, float* out, int n) {
  __shared__ float tile[128];
  float sum = 0;
#pragma unroll 1
  for (int i = 0; i < n; ++i) {
    tile[threadIdx.x] = sum + threadIdx.x;  // <- error race
    if (i * 7 % 101 != 5 || (n & 0xf0) != 0x90) __syncthreads();
    sum += tile[127 - threadIdx.x];  // <- error race
    __syncthreads();
  }
  out[threadIdx.x] = sum;
}

// With this many strides, the lengths must still be told from the output.
struct Strided {
  float* out;
  long long strides[30];
  const int* lengths;
};

extern "C" __global__ void length_beside_many_strides(Strided tensor) {
  __shared__ float tile[128];
  long long offset = threadIdx.x;
#pragma unroll
  for (int i = 0; i < 30; ++i) offset += tensor.strides[i] * (blockIdx.x >> i & 3);
  tile[threadIdx.x] = tensor.out[offset];
  if (tensor.lengths[blockIdx.x] > 0) {
    __syncthreads();
    tensor.out[offset] = tile[127 - threadIdx.x];
  }
}
