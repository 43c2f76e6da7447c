#pragma once

#include <functional>

#include "cli/workload.h"
#include "report/entry.h"

namespace syncprove::cli {

/// Checks each job's kernel, in parallel. `extend` sees each result while its analyses still exist. For a plain
/// `check`, the kernel's report may come from the cache instead, as `extend` left it.
std::vector<report::Entry> check_all(
    const std::vector<Job>& jobs, const Request& request,
    const std::function<void(size_t job, const check::Result&, report::Entry&)>& extend);

}  // namespace syncprove::cli
