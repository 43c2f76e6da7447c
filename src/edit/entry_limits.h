// An edit may not assume that `i + 3 < n` does not overflow, but it can check at entry that `n` is not among the last
// few numbers. That costs a test and turns those launches into traps, so it is done only where it buys an edit.
#pragma once

#include <optional>

#include "check/checker.h"

namespace syncprove::edit {

/// The kernel checked again under such limits, if more can be edited then. They are in its options.
std::optional<check::Result> limit_for_edits(const check::Result& result);

}  // namespace syncprove::edit
