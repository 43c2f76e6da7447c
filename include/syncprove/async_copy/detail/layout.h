// Where byte `byte` of row `row` lies in each kind of shared tile. No layout splits an aligned chunk. `kCover` is the
// spare room in each row, and so the boundary from which a misaligned row can be fetched.
#pragma once

#include "bytes.h"

namespace syncprove::detail {

// What a layout does with source rows that no cp.async can align.
enum class Misaligned { kRealign, kKeepShifted, kCopySynchronously };

// Rows an odd number of chunks apart: eight consecutive rows then fill all banks, and each has room for the extra
// chunk that covering a misaligned row takes.
template <int Rows, int RowBytes>
struct PaddedLayout {
  static constexpr int kRows = Rows;
  static constexpr int kRowBytes = RowBytes;
  static constexpr int kPitch = ((RowBytes / kChunk + 1) | 1) * kChunk;
  static constexpr int kBytes = Rows * kPitch;
  static constexpr int kCover = kChunk;
  static constexpr bool kContiguousRows = true;
  static constexpr Misaligned kMisaligned = Misaligned::kRealign;

  static SYNCPROVE_DEVICE unsigned offset(unsigned row, unsigned byte) { return row * kPitch + byte; }
};

// Rows are covered by whole sectors, so that none is fetched twice. With elements of two bytes or more, rows eight
// apart share their shift within a chunk, so readers take those together; the skew spreads them over the banks.
template <int Rows, int RowBytes>
struct ShiftedLayout {
  static constexpr int kRows = Rows;
  static constexpr int kRowBytes = RowBytes;
  static constexpr int kPitch = (RowBytes + kChunk) / kSector * kSector + kSector;
  static constexpr int kBytes = Rows * kPitch + (Rows - 1) / 16 * kSector;
  static constexpr int kCover = kSector;
  static constexpr bool kContiguousRows = true;
  static constexpr Misaligned kMisaligned = Misaligned::kKeepShifted;

  static SYNCPROVE_DEVICE unsigned offset(unsigned row, unsigned byte) {
    return row * kPitch + row / 16 * kSector + byte;
  }
};

// Shifted rows again, but a tensor copy writes them back to back. Rows `Stripes` apart are misaligned alike, so each
// such set forms a stripe, which one copy fills.
template <int Rows, int RowBytes, int Stripes>
struct StripedLayout {
  static constexpr int kRows = Rows;
  static constexpr int kRowBytes = RowBytes;
  static constexpr int kStripes = Stripes;
  static constexpr int kCover = kSector;
  static constexpr int kPitch = RowBytes + kCover;
  static constexpr int kStripeBytes = (Rows / Stripes * kPitch + kBoxAlignment - 1) / kBoxAlignment * kBoxAlignment;
  static constexpr int kBytes = Stripes * kStripeBytes;
  static constexpr bool kContiguousRows = true;
  static constexpr Misaligned kMisaligned = Misaligned::kKeepShifted;

  static SYNCPROVE_DEVICE unsigned offset(unsigned row, unsigned byte) {
    return row % Stripes * kStripeBytes + row / Stripes * kPitch + byte;
  }
};

// The 32, 64 and 128-byte swizzles of the PTX manual's "Shared Memory Matrix Layout".
template <int Rows, int RowBytes>
struct SwizzledLayout {
  static constexpr int kRows = Rows;
  static constexpr int kRowBytes = RowBytes;
  static constexpr int kStripes = 1;
  static constexpr int kBytes = Rows * RowBytes;
  static constexpr int kCover = 0;
  static constexpr bool kContiguousRows = false;
  static constexpr Misaligned kMisaligned = Misaligned::kCopySynchronously;

  static SYNCPROVE_DEVICE unsigned offset(unsigned row, unsigned byte) {
    return row * RowBytes + (byte ^ (row % 8 * RowBytes / 128 * kChunk));
  }
};

}  // namespace syncprove::detail
