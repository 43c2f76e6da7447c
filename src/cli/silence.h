#pragma once

#include "cli/survey.h"

namespace syncprove::cli {

/// Marks the findings that comments and the baseline accept, or writes a new baseline that accepts them all. There is
/// an entry for each job. Returns remarks on comments and baseline entries that are malformed or no longer needed.
std::vector<std::string> silence(const Workload& workload, const Request& request, std::vector<report::Entry>& entries);

}  // namespace syncprove::cli
