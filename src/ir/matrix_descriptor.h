// Where a warpgroup's matrix operand lies in shared memory (PTX ISA, "Matrix Descriptor Format").
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace syncprove::ir {

/// The low bits of a descriptor hold the start address, in units of this many bytes.
inline constexpr int64_t kDescriptorUnit = 16;
inline constexpr int64_t kDescriptorStarts = 1 << 14;

/// Tiles of eight rows each, one swizzle pattern wide.
struct MatrixLayout {
  /// Nothing for a descriptor with a base offset, whose effect the ISA does not spell out.
  static std::optional<MatrixLayout> decode(uint64_t descriptor, unsigned rows, bool transposed);

  uint32_t tile_bytes() const { return 8 * row_bytes; }
  /// The 16-byte pieces that are read, exactly.
  std::vector<int64_t> pieces(int64_t start) const;

  uint32_t row_bytes = 0;   ///< A swizzle moves bytes only within an aligned row
  uint32_t used_bytes = 0;  ///< Of each row, from the start address on
  std::vector<int64_t> tile_offsets;
};

}  // namespace syncprove::ir
