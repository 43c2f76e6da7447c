#pragma once

#include "domain/algebra.h"
#include "values/event_graph.h"

namespace syncprove::roles {

/// Until a ring's first Rotation its buffers have plain addresses, which the second phase could not tell from any later
/// slot. This puts those in terms of the ring's origin, which is 0 there.
void relate_first_laps(values::EventGraph& graph, domain::Algebra& algebra);

}  // namespace syncprove::roles
