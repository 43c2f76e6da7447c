// Copies a window of a global matrix into a shared tile by the widest way its alignment allows.
//
// cp.async can stop reading early and fill with zeros, but cannot start late. A piece that straddles the left edge is
// therefore loaded synchronously. So is the one in which the last row ends; see copy_clipped.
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
  int top, rows;        // The corner's row, and how many the matrix has.
  int left, end_byte;   // Bytes from the start of a row to the corner, and from the corner to the row's end.
  bool overhangs_left;  // left < 0, but taken from the caller's column, whose sign the compiler may know.
  bool has_slack;       // See GlobalMatrix.

  SYNCPROVE_DEVICE const char* at(int row, int byte) const { return corner + row * pitch + byte; }
  // Spelled as one base and a stride where possible: the compiler would otherwise multiply 64 bits for every cell.
  template <class Cell>
  SYNCPROVE_DEVICE const char* at(const Cell& cell, int round, int byte) const {
    if constexpr (!Cell::kWholeRows) return at(cell.row, byte);
    return at(cell.row - round * Cell::kRowStep, byte) + round * (Cell::kRowStep * pitch);
  }
  SYNCPROVE_DEVICE bool has_row(int row) const {
    return static_cast<unsigned>(top + row) < static_cast<unsigned>(rows);
  }
  // Whether the buffer holds a whole piece after any byte of this row.
  SYNCPROVE_DEVICE bool goes_on_after(int row) const {
    return has_slack | ((top + row + 1 < rows) & (pitch >= kChunk));
  }
  SYNCPROVE_DEVICE bool has_rows(int count) const { return (top >= 0) & (rows - top >= count); }
  SYNCPROVE_DEVICE bool starts_by(int byte) const { return byte == 0 ? !overhangs_left : left >= -byte; }
  SYNCPROVE_DEVICE bool has_bytes(int begin, int end) const { return starts_by(begin) & (end_byte >= end); }
  template <unsigned Boundary>
  SYNCPROVE_DEVICE RowShifts<Boundary> shifts() const {
    return {low_bits(corner), static_cast<unsigned>(pitch)};
  }
};

