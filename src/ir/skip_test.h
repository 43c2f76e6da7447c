#pragma once

#include "ir/kernel.h"

namespace syncprove::ir {

/// A candidate for the step that ring_skips.h shows.
struct Skip {
  int64_t slots = 0;
  ValueId length = kNone;
  ValueId slot = kNone;   ///< Before the step, known to be below `slots`; kNone for 0
  ValueId phase = kNone;  ///< Before the step, known to be 0 or 1; kNone for 0
  ValueId next_phase = kNone;
};

/// The `c` with `next_phase == phase ^ c ^ ((slot + length) / slots & 1)` for all inputs, in unsigned 32-bit numbers.
std::optional<int64_t> test_skip(const Kernel& kernel, const std::vector<BlockId>& block_of, const Skip& skip);

}  // namespace syncprove::ir
