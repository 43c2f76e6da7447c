#include <algorithm>

#include "ir/passes.h"

namespace syncprove::ir {
namespace {

constexpr unsigned kHalfWidth = 16;

/// The 16-bit value that is the low half of this one, or kNone.
ValueId low_half(const Kernel& kernel, ValueId id) {
  const Instruction& wide = kernel[id];
  if ((wide.op == Op::ZExt || wide.op == Op::SExt) && wide.operand_width == kHalfWidth) return wide.operands[0];
  for (size_t side = 0; wide.op == Op::Or && side < 2; ++side) {
    const Instruction& high = kernel[wide.operands[side]];
    if (high.op == Op::Shl && kernel.constant(high.operands[1]) == kHalfWidth)
      return low_half(kernel, wide.operands[1 - side]);
  }
  return kNone;
}

}  // namespace

void narrow_shuffles(Kernel& kernel) {
  const auto moves_half = [&](const Instruction& step) {
    return step.op == Op::Shuffle && low_half(kernel, step.operands[0]) != kNone;
  };
  if (std::ranges::none_of(kernel.instructions, moves_half)) return;
  const std::vector<std::vector<ValueId>> users = users_of(kernel);
  const auto takes_half = [&](ValueId user) {
    return kernel[user].op == Op::Trunc && kernel[user].width == kHalfWidth;
  };
  for (ValueId id = 0; id < users.size(); ++id) {
    Instruction& shuffle = kernel.instructions[id];
    if (!moves_half(shuffle) || !std::ranges::all_of(users[id], takes_half)) continue;
    shuffle.operands[0] = low_half(kernel, shuffle.operands[0]);
    shuffle.width = shuffle.operand_width = kHalfWidth;
    for (const ValueId half : users[id]) {
      for (const ValueId user : users[half]) std::ranges::replace(kernel.instructions[user].operands, half, id);
    }
  }
  simplify(kernel);
}

}  // namespace syncprove::ir
