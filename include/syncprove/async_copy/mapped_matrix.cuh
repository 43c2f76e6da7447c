// Tile copies through sm_90's tensor maps.
#pragma once

#include "copy_tile.cuh"
#include "detail/ring_barrier.cuh"

namespace syncprove {

// A matrix with the tensor maps that fill one kind of SwizzledTile or StripedTile from it. map_matrix() of
// async_copy_host.cuh makes one; pass it to the kernel as a `const __grid_constant__` parameter, or in one.
//
// With `Blocks` above one, the blocks of a cluster all copy the same tile, and each byte leaves L2 once.
template <class Tile, int Blocks = 1>
struct MappedMatrix {
  using T = typename Tile::detail_Element;
  static_assert(detail::kHasBoxes<typename Tile::detail_Layout>, "only swizzled and striped tiles have maps");
  static_assert(sizeof(T) == alignof(T) && sizeof(T) <= 8, "mapped elements are aligned, and have at most 8 bytes");

  detail::TensorMap detail_maps[detail::kSector / sizeof(T)];
  GlobalMatrix<T> matrix;
  // A tile takes every 2^this-th row, and each such class of rows has a map.
  int detail_step_bits;
  int detail_first_col;

  // Whether the maps hold all that a tile from this column needs; then so they do for every later column.
  __host__ __device__ bool reaches(int col) const { return col >= detail_first_col; }
};

namespace detail {

// The rows from which a tile at `origin` takes its own, and its origin among them.
template <class Tile, int Blocks>
SYNCPROVE_DEVICE auto rows_for(const MappedMatrix<Tile, Blocks>& source, Origin& origin) {
  auto rows = source.matrix;
  __builtin_assume(__isGlobal(rows.data));  // nvcc does not know this of a pointer in a __grid_constant__.
  if constexpr (Tile::detail_Layout::kStripes == 1) {
    const int bits = source.detail_step_bits, first = origin.row & ((1 << bits) - 1);
    rows = {rows.data + first * rows.stride, ((rows.rows - first - 1) >> bits) + 1, rows.cols, rows.stride << bits,
            rows.has_slack};
    origin.row >>= bits;
  }
  return rows;
}

template <class Tile, int Blocks>
SYNCPROVE_DEVICE BoxOrigin box_origin(const MappedMatrix<Tile, Blocks>& source, Origin origin) {
  constexpr int kUnit = sizeof(typename Tile::detail_Element), kStripeBits = exponent(Tile::detail_Layout::kStripes);
  return {low_bits(source.matrix.data), static_cast<unsigned>(source.matrix.stride) * kUnit, origin.row,
          origin.col * kUnit, kStripeBits > 0 ? kStripeBits : source.detail_step_bits};
}

template <int Blocks, class Barrier>
SYNCPROVE_DEVICE constexpr bool check_barrier() {
  static_assert(Blocks == 1 || ::cuda::std::is_same_v<Barrier, RingBarrier<Blocks, true>>,
                "a matrix that blocks share needs the barrier of a ring that they share");
  return true;
}

template <class Team, class Tile, int Blocks, class Barrier>
SYNCPROVE_DEVICE void start_tensor_copies(const Team& team, Tile& tile, const MappedMatrix<Tile, Blocks>& source,
                                          Origin origin, Barrier& barrier) {
  using Layout = typename Tile::detail_Layout;
  if constexpr (!kFollowsProxyFence<Barrier>) {
    Ptx::fence_shared_for_async_proxy();
    team.sync();
  }
  if (team.rank() == 0) Ptx::expect_bytes(barrier, Boxes<Layout, Blocks>::kBytes);
  start_boxes<Ptx, Layout, sizeof(typename Tile::detail_Element), Blocks>(
      team, tile.detail_bytes, box_origin(source, origin), source.detail_maps, barrier);
}

}  // namespace detail

// As copy_tile from a GlobalMatrix, but by tensor copies where the maps reach. A matrix that blocks share takes the
// barrier that a producer of the same blocks hands to `produce`, since only that knows when all of them have room.
template <int Alignment = 1, class Team, class Tile, int Blocks, class Barrier>
SYNCPROVE_DEVICE auto copy_tile(const Team& team, Tile& tile, const MappedMatrix<Tile, Blocks>& source, Origin origin,
                                Barrier& barrier) {
  using namespace detail;
  static_assert(check_barrier<Blocks, Barrier>());
  if constexpr (!Ptx::kHasBulkCopy) {
    const auto rows = rows_for(source, origin);
    return copy_tile<Alignment>(team, tile, rows, origin, barrier);
  } else {
    using Layout = typename Tile::detail_Layout;
    using Element = ElementAlignment<typename Tile::detail_Element, Alignment>;
    const bool fits_chunks = Layout::kCover > 0 || Element::kKnown == kChunk || box_origin(source, origin).is_aligned();
    BoxedTile<Layout, Element::kUnit> work = {{}, tile.detail_bytes};
    if (__builtin_expect(fits_chunks & source.reaches(origin.col), true)) {
      start_tensor_copies(team, tile, source, origin, barrier);
    } else {
      const auto rows = rows_for(source, origin);
      work.window = make_window(rows, origin);
      work.lacks_ends = fits_chunks;
      if (fits_chunks) {
        start_whole_chunks<Ptx, Layout>(team, work.tile, work.window);
      } else {
        NoBarrier none;
        TileCopy<Ptx, Team, Layout, Element::kUnit, Element::kKnown>(team, work.tile, work.window).start(none);
      }
    }
    return Access::make(team, with_barrier(work, barrier));
  }
}

// The same with only the tensor copies in the code. It promises that `source.reaches(origin.col)`, and that the rows of
// a SwizzledTile start on multiples of 16 bytes.
template <class Team, class Tile, int Blocks, class Barrier>
SYNCPROVE_DEVICE auto copy_reached_tile(const Team& team, Tile& tile, const MappedMatrix<Tile, Blocks>& source,
                                        Origin origin, Barrier& barrier) {
  static_assert(detail::check_barrier<Blocks, Barrier>());
  if constexpr (detail::Ptx::kHasBulkCopy) {
    detail::start_tensor_copies(team, tile, source, origin, barrier);
    return detail::Access::make(team, detail::OnBarrier{{}, &barrier});
  } else {
    return copy_tile(team, tile, source, origin, barrier);
  }
}

}  // namespace syncprove
