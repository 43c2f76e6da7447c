// Spans and tiles on the GPU, at every offset from 0 to 15 and with ragged sizes. Each source ends where its allocation
// does, so that memcheck sees a read past it.
#include <algorithm>
#include <syncprove/async_copy.cuh>

#include "ways.cuh"

namespace {

using support::DeviceArray;
using Bytes = std::vector<unsigned char>;

template <int Size, int Alignment>
struct alignas(Alignment) Element {
  unsigned char bytes[Size];
};

Bytes pattern(int size) {
  Bytes bytes(size);
  for (int i = 0; i < size; ++i) bytes[i] = 1 + i % 251;
  return bytes;
}

constexpr int kSpanRoom = 2400;

// Block (x, y) copies to offset x in way y, and reports all of its shared memory.
template <class T>
__global__ void __launch_bounds__(kThreads) span_kernel(const T* source, int count, int available, unsigned char* out) {
  const syncprove::Block<kThreads> block;
  __shared__ alignas(16) unsigned char room[kSpanRoom];
  for (int i = threadIdx.x; i < kSpanRoom; i += kThreads) room[i] = kUntouched;
  T* destination = reinterpret_cast<T*>(room + blockIdx.x * alignof(T));
  complete(Way(blockIdx.y),
           [&](auto&... barrier) { return syncprove::copy(block, destination, count, source, available, barrier...); });
  out += (blockIdx.y * gridDim.x + blockIdx.x) * kSpanRoom;
  for (int i = threadIdx.x; i < kSpanRoom; i += kThreads) out[i] = room[i];
}

template <class T>
bool span_is_right(int offset, int count, int available) {
  constexpr int kOffsets = 16 / alignof(T);
  const int present = std::clamp(available, 0, count) * sizeof(T);
  const Bytes source = pattern(offset + present);
  const DeviceArray<unsigned char> in(source), out(kWays * kOffsets * kSpanRoom);
  span_kernel<<<dim3(kOffsets, kWays), kThreads>>>(reinterpret_cast<const T*>(in.data() + offset), count, available,
                                                   out.data());
  Bytes expected(out.size(), kUntouched);
  for (int block = 0; block < kWays * kOffsets; ++block) {
    const auto destination = expected.begin() + block * kSpanRoom + block % kOffsets * alignof(T);
    std::fill_n(destination, count * sizeof(T), 0);
    std::copy_n(source.begin() + offset, present, destination);
  }
  if (out.download() == expected) return true;
  std::printf("span of %d, %d available, %zu-byte elements at +%d\n", count, available, sizeof(T), offset);
  return false;
}

template <class T>
bool spans_are_right() {
  bool right = true;
  for (int offset = 0; offset < 16; offset += alignof(T)) {
    for (const int count : {0, 1, int(77 / sizeof(T)), int(2301 / sizeof(T))}) {
      for (const int available : {count + 5, count * 2 / 3, -1}) right &= span_is_right<T>(offset, count, available);
    }
  }
  return right;
}

// Block (x, y) copies from origin x in way y.
template <template <class, int, int> class Tile, class T, int Rows, int Cols>
__global__ void __launch_bounds__(kThreads)
    tile_kernel(syncprove::GlobalMatrix<T> matrix, const syncprove::Origin* origins, T* out) {
  const syncprove::Block<kThreads> block;
  __shared__ Tile<T, Rows, Cols> tile;
  for (int i = threadIdx.x; i < sizeof(tile); i += kThreads) reinterpret_cast<unsigned char*>(&tile)[i] = kUntouched;
  const syncprove::Origin origin = origins[blockIdx.x];
  complete(Way(blockIdx.y),
           [&](auto&... barrier) { return syncprove::copy_tile(block, tile, matrix, origin, barrier...); });
  out += (blockIdx.y * gridDim.x + blockIdx.x) * Rows * Cols;
  for (int i = threadIdx.x; i < Rows * Cols; i += kThreads)
    out[i] = element_at(tile, i / Cols, i % Cols, matrix, origin);
}

template <template <class, int, int> class Tile, class T, int Rows, int Cols>
bool tile_is_right(int offset, int cols, int stride) {
  constexpr int kChunk = 16 / sizeof(T), kMatrixRows = Rows + 2;
  const std::vector<syncprove::Origin> origins = {{0, 0},           {1, 2 * kChunk},      {2, cols - Cols}, {-2, -1},
                                                  {0, -2 * kChunk}, {0, -2 * kChunk - 1}, {5, cols - 3},    {99, 0}};
  const Bytes source = pattern(offset + ((kMatrixRows - 1) * stride + cols) * sizeof(T));
  const DeviceArray<syncprove::Origin> device_origins(origins);
  const DeviceArray<unsigned char> in(source), out(kWays * origins.size() * Rows * Cols * sizeof(T));
  tile_kernel<Tile, T, Rows, Cols><<<dim3(origins.size(), kWays), kThreads>>>(
      {reinterpret_cast<const T*>(in.data() + offset), kMatrixRows, cols, stride}, device_origins.data(),
      reinterpret_cast<T*>(out.data()));
  Bytes expected(out.size());
  for (std::size_t i = 0; i < expected.size() / sizeof(T); ++i) {
    const syncprove::Origin origin = origins[i / (Rows * Cols) % origins.size()];
    const int row = origin.row + int(i / Cols % Rows), col = origin.col + int(i % Cols);
    if (row < 0 || row >= kMatrixRows || col < 0 || col >= cols) continue;
    std::copy_n(&source[offset + (row * stride + col) * sizeof(T)], sizeof(T), &expected[i * sizeof(T)]);
  }
  if (out.download() == expected) return true;
  std::printf("%dx%d tile of %zu-byte elements at +%d, %d columns %d apart\n", Rows, Cols, sizeof(T), offset, cols,
              stride);
  return false;
}

template <template <class, int, int> class Tile, class T, int Rows, int RowBytes>
bool tiles_are_right() {
  constexpr int kWide = (RowBytes + 80) / sizeof(T);
  bool right = true;
  for (int offset = 0; offset < 16; offset += alignof(T)) {
    const auto is_right = tile_is_right<Tile, T, Rows, RowBytes / sizeof(T)>;
    right &= is_right(offset, kWide, kWide) && is_right(offset, kWide + 1, kWide + 1) &&
             is_right(offset, kWide - 1, kWide + 4) && is_right(offset, 1, 3);
  }
  return right;
}

}  // namespace

