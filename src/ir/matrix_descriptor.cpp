#include "ir/matrix_descriptor.h"

#include <algorithm>

namespace syncprove::ir {

std::optional<MatrixLayout> MatrixLayout::decode(uint64_t descriptor, OperandShape shape) {
  const auto [rows, transposed, element_bytes, depth_bytes] = shape;
  if ((descriptor >> 49 & 7) != 0) return std::nullopt;
  const auto field = [&](unsigned bit) {
    return static_cast<int64_t>(descriptor >> bit & (kDescriptorStarts - 1)) * kDescriptorUnit;
  };
  const int64_t leading = field(16), stride = field(32);
  const auto swizzle = static_cast<unsigned>(descriptor >> 62);
  MatrixLayout layout{swizzle == 0 ? 16 : 256U >> swizzle};
  const uint32_t length = transposed ? rows * element_bytes : depth_bytes;
  layout.used_bytes = std::min(length, layout.row_bytes);
  const uint32_t across = (length + layout.row_bytes - 1) / layout.row_bytes,
                 down = ((transposed ? depth_bytes / element_bytes : rows) + 7) / 8;
  const bool swapped = transposed && swizzle == 0;
  for (uint32_t i = 0; i < down; ++i) {
    for (uint32_t j = 0; j < across; ++j)
      layout.tile_offsets.push_back(swapped ? i * leading + j * stride : i * stride + j * leading);
  }
  return layout;
}

std::vector<std::pair<int64_t, uint32_t>> MatrixLayout::runs(uint32_t bytes_of_tile) const {
  std::vector<int64_t> starts = tile_offsets;
  std::ranges::sort(starts);
  std::vector<std::pair<int64_t, uint32_t>> found;
  for (const int64_t start : starts) {
    if (found.empty() || start > found.back().first + found.back().second) found.emplace_back(start, 0);
    found.back().second = start + bytes_of_tile - found.back().first;
  }
  return found;
}

std::vector<int64_t> MatrixLayout::pieces(int64_t start) const {
  std::vector<int64_t> addresses;
  for (const int64_t tile : tile_offsets) {
    for (uint32_t row = 0; row < tile_bytes(); row += row_bytes) {
      for (uint32_t column = 0; column < used_bytes; column += kDescriptorUnit) {
        const int64_t plain = start + tile + row + column;
        addresses.push_back(plain ^ (plain >> 7 & (row_bytes / 16 - 1)) << 4);
      }
    }
  }
  return addresses;
}

}  // namespace syncprove::ir
