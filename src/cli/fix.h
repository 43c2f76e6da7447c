#pragma once

#include "cli/optimize.h"

namespace syncprove::cli {

/// Adds the missing synchronization to the workload's one module. The entries describe the result.
Rewritten fix(const Workload& workload, const Request& request);

}  // namespace syncprove::cli
