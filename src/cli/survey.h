#pragma once

#include <functional>

#include "cli/request.h"
#include "ptx/program.h"
#include "report/entry.h"

namespace syncprove::cli {

struct Job {
  const ptx::Program* program;
  const ptx::Function* kernel;
  check::Options options;  ///< The launch of this kernel
};

/// Every selected kernel of every input, in order. Throws InputError if there is none.
struct Workload {
  explicit Workload(const Request& request);

  std::vector<std::unique_ptr<ptx::Program>> programs;
  std::vector<Job> jobs;
};

/// Checks each job's kernel, in parallel. `extend` sees each result while its analyses still exist.
std::vector<report::Entry> check_all(
    const std::vector<Job>& jobs, const Request& request,
    const std::function<void(size_t job, const check::Result&, report::Entry&)>& extend);

}  // namespace syncprove::cli
