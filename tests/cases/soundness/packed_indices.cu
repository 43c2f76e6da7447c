// An address keeps only the low bits of a word, so two different words can name one place.
// block: 64

// verdict: faulty|unproved
extern "C" __global__ void value_above_its_index(const unsigned long long* in, int* out) {
  __shared__ int table[256];
  const unsigned long long pair = in[threadIdx.x];
#ifdef FIXED
  if (static_cast<unsigned>(pair) < 256) table[static_cast<unsigned>(pair)] = static_cast<int>(pair);
#else
  table[static_cast<unsigned>(pair)] = static_cast<int>(pair >> 32);
#endif
  __syncthreads();
  out[threadIdx.x] = table[threadIdx.x];
}

// verdict: faulty|unproved
extern "C" __global__ void flag_in_the_sign_bit(const unsigned* in, unsigned* out) {
  __shared__ unsigned table[256];
  const unsigned word = in[threadIdx.x], index = word & 0x7fffffff;
  if (index < 256) table[index] = word >> 31;
  __syncthreads();
  out[threadIdx.x] = table[threadIdx.x];
}

// nvcc drops this mask, since scaling the index loses the same bits.
// verdict: faulty|unproved
extern "C" __global__ void byte_above_a_row(const unsigned* in, unsigned* out) {
  __shared__ unsigned table[32][64];
  const unsigned word = in[threadIdx.x];
  table[word & 0xffffff][threadIdx.x % 32] = word >> 24;
  __syncthreads();
  out[threadIdx.x] = table[0][threadIdx.x];
}

// verdict: faulty|unproved
extern "C" __global__ void leaders_of_flagged_keys(const unsigned* in, unsigned* out) {
  __shared__ unsigned counts[64];
  counts[threadIdx.x] = 0;
  __syncthreads();
  if (threadIdx.x < 32) {
#ifdef FIXED
    const unsigned key = in[threadIdx.x] % 64;
#else
    const unsigned key = in[threadIdx.x];
#endif
    const unsigned peers = __match_any_sync(~0U, key);
    if (threadIdx.x == __ffs(peers) - 1) counts[key & 0x7fffffff] += __popc(peers);
  }
  __syncthreads();
  out[threadIdx.x] = counts[threadIdx.x];
}

// verdict: faulty|unproved
extern "C" __global__ void flagged_zero_is_not_zero(const unsigned* in, unsigned* out) {
  __shared__ unsigned table[256];
  if (threadIdx.x == 0) table[0] = in[64];
#ifdef FIXED
  __syncthreads();
#endif
  const unsigned word = in[threadIdx.x];
  if (word != 0) out[threadIdx.x] = table[word & 0x7fffffff];
}

// The same for words that all threads share.
// verdict: faulty|unproved
extern "C" __global__ void flagged_arguments(int* out, unsigned p, unsigned q) {
  __shared__ int table[256];
#ifdef FIXED
  if (p >= 256 || q >= 256) return;
#endif
  if (p == q) return;
  if (threadIdx.x == 0) table[p & 0x7fffffff] = 1;
  if (threadIdx.x == 32) table[q & 0x7fffffff] = 2;
  __syncthreads();
  out[threadIdx.x] = table[p & 0x7fffffff];
}

// verdict: faulty|unproved
extern "C" __global__ void ordered_by_their_high_words(const unsigned long long* __restrict__ in, int* out) {
  __shared__ int table[256];
  const unsigned long long p = in[0], q = in[1];
  if (p >= q) return;
  if (threadIdx.x == 0) table[static_cast<unsigned>(p)] = 1;
  if (threadIdx.x == 32) table[static_cast<unsigned>(q)] = 2;
  __syncthreads();
  out[threadIdx.x] = table[static_cast<unsigned>(p)];
}

