// The two ends of a tile copy: a matrix in global memory, and four kinds of tile in shared memory.
#pragma once

#include "detail/layout.h"
#include "detail/ptx.cuh"
#include "detail/tile_copy.h"

namespace syncprove {

// Row-major, with rows `stride` elements apart. A row is shorter than 2 GiB.
template <class T>
struct GlobalMatrix {
  const T* data;
  int rows;
  int cols;
  long long stride;
  // Promises that the allocation goes on for 16 bytes after every row, the last included. They are not read, but a
  // copy need not keep its instructions clear of them.
  bool has_slack = false;
};

// The matrix element that goes to a tile's (0, 0). It may lie outside the matrix, on any side.
struct Origin {
  int row;
  int col;

  // Promises that neither is negative, which removes the paths for the left edge from the code. The masks say so to a
  // compiler that does not act on __builtin_assume here.
  static SYNCPROVE_DEVICE Origin nonnegative(int row, int col) { return {row & 0x7fffffff, col & 0x7fffffff}; }
};

namespace detail {

template <class T, class Layout, int Alignment>
struct TileStorage {
  static_assert(Layout::kRows > 0 && Layout::kRowBytes > 0 && Layout::kRowBytes % kChunk == 0,
                "a tile's rows are a multiple of 16 bytes long");

  using detail_Element = T;
  using detail_Layout = Layout;

  alignas(Alignment) char detail_bytes[Layout::kBytes];
};

template <class T>
SYNCPROVE_DEVICE Window make_window(const GlobalMatrix<T>& matrix, Origin origin) {
  return make_window(matrix.data, sizeof(T), matrix.rows, matrix.cols, matrix.stride, origin.row, origin.col,
                     matrix.has_slack);
}

template <class T, class Layout, int Alignment>
struct ShiftedRows : TileStorage<T, Layout, Alignment> {
  // The contiguous elements of a row, given the matrix and origin that were copied.
  SYNCPROVE_DEVICE const T* row(int index, const GlobalMatrix<T>& matrix, Origin origin) const {
    const unsigned shift = make_window(matrix, origin).template shifts<Layout::kCover>()(index);
    return reinterpret_cast<const T*>(this->detail_bytes + Layout::offset(index, shift));
  }
};

}  // namespace detail

// Row-major, each row 16-byte aligned and padded so that ldmatrix has no bank conflicts. Misaligned source rows are
// realigned in shared memory as part of the wait.
template <class T, int Rows, int Cols>
class Tile : public detail::TileStorage<T, detail::PaddedLayout<Rows, Cols * sizeof(T)>, 16> {
 public:
  // Elements from one row to the next.
  static constexpr int kStride = detail::PaddedLayout<Rows, Cols * sizeof(T)>::kPitch / sizeof(T);

  SYNCPROVE_DEVICE T& operator()(int row, int col) {
    return reinterpret_cast<T*>(this->detail_bytes)[row * kStride + col];
  }
  SYNCPROVE_DEVICE const T& operator()(int row, int col) const {
    return reinterpret_cast<const T*>(this->detail_bytes)[row * kStride + col];
  }
};

// Each row keeps the misalignment of its source, so the wait has nothing to move. Read single elements through row(),
// or realign several in registers with load_unaligned().
template <class T, int Rows, int Cols>
class ShiftedTile : public detail::ShiftedRows<T, detail::ShiftedLayout<Rows, Cols * sizeof(T)>, detail::kSector> {};

// The same, with the rows in an order that tensor copies can fill from a matrix of any stride.
template <class T, int Rows, int Cols>
class StripedTile
    : public detail::ShiftedRows<T, detail::StripedLayout<Rows, Cols * sizeof(T), detail::kSector / sizeof(T)>,
                                 detail::kBoxAlignment> {
  static_assert(Rows * sizeof(T) % detail::kSector == 0 && Cols * sizeof(T) % detail::kSector == 0,
                "a striped tile's rows and columns are multiples of 32 bytes long");
};

// Unpadded rows of 32, 64 or 128 bytes in the swizzle that wgmma reads. With no room to realign, source rows that are
// not 4-byte aligned are copied synchronously.
template <class T, int Rows, int Cols>
class SwizzledTile
    : public detail::TileStorage<T, detail::SwizzledLayout<Rows, Cols * sizeof(T)>, 8 * Cols * sizeof(T)> {
  static constexpr int kRowBytes = Cols * sizeof(T);
  static_assert(kRowBytes == 32 || kRowBytes == 64 || kRowBytes == 128, "swizzled rows have 32, 64 or 128 bytes");
  using Layout = detail::SwizzledLayout<Rows, kRowBytes>;

 public:
  SYNCPROVE_DEVICE T& operator()(int row, int col) {
    return *reinterpret_cast<T*>(this->detail_bytes + Layout::offset(row, col * sizeof(T)));
  }
  SYNCPROVE_DEVICE const T& operator()(int row, int col) const {
    return *reinterpret_cast<const T*>(this->detail_bytes + Layout::offset(row, col * sizeof(T)));
  }
};

// Reads `Count` words, starting `first_word` words past any address in shared memory; calls that differ only in
// `first_word` share their arithmetic. It touches the aligned words that hold the wanted bytes, and no others.
template <int Count>
SYNCPROVE_DEVICE void load_unaligned(unsigned (&words)[Count], const void* address, int first_word = 0) {
  detail::load_words<detail::Ptx>(words, static_cast<const char*>(address), first_word);
}

// The same from `offset` bytes past a 4-byte aligned `base`. Calls with one offset share their arithmetic, so this is
// the faster form for the same place in each slot of a ring.
template <int Count>
SYNCPROVE_DEVICE void load_unaligned(unsigned (&words)[Count], const void* base, unsigned offset, int first_word) {
  const char* aligned = static_cast<const char*>(base) + (offset & ~3U) + 4 * first_word;
  detail::load_shifted_words<detail::Ptx>(words, aligned, offset % 4);
}

}  // namespace syncprove
