// What an edit must keep: the order of every pair of accesses that the original orders and whose order can matter.
// Race freedom is not enough. Two atomics never race, yet their order decides results; and a barrier may be what
// publishes a block's global writes before one thread raises a flag for another block.
#pragma once

#include "ordering/walk.h"

namespace syncprove::ordering {

/// At least one of these barriers must stay, in at least this form, because of these two accesses.
struct Clause {
  std::vector<uint32_t> barriers;  ///< Sorted sync points; empty if a wait is at fault
  BarrierForm form = BarrierForm::Block;
  ir::Space space = ir::Space::Shared;
  ir::ValueId first = ir::kNone;
  ir::ValueId second = ir::kNone;  ///< kNone if a copy would be in flight at exit
  std::array<unsigned, 2> threads{};
  bool may_only_alias = false;  ///< The addresses come from different pointers
};

struct PlanTest {
  std::vector<Clause> broken;
  bool finished = true;          ///< False past the work limit
  std::vector<bool> wait_lands;  ///< By sync point: the wait completes some copy

  bool is_safe() const { return finished && broken.empty(); }
};

/// Finds orderings that `plan` loses: all that it takes to make progress, or with `first_only` just one. With
/// `only_counts` its barriers have passed a test before, so only the accesses that wait counts bear on are followed.
PlanTest test_plan(const ir::Kernel& kernel, Walker& walker, const SyncPlan& plan, bool assume_no_alias,
                   bool first_only, bool only_counts = false);

}  // namespace syncprove::ordering
