// For matching shapes of control flow, in which blocks that only jump on make no difference.
#pragma once

#include <optional>
#include <utility>

#include "ir/kernel.h"

namespace syncprove::ir {

struct Edge {
  BlockId from;
  BlockId to;
};

/// The last edge on the way from a block's successor `side` to a block that does something.
Edge follow_jumps(const Kernel& kernel, BlockId from, size_t side);

/// Whether both bring the same values to the same block.
bool lead_alike(const Kernel& kernel, Edge a, Edge b);

/// The branch that alone leads to the block, and which side of it does.
std::optional<std::pair<BlockId, size_t>> branch_into(const Kernel& kernel, BlockId block);

/// A branch's condition without its negation, and the side that is taken where that holds.
std::pair<ValueId, size_t> plain_condition(const Kernel& kernel, BlockId branch);

}  // namespace syncprove::ir
