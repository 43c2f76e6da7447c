#pragma once

#include "domain/algebra.h"

// A position in a ring (ir/ring_skips.h) lies some tile lengths ahead of where the ring is now. It is kept as that sum,
// and a length is taken out of it when a loop has gone through it, so that no length's remainder is ever asked for.
namespace syncprove::roles {

/// A sum of lengths and counters whose remainder is this position; null if there is none.
domain::Value count_in(domain::Algebra& algebra, domain::Value position, int64_t modulus);

}  // namespace syncprove::roles
