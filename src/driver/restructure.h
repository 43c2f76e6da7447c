#pragma once

#include "driver/optimize.h"

namespace syncprove::driver {

/// `optimize_module`, and at `-O2` the restructurings too.
Rewritten optimize_at_level(const Workload& workload, const Optimization& optimization);

}  // namespace syncprove::driver
