#pragma once

#include "restructure/trace.h"

namespace syncprove::restructure {

/// The branches that can go once some accesses have become moves between registers. Such a branch then skips only
/// arithmetic whose results its threads never read, and their warps run that code anyway. `moves` has each of those
/// accesses with its threads.
std::vector<LineId> find_needless_branches(const Traced& kernel, const std::map<LineId, LaneMask>& moves);

}  // namespace syncprove::restructure
