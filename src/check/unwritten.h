// Looks for a word of shared memory that nobody writes and that reaches a result all the same. It takes concrete runs,
// so finding none proves nothing.
#pragma once

#include "check/analysis.h"
#include "check/obligation.h"

namespace syncprove::check {

/// The analysis must have found no race: a read that comes too early would look the same.
std::vector<Obligation> find_unwritten_reads(const Subject& subject, Analysis& analysis);

}  // namespace syncprove::check
