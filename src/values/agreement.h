// Whether given threads hold the same value, by what it is computed from. This sees through what the abstract values
// cannot: a butterfly sum, or a load at an address that only some lanes share.
#pragma once

#include <map>
#include <span>

#include "domain/lanes.h"
#include "ir/thread_dependence.h"

namespace syncprove::values {

class Agreement {
 public:
  /// Threads are in question together if a chain of these pairs links them.
  using Pairs = std::vector<std::array<unsigned, 2>>;

  Agreement(const ir::Kernel& kernel, const ir::ControlFlow& flow, ir::Shape shape, domain::LanePool& pool)
      : kernel_(kernel), flow_(flow), shape_(shape), pool_(pool) {}

  /// Without pairs, it is about any two threads. With `by_indices` it draws on their very numbers, and not only on the
  /// bits in which those differ. Given `unwrapped`, it may take signed quotients to be of sums that do not overflow,
  /// and adds them to it.
  bool holds(std::span<const ir::ValueId> values, const std::optional<Pairs>& pairs, bool by_indices,
             std::vector<ir::ValueId>* unwrapped = nullptr);

  /// Whether it is the same in all threads because each warp works it out from the same inputs, lane by lane.
  bool holds_across_warps(ir::ValueId value);

  /// By value: its number in each thread, if it is a function of the thread's index alone.
  const std::vector<std::optional<domain::Lanes>>& thread_functions();

 private:
  bool is_independent(std::span<const ir::ValueId> values, const std::vector<bool>& agreeing, ir::ThreadBits differing);
  std::optional<domain::Lanes> evaluate(const ir::Instruction& instruction);

  const ir::Kernel& kernel_;
  const ir::ControlFlow& flow_;
  ir::Shape shape_;
  domain::LanePool& pool_;
  std::vector<std::optional<domain::Lanes>> thread_functions_;
  std::map<std::vector<bool>, ir::ThreadDependence> dependences_;
  std::optional<ir::ThreadDependence> across_warps_;
};

/// A plain global load that threads must read alike in order to agree on these values, or kNone.
ir::ValueId find_uniform_load(const ir::Kernel& kernel, std::span<const ir::ValueId> values);

}  // namespace syncprove::values
