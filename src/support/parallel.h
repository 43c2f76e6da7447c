#pragma once

#include <cstddef>
#include <functional>

namespace syncprove {

/// Calls `work` for each index below `count`, on up to `jobs` threads. If some calls throw, the exception of the lowest
/// index is rethrown, so that the outcome does not depend on `jobs`.
void parallel_for(size_t count, unsigned jobs, const std::function<void(size_t)>& work);

}  // namespace syncprove
