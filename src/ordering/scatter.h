// Stores whose addresses come from a prefix sum, as in a compaction or a partition:
//
//   if (keep) s[exclusive_sum(keep)] = x;
//
// Every thread's part in every such store is put in one row, by its address on average data. If each address then
// provably exceeds the one before by the size of what is stored there, whatever the data, no two stores meet.
#pragma once

#include "ordering/conflicts.h"
#include "values/transfers.h"

namespace syncprove::ordering {

/// Whether some conflict is between two stores whose addresses depend on other threads' values.
bool suspects_scatter(const ir::Kernel& kernel, const std::vector<Conflict>& conflicts);

/// Takes the conflicts that this argument excludes out of the complete list.
void exclude_scatters(const ir::Kernel& kernel, const values::EventGraph& graph, const values::Transfers& transfers,
                      domain::Algebra& algebra, domain::Solver& solver, std::vector<Conflict>& conflicts);

}  // namespace syncprove::ordering
