// What the command's answers must mean for the runs of the oracle.
#pragma once

#include <optional>
#include <string>

#include "fuzz/prover.h"
#include "oracle/oracle.h"
#include "oracle/program.h"

namespace syncprove::fuzz {

struct Violation {
  std::string kind;  ///< Stays the same while a case shrinks
  std::string detail;
};

/// The run left the assumptions of a proof, or was cut short before any fault, so it is evidence of nothing.
bool is_discarded(const oracle::Outcome& outcome);

/// Something that the verdict `proved` rules out.
std::optional<oracle::Finding> find_fault(const oracle::Outcome& outcome);

/// An error's witness must lead to that fault, at the same lines and between the same threads.
std::optional<Violation> replay(const oracle::Program& program, const ReportedError& error);

/// An edit must bring no new fault and no new unordered pair, and keep results that did not depend on the schedule.
std::optional<Violation> compare_runs(const oracle::Outcome& before, const oracle::Outcome& after);

}  // namespace syncprove::fuzz
