#include "oracle/matrix_layout.h"

#include <algorithm>
#include <array>

namespace syncprove::oracle {

std::vector<Region> matrix_footprint(uint64_t descriptor, uint32_t extent, bool is_transposed, uint32_t row_bytes) {
  constexpr uint32_t kChunk = 16;
  const auto field = [&](int shift) { return static_cast<uint32_t>(descriptor >> shift & 0x3fff) * kChunk; };
  const uint32_t start = field(0), leading = field(16), stride = field(32);
  const uint32_t width = std::array{kChunk, 128U, 64U, 32U}[descriptor >> 62];
  const bool swizzles = width != kChunk;
  if ((descriptor >> 49 & 7) != 0) throw Unsupported("base offset in a matrix descriptor");

  // A line is contiguous in the logical matrix: a row's bytes of K or, if transposed, all of M or N.
  std::vector<uint32_t> chunks;
  for (uint32_t line = 0; line < (is_transposed ? 16 : extent); ++line) {
    for (uint32_t byte = 0; byte < (is_transposed ? 2 * extent : row_bytes); byte += kChunk) {
      const bool swaps_offsets = is_transposed && !swizzles;
      const uint32_t along = byte % width + byte / width * (swaps_offsets ? stride : leading);
      const uint32_t address = start + line % 8 * width + line / 8 * (swaps_offsets ? leading : stride) + along;
      chunks.push_back(address ^ (address >> 7) % (width / kChunk) * kChunk);
    }
  }
  std::sort(chunks.begin(), chunks.end());
  std::vector<Region> regions;
  for (const uint32_t chunk : chunks) {
    if (regions.empty() || regions.back().begin + regions.back().bytes < chunk) regions.push_back({chunk, 0});
    regions.back().bytes = chunk + kChunk - regions.back().begin;
  }
  return regions;
}

}  // namespace syncprove::oracle
