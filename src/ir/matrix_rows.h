// Which lanes' registers make up a row that a warp stores. The lane that names a row is seldom one of them.
#pragma once

#include <optional>

#include "ir/kernel.h"

namespace syncprove::ir {

/// In the `immediate` of the Unknown that such a store writes. Unless it is `Other`, that has an operand for each 8x8
/// matrix of 16-bit elements, and lane `4 * r + c / 2` holds element (r, c).
enum class RowLayout : uint8_t { Other, Plain, Transposed };

struct RowSource {
  ValueId value;                  ///< The register
  unsigned half = 0;              ///< Of a transposed matrix: 1 or 2 for the low or the high half of each. Else 0
  std::vector<unsigned> threads;  ///< In the order of the row's bytes
};

/// The source of the row that `thread` names, if it is known and all its lanes are among the block's `threads`.
inline std::optional<RowSource> row_source(const Kernel& kernel, const Instruction& store, unsigned thread,
                                           unsigned threads) {
  if (store.op != Op::Store || !store.memory.by_warp || store.operands.size() != 3) return std::nullopt;
  const Instruction& matrices = kernel[store.operands[2]];
  const auto layout = matrices.op == Op::Unknown ? static_cast<RowLayout>(matrices.immediate) : RowLayout::Other;
  const unsigned first = thread / kWarpSize * kWarpSize, matrix = thread % kWarpSize / 8, row = thread % 8;
  if (layout == RowLayout::Other || matrix >= matrices.operands.size() || first + kWarpSize > threads)
    return std::nullopt;
  const bool is_plain = layout == RowLayout::Plain;
  RowSource source{matrices.operands[matrix], is_plain ? 0 : 1 + row % 2, {}};
  for (unsigned i = 0; i < (is_plain ? 4U : 8U); ++i)
    source.threads.push_back(first + (is_plain ? 4 * row + i : 4 * i + row / 2));
  return source;
}

}  // namespace syncprove::ir
