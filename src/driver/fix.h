#pragma once

#include "diagnose/language.h"
#include "driver/optimize.h"
#include "edit/repair.h"

namespace syncprove::driver {

/// Adds the missing synchronization to the workload's one module. The entries describe the result.
Rewritten fix_module(const Workload& workload);

/// Makes a proved repair the help of the findings that it mends, if a short search finds one.
void advise_fix(const Job& job, const check::Result& result, diagnose::KernelReport& report);

/// Why `fix` does not try to mend a kernel, or empty.
std::string reason_not_to_fix(const check::Result& result);

std::string remark_on_failure(const edit::RepairOutcome& outcome);

/// How an insertion is written; as PTX where the language has no word for it.
std::string statement_for(const edit::Repair& repair, diagnose::Language language);

/// The edits to PTX text for a repair at this statement.
ptx::SyncEdit sync_edit(const ptx::Statement& statement, const edit::Repair& repair);

}  // namespace syncprove::driver
