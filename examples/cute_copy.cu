// A matrix-vector product whose pipeline mixes CuTe copies: the aligned matrix by cp.async, and the vector, which may
// be misaligned and short, by predicated plain loads. One continuation covers both.
#include <syncprove/async_copy_cutlass.cuh>

#include "support.cuh"

using namespace cute;

constexpr int kRows = 128;
constexpr int kDepth = 16;

struct Slot {
  alignas(16) int matrix[kRows * kDepth];
  int vector[kRows];
};

// `matrix` has kRows rows of steps * kDepth columns. `vector` counts as zero from `length` on.
__global__ void __launch_bounds__(kRows)
    multiply(const int* matrix, const int* vector, int steps, int length, int* out) {
  const syncprove::Block<kRows> block;
  __shared__ Slot ring[3];
  const auto wide = make_tiled_copy(Copy_Atom<SM80_CP_ASYNC_CACHEGLOBAL<uint128_t>, int>{},
                                    Layout<Shape<_32, _4>, Stride<_4, _1>>{}, Layout<Shape<_1, _4>>{});
  const auto plain = make_tiled_copy(Copy_Atom<UniversalCopy<int>, int>{}, Layout<Int<kRows>>{});
  const auto my_wide = wide.get_slice(block.rank());
  const auto my_plain = plain.get_slice(block.rank());
  const Shape<Int<kRows>, Int<kDepth>> tile;

  int sum = 0;
  syncprove::run_pipeline(
      block, ring, steps,
      [&](int step, Slot& slot) {
        const auto from_matrix =
            make_tensor(make_gmem_ptr(matrix + step * kDepth), tile, make_stride(steps * kDepth, _1{}));
        const auto to_matrix = make_tensor(make_smem_ptr(slot.matrix), tile, LayoutRight{});
        const auto from_vector = my_plain.partition_S(make_tensor(make_gmem_ptr(vector + step * kDepth), Int<kRows>{}));
        auto to_vector = my_plain.partition_D(make_tensor(make_smem_ptr(slot.vector), Int<kRows>{}));
        auto present = make_tensor<bool>(shape(to_vector));
        present(0) = block.rank() < min(kDepth, length - step * kDepth);
        clear(to_vector);
        return syncprove::cute_copy(block, wide, my_wide.partition_S(from_matrix), my_wide.partition_D(to_matrix)) &
               syncprove::cute_copy_if(block, plain, present, from_vector, to_vector);
      },
      [&](int, const Slot& slot) {
        for (int k = 0; k < kDepth; ++k) sum += slot.matrix[block.rank() * kDepth + k] * slot.vector[k];
      });
  out[block.rank()] = sum;
}

int main() {
  support::skip_without_gpu(80);
  constexpr int kSteps = 7, kCols = kSteps * kDepth, kLength = kCols - 5;
  std::vector<int> matrix(kRows * kCols), vector(kLength), expected(kRows);
  for (int col = 0; col < kLength; ++col) vector[col] = col % 13 - 6;
  for (int i = 0; i < kRows * kCols; ++i) {
    matrix[i] = i % 101;
    if (i % kCols < kLength) expected[i / kCols] += matrix[i] * vector[i % kCols];
  }
  const support::DeviceArray<int> device_matrix(matrix), device_vector(vector), out(kRows);
  multiply<<<1, kRows>>>(device_matrix.data(), device_vector.data(), kSteps, kLength, out.data());
  return support::report("cute_copy", out.download() == expected);
}
