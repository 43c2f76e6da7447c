// What the code round an access says about its purpose. That sets how grave a conflict is, and which repairs are safe.
#pragma once

#include <vector>

#include "ir/control_flow.h"

namespace syncprove::ir {

class AccessPatterns {
 public:
  AccessPatterns(const Kernel& kernel, const ControlFlow& flow);

  /// The volatile and atomic reads of one address that a loop with no barrier repeats until it likes the result.
  const std::vector<ValueId>& polls() const { return polls_; }

  /// Whether two volatile or atomic accesses to one word give the same in either order, or order does not matter to
  /// them, as to the first guess of a compare-and-swap.
  bool commute(ValueId first, ValueId second) const;

  /// Whether the threads that run the access are picked by looking something up in loaded data: by an equality, or by
  /// two bounds. Data that is unique or sorted then picks only one.
  bool is_chosen_by_data(ValueId access) const;

  /// Whether the value is computed from what the load gave, in registers.
  bool is_computed_from(ValueId value, ValueId load) const;

 private:
  /// The value's backward slice, which ends at loads.
  std::vector<bool> sources_of(std::vector<ValueId> values) const;
  bool is_polled(ValueId read) const;
  bool is_read(ValueId access) const;

  const Kernel& kernel_;
  const ControlFlow& flow_;
  std::vector<BlockId> block_of_;
  std::vector<bool> has_result_;
  std::vector<ValueId> polls_;
};

}  // namespace syncprove::ir
