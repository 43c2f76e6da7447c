#pragma once

#include <vector>

#include "ir/kernel.h"

namespace syncprove::ordering {

enum class BarrierForm : uint8_t { None, Warp, Block };

/// What each sync point of a kernel is, before or after edits.
struct SyncPlan {
  struct Choice {
    BarrierForm form = BarrierForm::Block;
    uint32_t count = 0;

    bool operator==(const Choice&) const = default;
  };

  static SyncPlan unchanged(const ir::Kernel& kernel) {
    SyncPlan plan;
    for (const ir::SyncPoint& point : kernel.sync_points) plan.choices.push_back({BarrierForm::Block, point.count});
    return plan;
  }

  bool operator==(const SyncPlan&) const = default;

  std::vector<Choice> choices;  ///< By sync point
};

}  // namespace syncprove::ordering
