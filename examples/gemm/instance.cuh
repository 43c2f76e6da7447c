// A problem with random operands in device memory, and its float64 reference.
#pragma once

#include <cmath>
#include <random>

#include "../support.cuh"
#include "problem.cuh"

namespace gemm {

struct Shape {
  int m, n, k;
  int batch = 1;
  int padding = 0;  // Elements between rows.
  int offset = 0;   // Elements from each allocation's start to its first matrix.
};

inline constexpr int kReferenceThreads = 256;

// Counts the elements of C that are further from the float64 product than rounding explains. NaN counts.
template <class T>
__global__ void __launch_bounds__(kReferenceThreads) count_wrong(const Problem<T> problem, unsigned long long* wrong) {
  const long long index = 1LL * blockIdx.x * kReferenceThreads + threadIdx.x;
  if (index >= 1LL * problem.batch * problem.m * problem.n) return;
  const int row = index % problem.m, col = index / problem.m % problem.n, item = index / problem.m / problem.n;
  const T* a = problem.a_rows(item).data + row * problem.lda;
  const T* b = problem.b_columns(item).data + col * problem.ldb;
  double sum = 0, magnitude = 0;
#pragma unroll 1
  for (int k = 0; k < problem.k; ++k) {
    const double product = double(float(a[k])) * float(b[k]);
    sum += product;
    magnitude += fabs(product);
  }
  // Half a unit in T's last place, the error of summing in fp32, and fp16's subnormal spacing.
  const double tolerance = fabs(sum) * (kIsHalf<T> ? 0x1p-11 : 0x1p-8) + magnitude * 0x1p-17 + 0x1p-24;
  if (!(fabs(float(*problem.c_at(item, row, col)) - sum) <= tolerance)) atomicAdd(wrong, 1ULL);
}

// Everything around the matrices is NaN, so that a stray read spoils the result and a stray write shows.
template <class T>
class Instance {
 public:
  explicit Instance(const Shape& shape)
      : a_(random_matrices(shape, shape.m, shape.k)),
        b_(random_matrices(shape, shape.n, shape.k)),
        c_(extent(shape, shape.m, shape.n)) {
    const long long ld = shape.k + shape.padding, ldc = shape.n + shape.padding;
    problem_ = {shape.m,      shape.n,
                shape.k,      a_.data() + shape.offset,
                ld,           b_.data() + shape.offset,
                ld,           c_.data() + shape.offset,
                ldc,          shape.batch,
                shape.m * ld, shape.n * ld,
                shape.m * ldc};
    poison_result();
  }

  const Problem<T>& problem() const { return problem_; }

  void poison_result() { support::require(cudaMemset(c_.data(), 0xff, c_.size() * sizeof(T))); }

  bool result_is_correct() const {
    const long long elements = 1LL * problem_.batch * problem_.m * problem_.n;
    const support::DeviceArray<unsigned long long> wrong(std::vector<unsigned long long>(1));
    count_wrong<<<elements / kReferenceThreads + 1, kReferenceThreads>>>(problem_, wrong.data());
    long long written = 0;
    for (const T value : c_.download()) written += !std::isnan(float(value));
    return wrong.download()[0] == 0 && written == elements;
  }

 private:
  static std::size_t extent(const Shape& shape, std::size_t rows, std::size_t cols) {
    return shape.offset + (rows == 0 ? 0 : shape.batch * rows * (cols + shape.padding) - shape.padding);
  }

  static std::vector<T> random_matrices(const Shape& shape, std::size_t rows, std::size_t cols) {
    static std::minstd_rand engine;
    std::uniform_real_distribution<float> uniform(-1, 1);
    std::vector<T> values(extent(shape, rows, cols), T(NAN));
    for (std::size_t row = 0; row < shape.batch * rows; ++row) {
      const std::size_t first = shape.offset + row * (cols + shape.padding);
      for (std::size_t col = 0; col < cols; ++col) values[first + col] = T(uniform(engine));
    }
    return values;
  }

  support::DeviceArray<T> a_, b_, c_;
  Problem<T> problem_;
};

}  // namespace gemm
