// Copies a window of a global matrix into a shared tile by the widest way its alignment allows.
//
// cp.async can stop reading early and fill with zeros, but cannot start late. A piece that hangs over the right edge
// is therefore free, while one that hangs over the left edge has to be loaded synchronously.
//
// Each choice of path is uniform over the team, and within a path the thread that writes a byte is fixed at compile
// time. That is what lets a static checker prove these copies without knowing the pointers or the sizes.
#pragma once

#include "bytes.h"
#include "layout.h"

namespace syncprove::detail {

// How far each row starts past a multiple of `Boundary`.
template <unsigned Boundary>
struct RowShifts {
  unsigned first;
  unsigned step;

  // The period is spelled out so that the compiler sees which of a thread's rows share one shift.
  SYNCPROVE_DEVICE unsigned operator()(unsigned row) const { return (first + row % Boundary * step) % Boundary; }
};

// A matrix as seen from a tile's corner, which may lie outside it.
struct Window {
  const char* corner;
  long long pitch;
  int first_row, end_row;    // The rows of the tile that exist in the matrix.
  int first_byte, end_byte;  // The same for the bytes of a row.

  SYNCPROVE_DEVICE const char* at(int row, int byte) const { return corner + row * pitch + byte; }
  // Spelled as one base and a stride where possible: the compiler would otherwise multiply 64 bits for every cell.
  template <class Cell>
  SYNCPROVE_DEVICE const char* at(const Cell& cell, int round, int byte) const {
    if constexpr (!Cell::kWholeRows) return at(cell.row, byte);
    return at(cell.row - round * Cell::kRowStep, byte) + round * (Cell::kRowStep * pitch);
  }
  SYNCPROVE_DEVICE bool has_row(int row) const { return row >= first_row && row < end_row; }
  SYNCPROVE_DEVICE bool contains(int rows, int begin, int end) const {
    return first_row <= 0 && end_row >= rows && first_byte <= begin && end_byte >= end;
  }
  template <unsigned Boundary>
  SYNCPROVE_DEVICE RowShifts<Boundary> shifts() const {
    return {low_bits(corner), static_cast<unsigned>(pitch)};
  }
};

SYNCPROVE_DEVICE Window make_window(const void* data, int element, int rows, int cols, long long stride, int row,
                                    int col) {
  const long long pitch = stride * element;
  const char* corner = static_cast<const char*>(data) + row * pitch + col * element;
  return {corner, pitch, -row, rows - row, -col * element, (cols - col) * element};
}

// Deals the cells of a grid to the threads of a team, in row-major order so that accesses coalesce.
template <int Threads, int Rows, int Cols>
struct Deal {
  static constexpr int kRounds = (Rows * Cols + Threads - 1) / Threads;
  static constexpr bool kWholeRows = Threads % Cols == 0;
  static constexpr int kRowStep = Threads / Cols;

  unsigned row, col;
  bool exists;

  SYNCPROVE_DEVICE Deal(unsigned rank, unsigned round)
      : row(kWholeRows ? rank / Cols + round * kRowStep : (rank + round * Threads) / Cols),
        col(kWholeRows ? rank % Cols : (rank + round * Threads) % Cols),
        exists((round + 1) * Threads <= Rows * Cols || rank + round * Threads < Rows * Cols) {}
};

// `Unit` is the alignment of the elements. `Alignment` is what is known of every row's start, at least `Unit`.
template <class Isa, class Team, class Layout, int Unit, int Alignment>
class TileCopy {
 public:
  static constexpr bool kMayRealign = Layout::kMisaligned == Misaligned::kRealign && Alignment < 4;

  SYNCPROVE_DEVICE TileCopy(const Team& team, char* tile, const Window& window)
      : team_(team), tile_(tile), window_(window) {}

  // Returns whether realign_tile must run once the copies have landed.
  template <class Barrier>
  SYNCPROVE_DEVICE bool start(Barrier& barrier) const {
    if (window_.first_byte > kLeftOverhang) {
      load_columns<kRowBytes + (kShifted ? kCover : 0), kShifted>();
      return false;
    }
    if constexpr (kIsBarrier<Barrier> && Isa::kHasBulkCopy && Layout::kContiguousRows) {
      if (rows_aligned<kChunk>() && window_.contains(kRows, 0, kRowBytes)) {
        start_bulk(barrier);
        return false;
      }
    }
    if constexpr (kShifted) {
      start_async<kChunk, true>();
    } else if (rows_aligned<kChunk>()) {
      start_async<kChunk, false>();
    } else if (rows_aligned<8>()) {
      start_async<8, false>();
    } else if (rows_aligned<4>()) {
      start_async<4, false>();
    } else if constexpr (kMayRealign) {
      start_async<kChunk, true>();
      return true;
    } else {
      load_columns<kRowBytes, false>();
    }
    return false;
  }

 private:
  static constexpr int kRows = Layout::kRows;
  static constexpr int kRowBytes = Layout::kRowBytes;
  static constexpr int kCover = Layout::kCover;
  static constexpr bool kShifted = Layout::kMisaligned == Misaligned::kKeepShifted;
  // How far a tile may hang over the left edge before all of it is copied synchronously.
  static constexpr int kLeftOverhang = kSector;

  template <bool Cover>
  SYNCPROVE_DEVICE int shift(unsigned row) const {
    if constexpr (Cover) return window_.shifts<kCover>()(row);
    return 0;
  }

  template <int Width>
  SYNCPROVE_DEVICE bool rows_aligned() const {
    const RowShifts<Width> shifts = window_.shifts<Width>();
    return Alignment >= Width || (shifts.first | (kRows > 1 ? shifts.step : 0)) % Width == 0;
  }

