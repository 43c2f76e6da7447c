// A ring whose slot is a remainder, as in `k % 3`, gets counters that wrap instead, which `ring-slot` can widen.
#pragma once

#include "check/edit_basis.h"
#include "restructure/trace.h"

namespace syncprove::restructure {

struct CountedRings {
  Listing listing;
  std::set<BlockId> sure;  ///< Their refills are skipped only where the loop ends before that tile is read
};

/// `basis` is that of the same listing.
std::optional<CountedRings> count_slots(const Traced& kernel, const check::EditBasis& basis);

}  // namespace syncprove::restructure
