// Thousands of accesses with no barrier between them make millions of pairs. Mostly each thread keeps to its own column
// of the array, `s[t + 128 * anything]`, and then one walk with that address clears them all.
#pragma once

#include "ordering/walk.h"

namespace syncprove::ordering {

/// By event: the plain accesses that this shows to collide with no later one. Only lockstep graphs with many alike have
/// any.
std::vector<bool> clear_crowds(const ir::Kernel& kernel, Walker& walker,
                               const std::function<bool(const Event&)>& is_wanted);

}  // namespace syncprove::ordering
