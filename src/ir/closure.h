#pragma once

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

}  // namespace syncprove::ir
