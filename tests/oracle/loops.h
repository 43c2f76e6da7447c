#pragma once

#include "oracle/program.h"

namespace syncprove::oracle {

/// Marks the instructions that count the trips of a loop, and the reads that one waits on. A loop is the code between
/// a backward branch and its target.
void mark_loops(Routine& routine);

}  // namespace syncprove::oracle
