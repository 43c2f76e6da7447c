// Tiles of C whose rows of A are misaligned alike.
//
// Rows of A that are sixteen apart are the same distance from a 32-byte boundary. A tile takes such a class of rows,
// and starts its k loop at that boundary, a few elements before zero. A then arrives aligned, with zeros in front, and
// only B has to be realigned.
#pragma once

#include "problem.cuh"

namespace gemm {

// Elements from the 32-byte boundary before a row to its start.
template <class T>
__host__ __device__ int lead(const T* row) {
  return reinterpret_cast<unsigned long long>(row) % 32 / sizeof(T);
}

// A tile holds every `classes`-th row from `row`, and the columns from `col`.
struct Place {
  int item, row, col;
};

template <int Rows, int Cols>
class Tiling {
 public:
  Tiling() = default;

  // Classes that agree within a sector, not just within a chunk, need fewer requests to L2. That is worth a few empty
  // rows.
  template <class T>
  explicit Tiling(const Problem<T>& problem) : across_(ceil_div(problem.n, Cols)), batch_(problem.batch) {
    const auto down = [&](int classes) { return (problem.m - 1) / classes / Rows * classes + classes; };
    const int by_sector = period(problem.lda, 16), by_chunk = period(problem.lda, 8);
    classes_ = 15LL * down(by_sector) <= 16LL * down(by_chunk) ? by_sector : by_chunk;
    down_ = down(classes_);
  }

  __host__ __device__ int classes() const { return classes_; }
  __host__ __device__ long long tiles() const { return 1LL * batch_ * down_ * across_; }

  // Tiles go across a band of 2048 rows, so that those in flight share their operands in L2.
  __device__ Place place(unsigned tile) const {
    constexpr unsigned kBand = 2048 / Rows;
    const unsigned in_item = tile % (down_ * across_);
    const unsigned top = in_item / (kBand * across_) * kBand, height = min(kBand, down_ - top);
    const unsigned in_band = in_item - top * across_, down = top + in_band % height;
    return {int(tile / (down_ * across_)), int((down & -classes_) * Rows + (down & (classes_ - 1))),
            int(in_band / height * Cols)};
  }

 private:
  // After how many rows of A the distance from a multiple of `elements` (a power of two) repeats.
  static int period(long long lda, int elements) {
    const int low_bits = lda % elements | elements;
    return elements / (low_bits & -low_bits);
  }

  unsigned classes_, down_, across_, batch_;
};

}  // namespace gemm
