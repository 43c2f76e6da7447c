// Prefix sums, and compaction built on them.

// block: 100 256
extern "C" __global__ void scan_double_buffered(int* out, const int* in) {
  extern __shared__ int words[];
  const int t = threadIdx.x, n = blockDim.x;
  int side = 0;
  words[t] = in[blockIdx.x * n + t];
  __syncthreads();
  for (int distance = 1; distance < n; distance *= 2) {
    const int* from = words + side * n;
    side = 1 - side;
    words[side * n + t] = from[t] + (t >= distance ? from[t - distance] : 0);
    __syncthreads();
  }
  out[blockIdx.x * n + t] = words[side * n + t];
}

// The strides double and halve from a parameter. Indices are padded against bank conflicts.
// block: 128
// flags: --assume 'pow2(n) && n <= 2 * blockDim.x'
extern "C" __global__ void scan_work_efficient(int* out, const int* in, int n) {
  extern __shared__ int words[];
  const auto at = [&](int i) -> int& { return words[i + (i >> 5)]; };
  const int t = threadIdx.x;
  for (int i = t; i < n; i += blockDim.x) at(i) = in[i];
  int stride = 1;
  for (int active = n >> 1; active > 0; active >>= 1, stride <<= 1) {
    __syncthreads();
    if (t < active) at(stride * (2 * t + 2) - 1) += at(stride * (2 * t + 1) - 1);
  }
  if (t == 0) at(n - 1) = 0;
  for (int active = 1; active < n; active <<= 1) {
    stride >>= 1;
    __syncthreads();
    if (t < active) {
      const int left = stride * (2 * t + 1) - 1, right = left + stride, carried = at(left);
      at(left) = at(right);
      at(right) += carried;
    }
  }
  __syncthreads();
  for (int i = t; i < n; i += blockDim.x) out[i] = at(i);
}

__device__ int warp_scan(int value) {
  for (int distance = 1; distance < 32; distance *= 2) {
    const int below = __shfl_up_sync(~0U, value, distance);
    if (threadIdx.x % 32 >= distance) value += below;
  }
  return value;
}

// One block walks a long array and carries the total from chunk to chunk.
// block: 64 1024
extern "C" __global__ void scan_with_carry(int* out, const int* in, int n) {
  __shared__ int of_warp[32], carry;
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  if (threadIdx.x == 0) carry = 0;
  for (int start = 0; start < n; start += blockDim.x) {
    const int i = start + threadIdx.x;
    int value = warp_scan(i < n ? in[i] : 0);
    if (lane == 31) of_warp[warp] = value;
    __syncthreads();
    if (warp == 0) of_warp[lane] = warp_scan(lane < blockDim.x / 32 ? of_warp[lane] : 0);
    __syncthreads();
    value += carry + (warp > 0 ? of_warp[warp - 1] : 0);
    if (i < n) out[i] = value;
    __syncthreads();
    if (threadIdx.x == blockDim.x - 1) carry = value;
  }
}

// Each thread scans a run of its own, whose length is a parameter.
// block: 128
// flags: --assume 'run > 0'
extern "C" __global__ void scan_raking(float* out, const float* in, int run) {
  extern __shared__ float floats[];
  const int t = threadIdx.x, n = blockDim.x * run;
  float *totals = floats, *items = floats + blockDim.x;
  for (int i = t; i < n; i += blockDim.x) items[i] = in[blockIdx.x * n + i];
  __syncthreads();
  float sum = 0;
  for (int i = 0; i < run; ++i) items[t * run + i] = sum += items[t * run + i];
  totals[t] = sum;
  __syncthreads();
  float before = 0;
  for (int other = 0; other < t; ++other) before += totals[other];
  for (int i = 0; i < run; ++i) items[t * run + i] += before;
  __syncthreads();
  for (int i = t; i < n; i += blockDim.x) out[blockIdx.x * n + i] = items[i];
}

// block: 256
extern "C" __global__ void compact_by_ballot(int* out, int* count, const int* in, int n) {
  __shared__ int starts[32];
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  for (int first = blockIdx.x * blockDim.x; first < n; first += gridDim.x * blockDim.x) {
    const int value = first + threadIdx.x < n ? in[first + threadIdx.x] : 0;
    const unsigned kept = __ballot_sync(~0U, value != 0);
    if (lane == 0) starts[warp] = __popc(kept);
    __syncthreads();
    if (warp == 0) {
      const int own = lane < blockDim.x / 32 ? starts[lane] : 0, end = warp_scan(own);
      const int base = __shfl_sync(~0U, lane == 31 ? atomicAdd(count, end) : 0, 31);
      starts[lane] = base + end - own;
    }
    __syncthreads();
    if (value != 0) out[starts[warp] + __popc(kept & ((1U << lane) - 1))] = value;
    __syncthreads();
  }
}
