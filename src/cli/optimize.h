#pragma once

#include "cli/survey.h"

namespace syncprove::cli {

struct Optimized {
  std::string ptx;
  std::vector<report::Entry> entries;
};

/// Edits the workload's one module, and checks the result again. An edit that does not pass is taken back.
Optimized optimize(const Workload& workload, const Request& request);

}  // namespace syncprove::cli