// verdict: faulty|unproved
extern "C" __global__ void flagged_rows_along_a_list(const unsigned* __restrict__ next, int* out, unsigned p, int n) {
  __shared__ int rows[8][32];
#pragma unroll 1
  for (int i = 0; i < n; ++i) {
    const unsigned q = next[p & 7];
    if (p != q && threadIdx.x < 32) rows[p & 0x3ffffff][threadIdx.x] = 1;
    if (p != q && threadIdx.x >= 32) rows[q & 0x3ffffff][threadIdx.x - 32] = 2;
    __syncthreads();
    p = q;
  }
  out[threadIdx.x] = rows[p & 0x3ffffff][threadIdx.x % 32];
}

// A number that bounds the threads' indices is a size, and scaling it is index arithmetic.
extern "C" __global__ void array_behind_another(const int* in, int* out, int n) {
  extern __shared__ int parts[];
  const int t = threadIdx.x;
  if (t < n) parts[t] = in[t];
  if (t < n) parts[n + t] = in[64 + t];
  __syncthreads();
  if (t < n) out[t] = parts[2 * n - 1 - t];
}

// But a negative one bounds nothing.
// verdict: faulty|unproved
extern "C" __global__ void sizes_with_a_flag_in_the_sign(int* out, int p, int q) {
  __shared__ int table[256];
  for (int i = threadIdx.x; i < p; i += 64) table[i] = 0;
  for (int i = threadIdx.x; i < q; i += 64) table[i] = 0;
  __syncthreads();
  if (p != q && threadIdx.x == 0) table[p & 0x7fffffff] = 1;
  if (p != q && threadIdx.x == 32) table[q & 0x7fffffff] = 2;
  __syncthreads();
  out[threadIdx.x] = table[p & 0x7fffffff];
}

// `table[n]` would be the same code, and only a huge `n` tells the two apart. So the proof names its bound.
// mentions: n <= 536870911
extern "C" __global__ void size_that_is_also_masked(int* out, int n) {
  __shared__ int table[256];
  if (static_cast<int>(threadIdx.x) < n) table[threadIdx.x] = 0;
  __syncthreads();
  if (n > 0 && threadIdx.x == 0) table[n & 0x3fffffff] = 1;
  if (threadIdx.x == 32) table[0] = 2;
  __syncthreads();
  out[threadIdx.x] = table[0];
}

// A sum of words is a word.
// verdict: faulty|unproved
extern "C" __global__ void flags_added_in_a_loop(const unsigned* __restrict__ in, int* out, int n) {
  __shared__ int table[256];
  unsigned word = 0;
#pragma unroll 1
  for (int i = 0; i < n; ++i) {
    if (word != 0 && threadIdx.x == 0) table[word & 0x3fffffff] = 1;
    if (threadIdx.x == 32) table[0] = 2;
    __syncthreads();
    word += in[i];
  }
  out[threadIdx.x] = table[0];
}

// verdict: faulty|unproved
extern "C" __global__ void positive_by_its_high_word(int* out, long long pair) {
  __shared__ int table[256];
  if (pair <= 0) __trap();
  if (threadIdx.x == 0) table[static_cast<int>(pair)] = 1;
  if (threadIdx.x == 32) table[0] = 2;
  __syncthreads();
  out[threadIdx.x] = table[0];
}

// nvcc keeps the `short` in the top half of a counter of its own.
// verdict: faulty|unproved
extern "C" __global__ void row_chosen_by_the_sign_of_a_short(int* out, int n) {
  __shared__ int rows[2][64];
  rows[1][threadIdx.x] = 0;
  __syncthreads();
#pragma unroll 1
  for (int i = 0; i < n; ++i) {
    rows[0][threadIdx.x] = i;
    out[i * 64 + threadIdx.x] = rows[1 + (static_cast<short>(i) < 0 ? -1 : 0)][63 - threadIdx.x];
    __syncthreads();
  }
}

// verdict: faulty|unproved
extern "C" __global__ void barrier_skipped_by_the_sign_of_a_short(int* out, int n) {
  __shared__ int row[64];
#pragma unroll 1
  for (int i = 0; i < n; ++i) {
    row[threadIdx.x] = i;
    if (static_cast<short>(i * 3) >= 0) __syncthreads();
    out[i * 64 + threadIdx.x] = row[63 - threadIdx.x];
    __syncthreads();
  }
}
