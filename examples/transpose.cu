// The smallest use of the library: copy a tile of a matrix whose rows have any alignment, wait, and read it.
#include <syncprove/async_copy.cuh>

#include "support.cuh"

constexpr int kThreads = 256;
constexpr int kSide = 64;

__global__ void __launch_bounds__(kThreads) transpose(syncprove::GlobalMatrix<short> in, short* out) {
  const syncprove::Block<kThreads> block;
  __shared__ syncprove::Tile<short, kSide, kSide> tile;
  const syncprove::Origin origin{int(blockIdx.y * kSide), int(blockIdx.x * kSide)};

  syncprove::copy_tile(block, tile, in, origin).wait();

  for (int first = 0; first < kSide * kSide; first += kThreads) {
    const int row = (first + threadIdx.x) % kSide, col = (first + threadIdx.x) / kSide;
    const long long out_row = origin.col + col, out_col = origin.row + row;
    if (out_row < in.cols && out_col < in.rows) out[out_row * in.rows + out_col] = tile(row, col);
  }
}

int main() {
  support::skip_without_gpu();
  constexpr int kRows = 131, kCols = 201;
  std::vector<short> matrix(kRows * kCols), expected(matrix.size());
  for (int i = 0; i < kRows * kCols; ++i) expected[i % kCols * kRows + i / kCols] = matrix[i] = i;

  const support::DeviceArray<short> in(matrix), out(matrix.size());
  const dim3 grid((kCols + kSide - 1) / kSide, (kRows + kSide - 1) / kSide);
  transpose<<<grid, kThreads>>>({in.data(), kRows, kCols, kCols}, out.data());
  return support::report("transpose", out.download() == expected);
}
