#pragma once

#include <vector>

#include "ir/control_flow.h"

namespace syncprove::roles {

/// By block: the innermost loop round it that uses shared memory only writes it. It bears only on the schedule.
std::vector<bool> find_filling_blocks(const ir::Kernel& kernel, const ir::ControlFlow& flow);

}  // namespace syncprove::roles
