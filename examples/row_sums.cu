// Row sums of a matrix of any width. A producer warp copies its tiles, through tensor maps on sm_90, and two consumer
// warps add them up.
#include <syncprove/async_copy_host.cuh>

#include "support.cuh"

constexpr int kRows = 64;
constexpr int kCols = 32;
constexpr int kConsumerWarps = kRows / 32;
constexpr int kThreads = kRows + 32;

using Tile = syncprove::StripedTile<short, kRows, kCols>;

__global__ void __launch_bounds__(kThreads)
    sum_rows(const __grid_constant__ syncprove::MappedMatrix<Tile> source, int* sums) {
  __shared__ syncprove::Ring<Tile, 2> ring;
  const int first_row = blockIdx.x * kRows;
  syncprove::run_producer_pipeline<kConsumerWarps, 1>(
      ring,
      [&](auto& producer) {
#pragma unroll 1
        for (int col = 0; col < source.matrix.cols; col += kCols) {
          producer.push([&](Tile& tile, auto& barrier) {
            return syncprove::copy_tile(producer.team(), tile, source, {first_row, col}, barrier);
          });
        }
      },
      [&](auto& consumer) {
        int sum = 0;
#pragma unroll 1
        for (int col = 0; col < source.matrix.cols; col += kCols) {
          const short* row = consumer.acquire().row(threadIdx.x, source.matrix, {first_row, col});
          for (int i = 0; i < kCols; ++i) sum += row[i];
          consumer.release();
        }
        if (first_row + threadIdx.x < source.matrix.rows) sums[first_row + threadIdx.x] = sum;
      });
}

bool sums_are_right(int rows, int cols) {
  std::vector<short> matrix(rows * cols);
  std::vector<int> expected(rows);
  for (int i = 0; i < rows * cols; ++i) expected[i / cols] += matrix[i] = i % 1009;
  const support::DeviceArray<short> in(matrix);
  const support::DeviceArray<int> out(rows);
  syncprove::MappedMatrix<Tile> source;
  support::require(syncprove::map_matrix(source, {in.data(), rows, cols, cols}));
  sum_rows<<<(rows + kRows - 1) / kRows, kThreads>>>(source, out.data());
  return out.download() == expected;
}

int main() {
  support::skip_without_gpu(80);
  return support::report("aligned rows", sums_are_right(128, 256)) |
         support::report("misaligned rows", sums_are_right(203, 331));
}