  template <class Barrier>
  SYNCPROVE_DEVICE void start_bulk(Barrier& barrier) const {
    Isa::prepare_bulk(team_, barrier, kRows * kRowBytes);
    for (int row = team_.rank(); row < kRows; row += Team::kSize) {
      Isa::copy_bulk(tile_ + Layout::offset(row, shift<kShifted>(row)), window_.at(row, 0), kRowBytes, barrier);
    }
  }

  // With `Cover`, each row is fetched from the boundary before it, and lands shifted and longer.
  template <int Width, bool Cover>
  SYNCPROVE_DEVICE void start_async() const {
    constexpr int kReach = Cover ? kCover : 0;
    constexpr int kOverhang = kLeftOverhang + kReach;
    if (window_.contains(kRows, -kReach, kRowBytes + kReach)) {
      start_columns<Width, Cover, false, 0>();
    } else if (window_.first_byte <= -kReach) {
      start_columns<Width, Cover, true, 0>();
    } else {
      start_columns<Width, Cover, true, kOverhang>();
      load_columns<(kOverhang < kRowBytes + kReach ? kOverhang : kRowBytes + kReach), Cover>();
    }
  }

  // Starts all but the first `Skip` bytes of each row.
  template <int Width, bool Cover, bool Clip, int Skip>
  SYNCPROVE_DEVICE void start_columns() const {
    start_grid<Width, Cover, Clip, Skip, 0, kRowBytes / Width>();
    if constexpr (Cover) start_grid<Width, Cover, Clip, Skip, kRowBytes, kCover / Width>();
  }

  template <int Width, bool Cover, bool Clip, int Skip, int FirstByte, int Cols>
  SYNCPROVE_DEVICE void start_grid() const {
    using Cell = Deal<Team::kSize, kRows, Cols>;
    SYNCPROVE_UNROLL((Width == kChunk ? 16 : 2))
    for (int round = 0; round < Cell::kRounds; ++round) {
      const Cell cell(team_.rank(), round);
      const int byte = FirstByte + cell.col * Width;
      if (!cell.exists || byte < Skip) continue;
      const int source_byte = byte - shift<Cover>(cell.row);
      char* destination = tile_ + Layout::offset(cell.row, byte);
      const char* source = window_.at(cell, round, source_byte);
      if constexpr (Clip) {
        const int available = window_.has_row(cell.row) ? clamp(window_.end_byte - source_byte, 0, Width) : 0;
        Isa::template copy_async<Width>(destination, source, available);
      } else {
        Isa::template copy_async<Width>(destination, source);
      }
    }
  }

  // Copies the first `Bytes` of each row synchronously, a batch of loads at a time so that their latencies overlap.
  template <int Bytes, bool Shifted>
  SYNCPROVE_DEVICE void load_columns() const {
    using Cell = Deal<Team::kSize, kRows, Bytes / Unit>;
    constexpr int kBatch = Cell::kRounds < 8 ? Cell::kRounds : 8;
    SYNCPROVE_UNROLL(1)
    for (int first = 0; first < Cell::kRounds; first += kBatch) {
      Piece<Unit> pieces[kBatch];
      SYNCPROVE_UNROLL()
      for (int i = 0; i < kBatch; ++i) {
        const Cell cell(team_.rank(), first + i);
        const int byte = cell.col * Unit - shift<Shifted>(cell.row);
        const bool inside = window_.has_row(cell.row) && byte >= window_.first_byte && byte < window_.end_byte;
        pieces[i] = cell.exists && inside ? Isa::template load<Unit>(window_.at(cell, first + i, byte)) : Piece<Unit>{};
      }
      SYNCPROVE_UNROLL()
      for (int i = 0; i < kBatch; ++i) {
        const Cell cell(team_.rank(), first + i);
        if (cell.exists) Isa::store(tile_ + Layout::offset(cell.row, cell.col * Unit), pieces[i]);
      }
    }
  }

  const Team& team_;
  char* tile_;
  Window window_;
};

// Moves each covered row down by its shift, in place. A thread rewrites a run of chunks and also reads the first of
// the next run, so a row of several runs needs a barrier between the reads and the writes.
template <class Isa, class Layout, class Team>
SYNCPROVE_DEVICE void realign_tile(const Team& team, char* tile, RowShifts<kChunk> shifts) {
  constexpr int kChunks = Layout::kRowBytes / kChunk;
  constexpr int kRun = kChunks % 4 == 0 ? 4 : kChunks % 2 == 0 ? 2 : 1;
  using Cell = Deal<Team::kSize, Layout::kRows, kChunks / kRun>;
  SYNCPROVE_UNROLL(1)
  for (int round = 0; round < Cell::kRounds; ++round) {
    const Cell cell(team.rank(), round);
    char* run = tile + Layout::offset(cell.exists ? cell.row : 0, cell.col * kRun * kChunk);
    Chunk cover[kRun + 1] = {};
    if (cell.exists) {
      SYNCPROVE_UNROLL()
      for (int i = 0; i <= kRun; ++i) cover[i] = Isa::template load<kChunk>(run + i * kChunk);
    }
    if constexpr (kRun < kChunks) team.sync();
    if (cell.exists) {
      SYNCPROVE_UNROLL()
      for (int i = 0; i < kRun; ++i) Isa::store(run + i * kChunk, realign(cover[i], cover[i + 1], shifts(cell.row)));
    }
  }
}

}  // namespace syncprove::detail
