#pragma once

#include "cli/workload.h"

namespace syncprove::cli {

/// A note for each `[[kernel]]` table that matches nothing although the run has seen all that it could be meant for.
std::vector<std::string> remark_on_unused_tables(const Workload& workload, const Request& request);

}  // namespace syncprove::cli
