// What the code round an access says about its purpose. That sets how grave a conflict is, and which repairs are safe.
#pragma once

#include <optional>
#include <vector>

#include "ir/control_flow.h"

namespace syncprove::ir {

class AccessPatterns {
 public:
  AccessPatterns(const Kernel& kernel, const ControlFlow& flow);

  /// The volatile and atomic reads of one address that steer a loop with no barrier.
  const std::vector<ValueId>& polls() const { return polls_; }

  /// Whether the first access surely waits for the second: its loop does nothing but read until it likes the result,
  /// or it takes a lock that the second gives back.
  bool awaits(ValueId read, ValueId write) const;

  /// Whether a thread can get from one instruction to the other within one iteration, and past no barrier of the whole
  /// block.
  bool may_lead_to(ValueId from, ValueId to) const;

  /// Whether threads can have met before the instruction, as they must for a flag to have its first value.
  bool may_follow_rendezvous(ValueId id) const;

  /// Whether a loop with no barrier may spin on this read until another thread writes.
  bool may_spin_on(ValueId read) const;

  /// Whether two volatile or atomic accesses to one word give the same in either order, or order does not matter to
  /// them, as to the first guess of a compare-and-swap.
  bool commute(ValueId first, ValueId second) const;

  /// Whether the threads that run the access are picked by looking something up in loaded data: by an equality, or by
  /// two bounds. Data that is unique or sorted then picks only one.
  bool is_chosen_by_data(ValueId access) const;

  /// The loads and atomics that decide, through registers, what a store writes or whether it runs.
  std::vector<ValueId> reads_behind(ValueId store) const;

  /// Whether the value is computed from what the load gave, in registers.
  bool is_computed_from(ValueId value, ValueId load) const;

 private:
  /// The value's backward slice, which ends at loads.
  std::vector<bool> sources_of(std::vector<ValueId> values) const;
  std::optional<Loop> loop_without_barrier(ValueId access) const;
  std::vector<bool> sources_of_exits(Loop loop) const;
  bool only_reads(Loop loop) const;
  bool is_polled(ValueId read) const;
  bool is_read(ValueId access) const;
  bool are_alike(ValueId first, ValueId second) const;

  const Kernel& kernel_;
  const ControlFlow& flow_;
  std::vector<BlockId> block_of_;
  std::vector<bool> has_result_;
  std::vector<ValueId> polls_;
};

}  // namespace syncprove::ir
