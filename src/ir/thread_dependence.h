// Which bits of its thread's number a value can depend on, for every block shape at once. Two threads whose numbers
// agree on those bits hold the same value when they run the instruction together.
//
//   x = load(in + tid)            every bit
//   y = x + shuffle_xor(x, 1)     every bit but the lowest, because addition commutes
//
// Like the rest of the analysis, it takes a plain load from one address to give every thread the same value,
// unless it is marked as one that may change.
#pragma once

#include <cstdint>
#include <vector>

#include "ir/control_flow.h"

namespace syncprove::ir {

/// Bits 0 to 4 stand for those of the lane, bit 5 for the warp.
using ThreadBits = uint8_t;
inline constexpr ThreadBits kWarpBit = 32;
inline constexpr ThreadBits kAllThreadBits = 63;
/// The value does differ between threads, so anything may come of it once lanes exchange values.
inline constexpr ThreadBits kOtherThreadsBit = 64;

struct ThreadDependence {
  /// `agreeing` marks values that are known to be equal in the threads in question. They get kOtherThreadsBit alone.
  /// `of_lane` is for one shape, of whole warps: it marks the values that are a function of the lane alone.
  ThreadDependence(const Kernel& kernel, const ControlFlow& flow, const std::vector<bool>& agreeing = {},
                   const std::vector<bool>& of_lane = {});

  std::vector<ThreadBits> of_value;
  std::vector<ThreadBits> of_block;  ///< What decides whether the block runs
};

}  // namespace syncprove::ir
