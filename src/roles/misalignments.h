// Copies at any alignment place their bytes by the low bits of a global address. Those bits choose no barrier, and to
// keep them exact would make each state's accesses unlike those of all others.
#pragma once

#include "domain/algebra.h"
#include "values/event_graph.h"

namespace syncprove::roles {

/// Whether it is computed from a 64-bit parameter.
bool is_of_global_address(domain::Value value);

/// Keeps only the range and the stride of such a part of each shared address. In a large graph it also
/// keeps only the threads that may make a plain access, and not the condition under which they do.
void blur_misalignments(values::EventGraph& graph, domain::Algebra& algebra);

}  // namespace syncprove::roles
