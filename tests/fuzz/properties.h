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

/// A launch and what came of it.
struct Run {
  Run(const oracle::Program& program, const oracle::Launch& launch)
      : program(program), launch(launch), outcome(oracle::run(program, launch)) {}

  const oracle::Program& program;
  oracle::Launch launch;
  oracle::Outcome outcome;
};

/// The run left the assumptions of a proof, or was cut short before any fault, so it is no evidence against a verdict.
bool is_discarded(const oracle::Outcome& outcome);

/// Something that the verdict `proved` rules out, provided that every loaded byte is used.
std::optional<oracle::Finding> find_fault(const oracle::Outcome& outcome);

/// The same without that proviso, which may take a second run.
std::optional<oracle::Finding> confirm_fault(const Run& run);

/// What the property `global` rules out, and the same without that proviso.
std::optional<oracle::Finding> find_global_race(const oracle::Outcome& outcome);
std::optional<oracle::Finding> confirm_global_race(const Run& run);

/// Volatile accesses by different warps, which are an error and so cannot be allowed.
std::optional<oracle::Finding> find_volatile_race(const Run& run);

/// Names the violation after the fault.
Violation blame(const std::string& prefix, const oracle::Finding& fault);

/// An error's witness must lead to that fault, at the same lines and between the same threads.
std::optional<Violation> replay(const oracle::Program& program, const ReportedError& error);

/// An edit must bring no new fault, unordered pair or hang, and keep results that did not depend on the schedule.
std::optional<Violation> judge_edit(const Run& before, const oracle::Program& edited);

/// A repaired kernel must also have no fault, and end if the original does.
std::optional<Violation> judge_repair(const Run& before, const oracle::Program& repaired);

}  // namespace syncprove::fuzz
