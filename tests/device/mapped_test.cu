// Tiles through tensor maps on the GPU, at every offset, over every edge and in every way of completing the copy. Each
// source ends where its allocation does, and the gaps between its rows hold a byte that must not arrive.
#include <algorithm>
#include <syncprove/async_copy_host.cuh>

#include "ways.cuh"

namespace {

using support::DeviceArray;
using syncprove::MappedMatrix;
using syncprove::Origin;
using Bytes = std::vector<unsigned char>;

// Block (x, y) copies from origin x in way y.
template <int Rows, int Cols, class Tile, class T>
__global__ void __launch_bounds__(kThreads)
    tile_kernel(const __grid_constant__ MappedMatrix<Tile> source, const Origin* origins, T* out) {
  const syncprove::Block<kThreads> block;
  __shared__ Tile tile;
  for (int i = threadIdx.x; i < sizeof(tile); i += kThreads) reinterpret_cast<unsigned char*>(&tile)[i] = kUntouched;
  const Origin origin = origins[blockIdx.x];
  complete_on_barrier(Way(blockIdx.y + 1),
                      [&](auto& barrier) { return syncprove::copy_tile(block, tile, source, origin, barrier); });
  out += (blockIdx.y * gridDim.x + blockIdx.x) * Rows * Cols;
  for (int i = threadIdx.x; i < Rows * Cols; i += kThreads)
    out[i] = element_at(tile, i / Cols, i % Cols, source.matrix, origin);
}

struct Source {
  int offset, rows, cols, stride, row_step;
};

template <template <class, int, int> class Tile, class T, int Rows, int Cols>
bool tile_is_right(const Source& s) {
  constexpr int kChunk = 16 / sizeof(T);
  std::vector<Origin> origins = {{0, 0}, {-3, -1}, {0, -2 * kChunk - 1}, {-3, kChunk}, {999, kChunk}, {1, s.cols + 99}};
  // Some of these columns are aligned in a swizzled tile's first row, on each side of the heads and at the right edge.
  for (int i = 0; i < kChunk; ++i)
    origins.insert(origins.end(), {{1, i - kChunk}, {1, i}, {2, kChunk + i}, {5, s.cols - 1 - i}});
  const auto index = [&](int row, int col) { return s.offset + (row * s.stride + col) * sizeof(T); };
  Bytes bytes(index(s.rows - 1, s.cols), kUntouched);
  for (int row = 0; row < s.rows; ++row) {
    for (std::size_t i = index(row, 0); i < index(row, s.cols); ++i) bytes[i] = 1 + i % 251;
  }
  const DeviceArray<Origin> device_origins(origins);
  const DeviceArray<unsigned char> in(bytes), out((kWays - 1) * origins.size() * Rows * Cols * sizeof(T));
  MappedMatrix<Tile<T, Rows, Cols>> source;
  support::require(syncprove::map_matrix(
      source, {reinterpret_cast<const T*>(in.data() + s.offset), s.rows, s.cols, s.stride}, s.row_step));
  tile_kernel<Rows, Cols>
      <<<dim3(origins.size(), kWays - 1), kThreads>>>(source, device_origins.data(), reinterpret_cast<T*>(out.data()));
  Bytes expected(out.size());
  for (std::size_t i = 0; i < expected.size() / sizeof(T); ++i) {
    const Origin origin = origins[i / (Rows * Cols) % origins.size()];
    const int row = origin.row + int(i / Cols % Rows) * s.row_step, col = origin.col + int(i % Cols);
    if (row < 0 || row >= s.rows || col < 0 || col >= s.cols) continue;
    std::copy_n(&bytes[index(row, col)], sizeof(T), &expected[i * sizeof(T)]);
  }
  if (out.download() == expected) return true;
  std::printf("%dx%d tile of %zu-byte elements at +%d, %dx%d with stride %d, row step %d\n", Rows, Cols, sizeof(T),
              s.offset, s.rows, s.cols, s.stride, s.row_step);
  return false;
}

template <template <class, int, int> class Tile, class T, int Rows, int RowBytes>
bool tiles_are_right(int row_step = 1) {
  constexpr int kWide = (RowBytes + 96) / sizeof(T);
  const int tall = (Rows + 2) * row_step;
  const auto is_right = tile_is_right<Tile, T, Rows, RowBytes / sizeof(T)>;
  bool right = true;
  for (int offset = 0; offset < 16; offset += sizeof(T)) {
    // The last two have too few columns or rows for their maps.
    for (const Source& source : {Source{offset, tall, kWide, kWide, row_step},
                                 {offset, tall, kWide + 1, kWide + 1, row_step},
                                 {offset, tall, kWide - 3, kWide + 2, row_step},
                                 {offset, tall, 1, 3, row_step},
                                 {offset, 3, kWide, kWide + 1, row_step}}) {
      right &= is_right(source);
    }
  }
  return right;
}

bool bad_row_steps_are_refused() {
  MappedMatrix<syncprove::SwizzledTile<short, 8, 16>> swizzled;
  MappedMatrix<syncprove::StripedTile<short, 16, 16>> striped;
  bool refused = syncprove::map_matrix(striped, {}, 2) == cudaErrorInvalidValue;
  for (const int step : {-1, 0, 3, 32}) refused &= syncprove::map_matrix(swizzled, {}, step) == cudaErrorInvalidValue;
  return refused;
}

}  // namespace

int main() {
  using syncprove::StripedTile;
  using syncprove::SwizzledTile;
  support::skip_without_gpu();
  const bool striped = tiles_are_right<StripedTile, char, 32, 32>() && tiles_are_right<StripedTile, short, 48, 128>() &&
                       tiles_are_right<StripedTile, float, 8, 96>() && tiles_are_right<StripedTile, double, 12, 64>();
  const bool swizzled =
      tiles_are_right<SwizzledTile, char, 8, 32>(16) && tiles_are_right<SwizzledTile, short, 16, 128>() &&
      tiles_are_right<SwizzledTile, short, 16, 128>(16) && tiles_are_right<SwizzledTile, float, 11, 64>(4);
  return support::report("striped tiles", striped) | support::report("swizzled tiles", swizzled) |
         support::report("bad row steps", bad_row_steps_are_refused());
}
