// The edits that need no block shape and no proof: a barrier with no memory effect between it and the previous barrier
// or the entry orders nothing, and neither does one with none up to the next barrier or the exit.
#pragma once

#include <vector>

#include "ir/control_flow.h"

namespace syncprove::edit {

enum class Idle : uint8_t { No, NothingBefore, NothingAfter };

/// By sync point: a set that can be removed together.
std::vector<Idle> find_idle_barriers(const ir::Kernel& kernel, const ir::ControlFlow& flow);

/// By sync point: why it cannot be edited, or empty.
std::vector<std::string> pinned_reasons(const ir::Kernel& kernel, const ir::ControlFlow& flow);

/// By sync point: a price for keeping it, which grows steeply with its depth in loops.
std::vector<uint64_t> sync_weights(const ir::Kernel& kernel, const ir::ControlFlow& flow);

}  // namespace syncprove::edit
