// Inputs on which a suspected fault is likely to show, from models of the conditions on the way to it.
#pragma once

#include "check/analysis.h"
#include "witness/inputs.h"

namespace syncprove::check {

/// Each is `plain` with the arguments and the place in the grid that its model needs.
std::vector<witness::Inputs> inputs_from_models(const ir::Kernel& kernel, Analysis& analysis,
                                                const witness::Inputs& plain);

}  // namespace syncprove::check
