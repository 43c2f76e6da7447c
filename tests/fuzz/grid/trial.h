// Sets the command's answer on the property `global` against runs of whole grids.
#pragma once

#include <functional>
#include <string>

#include "fuzz/trial.h"

namespace syncprove::fuzz::grid {

/// The witness's own launch must show a race between the error's lines or, for another rule, that or a hang.
std::optional<Violation> replay_on_grid(const oracle::Program& program, const ReportedError& error);

/// Checks the same kernel with further flags.
using CheckAgain = std::function<Report(const Prover::Words&)>;

Judgement judge(const oracle::Program& program, const std::string& kernel, const Dim3& block, const Report& report,
                const CheckAgain& check_again);

}  // namespace syncprove::fuzz::grid
