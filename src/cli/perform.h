// `check`, `explain`, `opt` and `fix`, apart from where their input comes from and their output goes. The command line,
// the launcher and the Python module share it.
#pragma once

#include "cli/survey.h"

namespace syncprove::cli {

struct Outcome {
  std::vector<report::Entry> entries;
  std::string product;               ///< The PTX or the patch of a rewrite
  std::vector<std::string> remarks;  ///< For standard error
};

/// Throws InputError.
Outcome perform(const Workload& workload, const Request& request);

}  // namespace syncprove::cli
