#pragma once

#include "cli/optimize.h"
#include "edit/repair.h"

namespace syncprove::cli {

/// Adds the missing synchronization to the workload's one module. The entries describe the result.
Rewritten fix(const Workload& workload, const Request& request);

/// Makes a proved repair the help of the findings that it mends, if a short search finds one.
void advise_fix(const Job& job, const check::Result& result, diagnose::KernelReport& report);

/// Why `fix` does not try to mend a kernel, or empty.
std::string reason_not_to_fix(const check::Result& result);

std::string remark_on_failure(const edit::RepairOutcome& outcome);

/// How an insertion is written in CUDA C++.
std::string cuda_statement(const edit::Repair& repair);

/// The edits to PTX text for a repair at this statement.
ptx::SyncEdit sync_edit(const ptx::Statement& statement, const edit::Repair& repair);

}  // namespace syncprove::cli
