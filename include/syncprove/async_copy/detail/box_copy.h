// Copies a window of a matrix into a tile through tensor maps.
//
// A map starts on a chunk boundary and has a stride of whole chunks. So each stripe of rows gets a map of its own,
// which starts at the first boundary inside them and ends where they end. No map holds a byte that is not the matrix's,
// and the hardware fills in zeros on every side.
//
// That leaves out the head of each row, the bytes before its first boundary. They cannot be stored while a tensor copy
// is writing zeros there, nor afterwards if the copy's barrier is the one that releases the readers. A tile that needs
// them therefore takes cp.async for its whole chunks, and then ordinary loads for the rest.
#pragma once

#include "tile_copy.h"

namespace syncprove::detail {

template <class Layout, class = void>
inline constexpr bool kHasBoxes = false;
template <class Layout>
inline constexpr bool kHasBoxes<Layout, decltype(void(Layout::kStripes))> = true;

// How a tile is cut up. `Blocks` that want the same tile each fetch their share of the boxes for all.
template <class Layout, int Blocks>
struct Boxes {
  static constexpr int kCount = Layout::kStripes > 1 ? Layout::kStripes : Blocks;
  static constexpr int kRows = Layout::kRows / kCount;
  static constexpr int kRowBytes = Layout::kRowBytes + Layout::kCover;
  static constexpr int kBytes = Layout::kRows * kRowBytes;

  static_assert(kCount % Blocks == 0 && (kCount == 1 || Layout::kStripes > 1 || Layout::kRows % (8 * Blocks) == 0),
                "the tile does not divide among the blocks");
};

// Where a tile starts. Only the low bits of addresses matter here, and a producer has no time for more.
struct BoxOrigin {
  unsigned data, pitch;
  int row, byte;
  // The matrix has 2^this maps. A swizzled tile takes its rows from one of them.
  int stripe_bits;

