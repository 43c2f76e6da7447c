// Whether each shared access stays in its variable: proved, assumed, or plainly not so.
#pragma once

#include "values/evaluator.h"

namespace syncprove::values {

/// Runs on the finished graph, whose facts then include the loops' invariants. What is assumed becomes a fact of the
/// access, but only if it leaves the access some way to happen in each thread.
void check_bounds(Context& context);

/// The shared variable whose address is in this one, or kNone if there may be several.
uint32_t variable_of(const ir::Kernel& kernel, const EventGraph& graph, Value address);

}  // namespace syncprove::values
