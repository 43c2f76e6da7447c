#pragma once

#include "check/checker.h"

namespace syncprove::check {

/// An assumption on one parameter under which the kernel is proved, or nothing. Each candidate is really checked.
std::optional<std::string> suggest_assumption(const Result& result, const Options& options);

}  // namespace syncprove::check