  SYNCPROVE_DEVICE bool is_aligned() const {
    return ((data + row * pitch + byte) | pitch << stripe_bits) % kChunk == 0;
  }
};

// The tile must need no head, and a swizzled tile's rows must start on chunk boundaries.
template <class Isa, class Layout, int Unit, int Blocks, class Team, class Map, class Barrier>
SYNCPROVE_DEVICE void start_boxes(const Team& team, char* tile, const BoxOrigin& origin, const Map* maps,
                                  Barrier& barrier) {
  using Cut = Boxes<Layout, Blocks>;
  constexpr bool kStriped = Layout::kStripes > 1;
  // A warp issues its lanes' tensor copies one by one, so they are spread over the team.
  constexpr unsigned kShare = Cut::kCount / Blocks, kSpacing = Team::kSize > kShare ? Team::kSize / kShare : 1;
  constexpr int kUnitBits = exponent(Unit);
  const unsigned rank = team.rank();
  SYNCPROVE_UNROLL()
  for (unsigned first = 0; first < kShare; first += Team::kSize) {
    const unsigned index = first + rank / kSpacing;
    if (rank % kSpacing != 0 || index >= kShare) continue;
    const int box = index * Blocks + (Blocks > 1 ? Isa::rank_in_cluster() : 0);
    const int tile_row = kStriped ? box : box * Cut::kRows, row = origin.row + (kStriped ? box : 0);
    const unsigned start = origin.data + row * origin.pitch;
    const int head = (0 - start) % kChunk, shift = kStriped ? (start + origin.byte) & (Layout::kCover - 1) : 0;
    Isa::template copy_box<Blocks>(tile + Layout::offset(tile_row, 0), maps[row & ((1 << origin.stripe_bits) - 1)],
                                   (origin.byte - shift - head) >> kUnitBits,
                                   (row >> origin.stripe_bits) + (kStriped ? 0 : tile_row), barrier);
  }
}

// Spelled so that the compiler sees when all of a thread's rows lie in one stripe.
template <class Layout, class Cell>
SYNCPROVE_DEVICE int shift_in_tile(const Window& window, const Cell& cell, int round) {
  if constexpr (Layout::kCover > 0) {
    constexpr bool kOneStripe = Cell::kWholeRows && Cell::kRowStep % Layout::kStripes == 0;
    return window.shifts<Layout::kCover>()(kOneStripe ? cell.row - round * Cell::kRowStep : cell.row);
  }
  return 0;
}

template <class Isa, class Layout, int FirstByte, int Cols, class Team>
SYNCPROVE_DEVICE void start_whole_columns(const Team& team, char* tile, const Window& window) {
  using Cell = Deal<Team::kSize, Layout::kRows, Cols>;
  SYNCPROVE_UNROLL(16)
  for (int round = 0; round < Cell::kRounds; ++round) {
    const Cell cell(team.rank(), round);
    if (!cell.exists) continue;
    const int place = FirstByte + cell.col * kChunk, byte = place - shift_in_tile<Layout>(window, cell, round);
    const bool whole = window.has_row(cell.row) & (byte >= -window.left) & (byte + kChunk <= window.end_byte);
    Isa::template copy_async_or_zero<kChunk>(tile + Layout::offset(cell.row, place), window.at(cell, round, byte),
                                             whole);
  }
}

// Starts the chunks that lie wholly in the matrix, and zeros for all others.
template <class Isa, class Layout, class Team>
SYNCPROVE_DEVICE void start_whole_chunks(const Team& team, char* tile, const Window& window) {
  start_whole_columns<Isa, Layout, 0, Layout::kRowBytes / kChunk>(team, tile, window);
  if constexpr (Layout::kCover > 0) {
    start_whole_columns<Isa, Layout, Layout::kRowBytes, Layout::kCover / kChunk>(team, tile, window);
  }
}

// Once those have landed, fills the chunks in which the matrix's rows start and end.
template <class Isa, class Layout, int Unit, class Team>
SYNCPROVE_DEVICE void load_row_ends(const Team& team, char* tile, const Window& window) {
  using Cell = Deal<Team::kSize, Layout::kRows, kChunk / Unit>;
  constexpr int kWidth = Layout::kRowBytes + Layout::kCover;
  constexpr int kBatch = Cell::kRounds < 16 ? Cell::kRounds : 16;
  const int sides = window.end_byte < kWidth ? 2 : 1;
  SYNCPROVE_UNROLL(1)
  for (int side = 0; side < sides; ++side) {
    const int edge = side == 0 ? -window.left : window.end_byte;
    // A batch of loads at a time, so that their latencies overlap.
    SYNCPROVE_UNROLL(1)
    for (int first = 0; first < Cell::kRounds; first += kBatch) {
      Piece<Unit> pieces[kBatch];
      unsigned chunks[kBatch];
      SYNCPROVE_UNROLL()
      for (int i = 0; i < kBatch; ++i) {
        const Cell cell(team.rank(), first + i);
        const int shift = shift_in_tile<Layout>(window, cell, first + i);
        // An edge outside the tile only makes some chunk arrive twice.
        chunks[i] = static_cast<unsigned>(clamp(edge + shift, 0, kWidth - 1)) / kChunk;
        const int byte = chunks[i] * kChunk + cell.col * Unit - shift;
        const bool inside = cell.exists & window.has_row(cell.row) & (byte >= -window.left) & (byte < window.end_byte);
        pieces[i] = inside ? Isa::template load<Unit>(window.at(cell, first + i, byte)) : Piece<Unit>{};
      }
      SYNCPROVE_UNROLL()
      for (int i = 0; i < kBatch; ++i) {
        const Cell cell(team.rank(), first + i);
        if (cell.exists) Isa::store(tile + Layout::offset(cell.row, chunks[i] * kChunk) + cell.col * Unit, pieces[i]);
      }
    }
  }
}

}  // namespace syncprove::detail
