// Two-dimensional copies from global to shared memory.
#pragma once

#include "continuation.cuh"
#include "detail/element.cuh"
#include "tile.cuh"

namespace syncprove {
namespace detail {

template <int Alignment, int Granule, class Layout, class Team, class T, class Barrier>
SYNCPROVE_DEVICE auto start_tile(const Team& team, char* tile, const GlobalMatrix<T>& matrix, Origin origin,
                                 Barrier& barrier) {
  static_assert(Granule <= Alignment, "a granule is at most the alignment");
  using Copy =
      TileCopy<Ptx, Team, Layout, ElementAlignment<T, Granule>::kKnown, ElementAlignment<T, Alignment>::kKnown>;
  const Window window = make_window(matrix, origin);
  [[maybe_unused]] const bool covered = Copy(team, tile, window).start(barrier);
  if constexpr (Copy::kMayRealign) {
    return Access::make(team, with_barrier(CoveredTile<Layout>{{}, tile, window.shifts<kChunk>(), covered}, barrier));
  } else {
    return Access::make(team, with_barrier(InGroup{}, barrier));
  }
}

}  // namespace detail

// Starts filling a Tile, ShiftedTile or SwizzledTile in shared memory from `matrix`, with zeros where the tile hangs
// over an edge. Only elements of the matrix are read, never the gaps between its rows. `Alignment` promises that in
// every row the address of column `origin.col` is a multiple of that many bytes, and `Granule` that
// `origin.col` and `matrix.cols` are, so that no edge splits a piece.
template <int Alignment = 1, int Granule = 1, class Team, class T, class Layout, int TileAlignment>
SYNCPROVE_DEVICE auto copy_tile(const Team& team, detail::TileStorage<T, Layout, TileAlignment>& tile,
                                const GlobalMatrix<T>& matrix, Origin origin) {
  detail::NoBarrier none;
  return detail::start_tile<Alignment, Granule, Layout>(team, tile.detail_bytes, matrix, origin, none);
}

// The same, and free to use sm_90's bulk copy, one for each row. `barrier` is as for copy().
template <int Alignment = 1, int Granule = 1, class Team, class T, class Layout, int TileAlignment>
SYNCPROVE_DEVICE auto copy_tile(const Team& team, detail::TileStorage<T, Layout, TileAlignment>& tile,
                                const GlobalMatrix<T>& matrix, Origin origin,
                                ::cuda::barrier<::cuda::thread_scope_block>& barrier) {
  return detail::start_tile<Alignment, Granule, Layout>(team, tile.detail_bytes, matrix, origin, barrier);
}

}  // namespace syncprove
