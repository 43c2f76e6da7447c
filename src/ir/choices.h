#pragma once

#include "ir/kernel.h"

namespace syncprove::ir {

/// Turns the branches that only choose between two ways to compute a tile's length into selections. One role may have
/// a branch where another has a selection, and only as a function of the tile is the length seen to be the same.
void select_lengths(Kernel& kernel);

/// Whether the instruction may run earlier, or where it did not, with no harm.
bool can_speculate(const Kernel& kernel, ValueId id);

}  // namespace syncprove::ir
