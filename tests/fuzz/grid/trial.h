// Sets the command's answer on the property `global` against runs of whole grids.
#pragma once

#include <functional>
#include <string>

#include "fuzz/trial.h"

namespace syncprove::fuzz::grid {

/// Checks the same kernel with further flags.
using CheckAgain = std::function<Report(const Prover::Words&)>;

Judgement judge(const oracle::Program& program, const std::string& kernel, const Dim3& block, const Report& report,
                const CheckAgain& check_again);

}  // namespace syncprove::fuzz::grid
