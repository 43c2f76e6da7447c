// From what a recorder saw to what the record keeps.
#pragma once

#include "launches/log.h"
#include "launches/record.h"

namespace syncprove::launches {

/// For each block shape, cluster and set of boxes of a kernel.
inline constexpr size_t kMostSamples = 32;

/// Keeps only what the code reads, and never an address.
Kernel distil(const ir::Kernel& code, const std::vector<Sighting>& sightings);

}  // namespace syncprove::launches
