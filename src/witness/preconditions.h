#pragma once

#include "witness/inputs.h"

namespace syncprove::witness {

/// Changes arguments, one at a time, for as long as that meets more of the conditions that the kernel assumes on entry.
/// Arguments that are picked blindly hardly ever meet one like `channels == 64 * heads`.
void meet_preconditions(const ir::Kernel& kernel, const values::Launch& launch, Inputs& inputs);

}  // namespace syncprove::witness
