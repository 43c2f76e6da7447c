// Two accesses of a run that nothing orders.
#pragma once

#include <map>

#include "witness/machine.h"

namespace syncprove::witness {

/// What the chain lacks that should lead from one block to another: access, barrier, fence, write of a word; and then
/// read of that word, fence, barrier, access.
enum class Link : uint8_t { Everything, BarrierBefore, Release, Acquire, BarrierAfter };

struct Race {
  Touch first;
  Touch second;
  bool in_flight = false;  ///< The first is a copy that has not been waited for
  int64_t age = -1;        ///< Of that copy: groups committed after its own, or -1 if it is not committed
  bool first_thread_exited = false;
  Link missing = Link::Everything;
  ir::ValueId signal = ir::kNone;  ///< The write or the read beside the missing link

  bool stores_agree() const {
    return first.is_store && second.is_store && first.value == second.value && first.value != kUnknown;
  }
  bool crosses_warps() const {
    return first.block != second.block || first.thread / ir::kWarpSize != second.thread / ir::kWarpSize;
  }
  /// Different values say more than equal ones, and two warps more than two lanes, which some take to be in step.
  std::pair<bool, bool> weight() const { return {!stores_agree(), crosses_warps()}; }
};

/// Whether they are whole accesses to the same bytes of which one is atomic, so that only their order is in question.
bool are_atomic(const ir::Kernel& kernel, const Touch& first, const Touch& second);

/// One race for each pair of instructions, in the order of the run, and for whether the first is in flight.
using Races = std::map<std::tuple<ir::ValueId, ir::ValueId, bool>, Race>;

}  // namespace syncprove::witness
