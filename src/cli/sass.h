#pragma once

#include "cli/survey.h"

namespace syncprove::cli {

/// For `explain --sass`: adds to each job's entry what its synchronization became. A kernel that an earlier input has
/// too is compared with that one. Throws InputError.
void add_machine_code(const Workload& workload, const Request& request, std::vector<report::Entry>& entries);

}  // namespace syncprove::cli
