// A closer look at the races that are left, one pair of threads at a time, with each value as the term that the thread
// holds (values/thread_terms.h). A pair is harmless if
//
//   - the conditions of the two cannot hold together where their addresses meet, as when a vote has shown that only one
//     lane matches, or when a word would have to be both clear and set;
//   - a count that a loop carries has passed the first by the time of the second, as in a compaction;
//   - each stays within what an atomic counter has handed to it (tickets.h); or
//   - both store one value wherever their addresses are equal, as for a butterfly sum or a clamped row.
#pragma once

#include "ordering/conflicts.h"
#include "values/transfers.h"

namespace syncprove::ordering {

/// By instruction: whether data decides where it writes shared memory, or whether it does.
std::vector<bool> find_writes_with_data(const ir::Kernel& kernel, const values::EventGraph& graph);

/// Whether a closer look could clear it, given those.
bool may_be_cleared(const ir::Kernel& kernel, const std::vector<bool>& has_data, const Conflict& one);

/// Whether some conflict may be cleared in this way.
bool suspects_thread_pairs(const ir::Kernel& kernel, const values::EventGraph& graph,
                           const std::vector<Conflict>& conflicts);

/// Drops such conflicts from the complete list, or excuses them as writes of one value. Adds to the graph's reliances.
void examine_thread_pairs(const ir::Kernel& kernel, values::EventGraph& graph, const values::Transfers& transfers,
                          domain::Algebra& algebra, domain::Solver& solver, std::vector<Conflict>& conflicts);

}  // namespace syncprove::ordering
