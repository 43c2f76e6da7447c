// The edits that need no block shape and no proof: a barrier with no memory effect between it and the previous barrier
// or the entry orders nothing, and neither does one with none up to the next barrier or the exit.
#pragma once

#include <vector>

#include "ir/control_flow.h"

namespace syncprove::edit {

enum class Idle : uint8_t { No, NothingBefore, NothingAfter };

struct IdleBarriers {
  std::vector<Idle> by_point;  ///< A set that can be removed together
  /// Reaching the barriers is the same in all threads only because a load from one address gives them one value.
  bool relies_on_uniform_loads = false;
};

IdleBarriers find_idle_barriers(const ir::Kernel& kernel, const ir::ControlFlow& flow);

/// By sync point: why it cannot be edited, or empty.
std::vector<std::string> pinned_reasons(const ir::Kernel& kernel);

/// By sync point: a price for keeping it, which grows steeply with its depth in loops.
std::vector<uint64_t> sync_weights(const ir::Kernel& kernel, const ir::ControlFlow& flow);

}  // namespace syncprove::edit
