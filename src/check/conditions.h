// The layout conditions under which the property `shared` is proved. They are read off the event graph: a bound that
// threads pass at different times asks for a multiple, a stride for room, and a part of an array for a size that fits.
#pragma once

#include "check/checker.h"

namespace syncprove::check {

/// Empty if none are found. They have been checked, and leave the accesses and barriers in doubt still running.
std::vector<std::string> find_layout_conditions(const Result& result, const Options& options);

}  // namespace syncprove::check
