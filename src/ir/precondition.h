#pragma once

#include <span>
#include <string>
#include <vector>

#include "ir/kernel.h"

namespace syncprove::ir {

/// A condition on a launch, as a straight-line program whose last instruction is the result. Operands are positions in
/// that program. It uses constants, parameters, block and grid sizes, sign extension and arithmetic at 64 or 1 bits.
struct Precondition {
  std::string text;
  std::vector<Instruction> program;
};

/// Makes the kernel assume the conditions on entry.
void assume_on_entry(Kernel& kernel, std::span<const Precondition> conditions);

/// The bytes of a parameter that a kernel reads as one value.
struct ParameterUse {
  uint32_t parameter = 0;
  int64_t offset = 0;
  unsigned width = 0;
  bool is_pointer = false;  ///< It is added, unscaled, into a global or generic address
};

/// Sorted by parameter and offset, with the widest use of each place.
std::vector<ParameterUse> parameter_uses(const Kernel& kernel);

}  // namespace syncprove::ir