SYNCPROVE_DEVICE Window make_window(const void* data, int element, int rows, int cols, long long stride, int row,
                                    int col, bool has_slack = false) {
  const long long pitch = stride * element;
  const char* corner = static_cast<const char*>(data) + row * pitch + col * element;
  return {corner, pitch, row, rows, col * element, (cols - col) * element, col < 0, has_slack};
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

// Which edges a path has to respect; each includes those before it.
enum class Clip { kNothing, kRows, kRowsAndEnds, kBufferEnd };

// No edge of the matrix splits an aligned `Unit` of bytes. `Alignment` is what is known of every row's start, at least
// `Unit`.
template <class Isa, class Team, class Layout, int Unit, int Alignment>
class TileCopy {
 public:
  static constexpr bool kMayRealign = Layout::kMisaligned == Misaligned::kRealign && Alignment < 4;

  SYNCPROVE_DEVICE TileCopy(const Team& team, char* tile, const Window& window)
      : team_(team), tile_(tile), window_(window) {}

  template <int Width>
  SYNCPROVE_DEVICE bool rows_aligned() const {
    const RowShifts<Width> shifts = window_.shifts<Width>();
    return Alignment >= Width || (shifts.first | (kRows > 1 ? shifts.step : 0)) % Width == 0;
  }

  // Returns whether realign_tile must run once the copies have landed.
  template <class Barrier>
  SYNCPROVE_DEVICE bool start(Barrier& barrier) const {
    if constexpr (kIsBarrier<Barrier> && Isa::kHasBulkCopy && Layout::kContiguousRows) {
      if (rows_aligned<kChunk>() && window_.has_rows(kRows) && window_.has_bytes(0, kRowBytes)) {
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
      return start_async<kChunk, true>();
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

  template <class Barrier>
  SYNCPROVE_DEVICE void start_bulk(Barrier& barrier) const {
    Isa::prepare_bulk(team_, barrier, kRows * kRowBytes);
    for (int row = team_.rank(); row < kRows; row += Team::kSize) {
      Isa::copy_bulk(tile_ + Layout::offset(row, shift<kShifted>(row)), window_.at(row, 0), kRowBytes, barrier);
    }
  }

  // With `Cover`, each row is fetched from the boundary before it, and lands shifted and longer. Returns false if it
  // had to give up on cp.async.
  template <int Width, bool Cover>
  SYNCPROVE_DEVICE bool start_async() const {
    constexpr int kReach = Cover ? kCover : 0;
    constexpr int kOverhang = (kLeftOverhang < kRowBytes ? kLeftOverhang : kRowBytes) + kReach;
    // For a few copies to a thread, a predicate on each is cheaper than the branches that would avoid it.
    constexpr bool kWorthBranching = Cover || Unit < Width || Deal<Team::kSize, kRows, kRowBytes / Width>::kRounds > 4;
    const bool whole_rows = kWorthBranching && window_.has_bytes(-kReach, kRowBytes + kReach);
    if (__builtin_expect(whole_rows & window_.has_rows(kRows), kWorthBranching)) {
      start_columns<Width, Cover, Clip::kNothing, 0>();
    } else if (whole_rows) {
      start_columns<Width, Cover, Clip::kRows, 0>();
    } else if (window_.starts_by(-kReach)) {
      start_clipped_columns<Width, Cover, 0>();
    } else if (window_.starts_by(kLeftOverhang)) {
      start_clipped_columns<Width, Cover, kOverhang>();
      load_columns<kOverhang, Cover>();
    } else {
      load_columns<kRowBytes + (kShifted ? kCover : 0), kShifted>();
      return false;
    }
    return true;
  }

  // A branch for each piece is slow, so that is kept to the tiles in which the buffer may end.
  template <int Width, bool Cover, int Skip>
  SYNCPROVE_DEVICE void start_clipped_columns() const {
    const bool may_split_piece =
        Unit < Width && window_.end_byte < kRowBytes + (Cover ? kCover : 0) && (Cover || window_.end_byte % Width != 0);
    if (may_split_piece & !(Isa::kHasAsyncCopy && window_.goes_on_after(kRows - 1))) {
      start_columns<Width, Cover, Clip::kBufferEnd, Skip>();
    } else {
      start_columns<Width, Cover, Clip::kRowsAndEnds, Skip>();
    }
  }

  // Starts all but the first `Skip` bytes of each row.
  template <int Width, bool Cover, Clip What, int Skip>
  SYNCPROVE_DEVICE void start_columns() const {
    start_grid<Width, Cover, What, Skip, 0, kRowBytes / Width>();
    if constexpr (Cover) start_grid<Width, Cover, What, Skip, kRowBytes, kCover / Width>();
  }

  template <int Width, bool Cover, Clip What, int Skip, int FirstByte, int Cols>
  SYNCPROVE_DEVICE void start_grid() const {
    using Cell = Deal<Team::kSize, kRows, Cols>;
    SYNCPROVE_UNROLL((What == Clip::kBufferEnd ? 1 : Width == kChunk ? 16 : 2))
    for (int round = 0; round < Cell::kRounds; ++round) {
      const Cell cell(team_.rank(), round);
      const int byte = FirstByte + cell.col * Width;
      if (!cell.exists || byte < Skip) continue;
      const int source_byte = byte - shift<Cover>(cell.row);
      char* destination = tile_ + Layout::offset(cell.row, byte);
      const char* source = window_.at(cell, round, source_byte);
      const bool has_row = What == Clip::kNothing || window_.has_row(cell.row);
      [[maybe_unused]] const int available = has_row ? window_.end_byte - source_byte : 0;
      if constexpr (What == Clip::kBufferEnd) {
        copy_clipped<Isa, Width, Unit>(destination, source, available, window_.goes_on_after(cell.row));
      } else if constexpr (What == Clip::kRowsAndEnds) {
        start_clipped<Isa, Width, Unit>(destination, source, available);
      } else {
        Isa::template copy_async_or_zero<Width>(destination, source, has_row);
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
        const bool inside = window_.has_row(cell.row) && byte >= -window_.left && byte < window_.end_byte;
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
