// Where a tensor core's operand lies in shared memory (PTX ISA, "Matrix Descriptor Format").
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace syncprove::ir {

/// The low bits of a descriptor hold the start address, in units of this many bytes.
inline constexpr int64_t kDescriptorUnit = 16;
inline constexpr int64_t kDescriptorStarts = 1 << 14;

/// The part of a matrix that one instruction reads.
struct OperandShape {
  unsigned rows = 0;
  bool is_transposed = false;
  unsigned element_bytes = 2;  ///< It matters only if the matrix is transposed
  unsigned depth_bytes = 32;   ///< Along K
};

/// Tiles of eight rows each, one swizzle pattern wide.
struct MatrixLayout {
  /// Nothing for a descriptor with a base offset, whose effect the ISA does not spell out.
  static std::optional<MatrixLayout> decode(uint64_t descriptor, OperandShape shape);

  uint32_t tile_bytes() const { return 8 * row_bytes; }
  /// The 16-byte pieces that are read, exactly.
  std::vector<int64_t> pieces(int64_t start) const;

  /// The start and length of each run of whole tiles.
  std::vector<std::pair<int64_t, uint32_t>> runs(uint32_t bytes_of_tile) const;

  uint32_t row_bytes = 0;   ///< A swizzle moves bytes only within an aligned row
  uint32_t used_bytes = 0;  ///< Of each row, from the start address on
  std::vector<int64_t> tile_offsets;
};

}  // namespace syncprove::ir
