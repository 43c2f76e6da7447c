// Which versions of a kernel its launches call for.
#pragma once

#include "check/checker.h"

namespace syncprove::restructure {

struct Version {
  check::Options options;  ///< With one shape, and the fixed parameters among its assumptions
  std::string description;
};

/// In the order in which they must be tested.
std::vector<Version> choose_versions(const ir::Kernel& kernel, const check::Options& options);

}  // namespace syncprove::restructure
