// Shows that two versions of a kernel, which differ only in their shared addresses, load the same values.
//
// It runs them side by side, and keeps for each byte of the old version the place where the new one has its value. A
// load must find that pairing intact. Loops run until registers and pairing repeat, so the result holds for every trip
// count. An asynchronous access counts where it is issued, which is right if both versions are proved.
#pragma once

#include <functional>

#include "restructure/trace.h"

namespace syncprove::restructure {

/// Sees an access: its side (0 for the old version), its line, and its number within that line.
using Observer = std::function<void(size_t, LineId, size_t, const Touch&)>;

/// `old` and `changed` must have the same blocks and accesses. Of the registers that a loop writes, only the `followed`
/// keep their values at its header. The writes of the `sure` blocks are known to be made whenever their bytes are read.
bool loads_the_same(const Traced& old, const Listing& changed, const Names& followed, const std::set<BlockId>& sure,
                    const Observer& observe);

}  // namespace syncprove::restructure