int main() {
  using syncprove::ShiftedTile;
  using syncprove::StripedTile;
  using syncprove::SwizzledTile;
  using syncprove::Tile;
  support::skip_without_gpu();
  const bool spans = spans_are_right<Element<1, 1>>() && spans_are_right<Element<2, 1>>() &&
                     spans_are_right<Element<4, 1>>() && spans_are_right<Element<8, 1>>() &&
                     spans_are_right<Element<16, 1>>() && spans_are_right<short>() && spans_are_right<float>() &&
                     spans_are_right<int4>();
  const bool tiles = tiles_are_right<Tile, Element<1, 1>, 23, 48>() && tiles_are_right<Tile, Element<2, 1>, 8, 64>() &&
                     tiles_are_right<Tile, Element<4, 1>, 5, 32>() && tiles_are_right<Tile, Element<8, 1>, 4, 64>() &&
                     tiles_are_right<Tile, Element<16, 1>, 3, 128>() && tiles_are_right<Tile, double, 8, 64>() &&
                     tiles_are_right<ShiftedTile, char, 17, 32>() && tiles_are_right<ShiftedTile, float, 9, 64>() &&
                     tiles_are_right<StripedTile, short, 32, 64>() && tiles_are_right<SwizzledTile, short, 16, 128>();
  return support::report("spans", spans) | support::report("tiles", tiles);
}
