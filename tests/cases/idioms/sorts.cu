// Sorting and selection within a block.

__device__ void order(float& a, float& b, bool ascending) {
  const float x = a, y = b;
  if ((x > y) == ascending) a = y, b = x;
}

// The row is padded to a power of two, and threads past it leave at once.
// block: 256
// flags: --assume 'pow2(padded) && padded <= blockDim.x'
extern "C" __global__ void bitonic_argsort(int* out, const float* in, int width, int padded) {
  extern __shared__ int ranks[];
  const int t = threadIdx.x;
  if (t >= padded) return;
  const float* row = in + blockIdx.x * width;
  ranks[t] = t;
  __syncthreads();
  for (int size = 2; size <= padded; size *= 2) {
    for (int distance = size / 2; distance > 0; distance /= 2) {
      const int partner = t ^ distance;
      if (partner > t) {
        const int a = ranks[t], b = ranks[partner];
        const bool descends = a >= width || (b < width && row[a] > row[b]);
        if (descends == ((t & size) == 0)) ranks[t] = b, ranks[partner] = a;
      }
      __syncthreads();
    }
  }
  if (t < width) out[blockIdx.x * width + t] = ranks[t];
}

// Two keys for each thread, sorted in segments whose length is a parameter.
// block: 512
// flags: --assume 'pow2(length) && length <= 2 * blockDim.x'
extern "C" __global__ void odd_even_merge_sort(float* data, unsigned length) {
  extern __shared__ float keys[];
  const unsigned t = threadIdx.x;
  float* own = data + 2 * blockIdx.x * blockDim.x + t;
  keys[t] = own[0];
  keys[t + blockDim.x] = own[blockDim.x];
  for (unsigned size = 2; size <= length; size <<= 1) {
    const unsigned half = size / 2, offset = t & (half - 1);
    __syncthreads();
    order(keys[2 * t - offset], keys[2 * t - offset + half], true);
    for (unsigned stride = half / 2; stride > 0; stride >>= 1) {
      __syncthreads();
      const unsigned at = 2 * t - (t & (stride - 1));
      if (offset >= stride) order(keys[at - stride], keys[at], true);
    }
  }
  __syncthreads();
  own[0] = keys[t];
  own[blockDim.x] = keys[t + blockDim.x];
}

// block: 128
extern "C" __global__ void transposition_sort(float* data, int n) {
  extern __shared__ float keys[];
  for (int i = threadIdx.x; i < n; i += blockDim.x) keys[i] = data[blockIdx.x * n + i];
  __syncthreads();
  for (int round = 0; round < n; ++round) {
    for (int i = 2 * threadIdx.x + round % 2; i + 1 < n; i += 2 * blockDim.x) order(keys[i], keys[i + 1], true);
    __syncthreads();
  }
  for (int i = threadIdx.x; i < n; i += blockDim.x) data[blockIdx.x * n + i] = keys[i];
}

// Finds the k-th smallest key, one byte at a time.
// block: 256 512
extern "C" __global__ void radix_select(unsigned* out, const unsigned* in, int n, int k) {
  __shared__ int counts[256], rank;
  __shared__ unsigned prefix;
  if (threadIdx.x == 0) prefix = 0, rank = k;
  unsigned settled = 0;
  for (int shift = 24; shift >= 0; settled |= 255U << shift, shift -= 8) {
    for (int digit = threadIdx.x; digit < 256; digit += blockDim.x) counts[digit] = 0;
    __syncthreads();
    for (int i = threadIdx.x; i < n; i += blockDim.x) {
      if ((in[i] & settled) == prefix) atomicAdd(&counts[in[i] >> shift & 255], 1);
    }
    __syncthreads();
    if (threadIdx.x == 0) {
      unsigned digit = 0;
      while (digit < 255 && rank >= counts[digit]) rank -= counts[digit++];
      prefix |= digit << shift;
    }
    __syncthreads();
  }
  if (threadIdx.x == 0) *out = prefix;
}

// Safe only because the ranks are a permutation, which is a fact about the data.
// block: 128
extern "C" __global__ void rank_sort(int* data) {
  extern __shared__ int ranks[];
  int *unsorted = ranks, *sorted = ranks + blockDim.x;
  const int t = threadIdx.x, key = unsorted[t] = data[blockIdx.x * blockDim.x + t];
  __syncthreads();
  int rank = 0;
  for (int i = 0; i < blockDim.x; ++i) rank += unsorted[i] < key || (unsorted[i] == key && i < t);
  sorted[rank] = key;
  __syncthreads();
  data[blockIdx.x * blockDim.x + t] = sorted[t];
}
