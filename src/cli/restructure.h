#pragma once

#include "cli/optimize.h"

namespace syncprove::cli {

/// `optimize`, and at `-O2` the restructurings too.
Rewritten optimize_at_level(const Workload& workload, const Request& request);

}  // namespace syncprove::cli
