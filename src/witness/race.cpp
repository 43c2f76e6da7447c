#include "witness/race.h"

#include <algorithm>

#include "ir/async.h"

namespace syncprove::witness {

bool are_atomic(const ir::Kernel& kernel, const Touch& first, const Touch& second) {
  using ir::Strength;
  const auto strength = [&](const Touch& touch) {
    const ir::Instruction& access = kernel[touch.instruction];
    return access.op == ir::Op::BulkCopy && ir::BulkCopy(access).reduces ? Strength::Relaxed : access.memory.strength;
  };
  const auto [weaker, stronger] = std::minmax({strength(first), strength(second)});
  return weaker != Strength::Weak && stronger != Strength::Volatile &&
         (first.bytes == second.bytes || first.is_async || second.is_async);
}

}  // namespace syncprove::witness
