// Where each of a kernel's sums comes from and goes to, as far as that bears on its overflow.
#pragma once

#include <vector>

#include "ir/control_flow.h"

namespace syncprove::values {

/// When the sums that an instruction reads must be shown to fit, or else be wrapped exactly.
enum class Exactness : uint8_t {
  Never,
  IfHashed,  ///< They reach a signed division by a constant, but no loop's counter is in them
  Always,    ///< They reach an unsigned one, or a counter is in them
};

/// All by value.
struct Sums {
  Sums(const ir::Kernel& kernel, const ir::ControlFlow& flow, const std::vector<ir::BlockId>& block_of);

  std::vector<bool> is_carried;  ///< It is computed from what a loop carries
  std::vector<Exactness> exactness;
  /// It reaches a division by something other than a power of two, whose pattern breaks where the sum wraps.
  std::vector<bool> reaches_odd_divisor;
  /// Something other than a right shift reads it, so it is more than a step in cutting out a field.
  std::vector<bool> is_used_whole;
  /// A counter that it is computed from, and that its loop's own test keeps below the largest signed number; or kNone.
  std::vector<ir::ValueId> tested_counter;
};

}  // namespace syncprove::values
