// Copies at any alignment place their bytes by the low bits of a global address. Those bits choose no barrier, and to
// keep them exact would make each state's accesses unlike those of all others.
#pragma once

#include "domain/algebra.h"
#include "values/event_graph.h"

namespace syncprove::roles {

/// Whether it is computed from a 64-bit parameter.
bool is_of_global_address(domain::Value value);

/// In a very large graph, keeps only the range and the stride of such a part of each shared address, and of any small
/// number that each thread has for itself. Of a plain access's guard it keeps only the threads that may pass it.
void blur_misalignments(values::EventGraph& graph, domain::Algebra& algebra);

}  // namespace syncprove::roles
