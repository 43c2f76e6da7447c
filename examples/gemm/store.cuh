// Writes results from shared memory to C, in aligned 16-byte stores whatever the alignment of C.
#pragma once

#include "problem.cuh"

namespace gemm {

// Elements in such a store.
inline constexpr int kVector = 8;

template <class T>
__device__ __forceinline__ unsigned pack(float low, float high) {
  unsigned word;
  if constexpr (kIsHalf<T>) {
    const __half2 pair = __floats2half2_rn(low, high);
    memcpy(&word, &pair, sizeof(word));
  } else {
    const __nv_bfloat162 pair = __floats2bfloat162_rn(low, high);
    memcpy(&word, &pair, sizeof(word));
  }
  return word;
}

// A run of `count` elements in C: whole vectors from `head` to `tail`, and up to seven single elements on each side.
struct Run {
  int count, head, tail;

  __device__ Run(const void* start, int count)
      : count(count),
        head((0 - reinterpret_cast<unsigned long long>(start)) % 16 / 2),
        tail(head + max(count - head, 0) / kVector * kVector) {}

  // Where the single element of this number lies; past the end if there is none.
  __device__ int single(int number) const { return number < head ? number : tail + number - head; }
};

// Writes the first `rows` of four such runs, which start alike. `Lanes` threads take part, one for each vector. Staged
// rows start on word boundaries. All four are loaded first, so that their latencies overlap.
template <int Lanes, class T>
__device__ __forceinline__ void store_four(const Run& run, const T* staged, int staged_step, T* c, long long c_step,
                                           int rows) {
  const int lane = threadIdx.x % Lanes, first = run.head + kVector * lane;
  if (first < run.tail) {
    const unsigned odd = first % 2U;
    unsigned words[4][5];
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const unsigned* from = reinterpret_cast<const unsigned*>(staged + i * staged_step) + first / 2U;
#pragma unroll
      for (int j = 0; j < 5; ++j) words[i][j] = from[j < 4 ? j : 3 + odd];
#pragma unroll
      for (int j = 0; j < 4; ++j) words[i][j] = __funnelshift_r(words[i][j], words[i][j + 1], 16 * odd);
    }
    T* to = c + first;
#pragma unroll
    for (int i = 0; i < 4; ++i, to += c_step) {
      if (i < rows) *reinterpret_cast<uint4*>(to) = {words[i][0], words[i][1], words[i][2], words[i][3]};
    }
  }
#pragma unroll
  for (int number = 0; number < 2 * kVector; number += Lanes) {
    const int at = run.single(number + lane);
    if (at >= run.count) break;
    T values[4];
#pragma unroll
    for (int i = 0; i < 4; ++i) values[i] = staged[at % unsigned{kVector * Lanes} + i * staged_step];
    T* to = c + at;
#pragma unroll
    for (int i = 0; i < 4; ++i, to += c_step) {
      if (i < rows) *to = values[i];
    }
  }
}

// Writes the top left rows x cols of a staged tile that is `Cols` wide.
template <int Threads, int Cols, class T, int Rows, int Pitch>
__device__ __forceinline__ void store_rows(const T (&staged)[Rows][Pitch], T* c, long long ldc, int rows, int cols) {
  constexpr int kLanes = Cols / kVector, kRowStep = Threads / kLanes;
  static_assert(kRowStep % kVector == 0, "a thread's rows are misaligned alike");
  const int first_row = threadIdx.x / kLanes;
  c += first_row * ldc;
  const Run run(c, min(cols, Cols));
  const int own_rows = ceil_div(rows - first_row, kRowStep);
#pragma unroll 1
  for (int i = 0; i < Rows / kRowStep; i += 4, c += 4 * kRowStep * ldc) {
    store_four<kLanes>(run, staged[first_row + i * kRowStep], kRowStep * Pitch, c, kRowStep * ldc, own_rows - i);
  }
}

}  // namespace gemm
