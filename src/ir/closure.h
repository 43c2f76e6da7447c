#pragma once

#include <algorithm>
#include <iterator>
#include <utility>
#include <vector>

#include "ir/kernel.h"

namespace syncprove::ir {

/// The values reached from `work`. `expand(value, work)` adds those that a value leads to.
template <class Expand>
std::vector<bool> closure(const Kernel& kernel, std::vector<ValueId> work, Expand expand) {
  std::vector<bool> reached(kernel.instructions.size());
  while (!work.empty()) {
    const ValueId id = work.back();
    work.pop_back();
    if (reached[id]) continue;
    reached[id] = true;
    expand(id, work);
  }
  return reached;
}

/// The values that are computed from those for which `is_source` holds, through users for which `passes` does.
template <class IsSource, class Passes>
std::vector<bool> derived_values(const Kernel& kernel, const std::vector<std::vector<ValueId>>& users,
                                 IsSource is_source, Passes passes) {
  std::vector<ValueId> sources;
  for (ValueId id = 0; id < users.size(); ++id) {
    if (is_source(id)) sources.push_back(id);
  }
  return closure(kernel, std::move(sources), [&](ValueId id, auto& work) {
    std::copy_if(users[id].begin(), users[id].end(), std::back_inserter(work), passes);
  });
}

}  // namespace syncprove::ir
