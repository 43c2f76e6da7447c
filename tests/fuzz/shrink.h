// Makes a failing kernel small by greedy steps, many of which are tried in one module.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "fuzz/kernel.h"

namespace syncprove::fuzz {

/// Says for each of some kernels, which have distinct names, whether it still shows the failure.
using FailureTest = std::function<std::vector<bool>(std::span<const Kernel>)>;

Kernel shrink(Kernel kernel, const FailureTest& still_fails);

}  // namespace syncprove::fuzz
