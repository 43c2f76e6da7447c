// CUTLASS names an mbarrier in the even block of a pair as `address & 0xFEFFFFFF`. That counts on a block's own shared
// addresses having its rank from bit 24 up, which ptxas arranges and the ISA does not promise.
#include "ir/closure.h"
#include "ir/passes.h"
#include "ir/rewrite.h"

namespace syncprove::ir {
namespace {

constexpr int64_t kPeerBit = 1 << 24;

/// A compiler may have merged the mask with one that aligns the address.
bool clears_peer_bit(const Kernel& kernel, const Instruction& step) {
  constexpr int64_t kLowBits = 4095;
  return step.op == Op::And && step.width == 32 &&
         (kernel.constant(step.operands[1]).value_or(0) | kLowBits) == ~kPeerBit;
}

}  // namespace

void recognise_peer_bit(Kernel& kernel) {
  if (std::ranges::none_of(kernel.instructions, [&](const Instruction& step) { return clears_peer_bit(kernel, step); }))
    return;
  const std::vector<std::vector<ValueId>> users = users_of(kernel);
  const auto derived_from = [&](auto is_source) {
    return derived_values(kernel, users, is_source, [&](ValueId id) {
      return kernel[id].width > 1 && (is_arithmetic(kernel[id].op) || kernel[id].op == Op::Phi);
    });
  };
  const std::vector<bool> is_shared = derived_from([&](ValueId id) {
    return kernel[id].op == Op::AddressOf && kernel.variables[kernel[id].index].space == Space::Shared;
  });
  const std::vector<bool> is_remote = derived_from([&](ValueId id) { return kernel[id].op == Op::InPeer; });
  const bool changed = rewrite_values(kernel, [&](Builder& b, ValueId id) {
    if (!clears_peer_bit(kernel, kernel[id]) || !is_shared[id] || is_remote[id]) return kNone;
    const ValueId address = kernel[id].operands[0];
    const ValueId own = b.with_constant(Op::And, address, kernel[kernel[id].operands[1]].immediate | kPeerBit);
    return b.append({{Op::InPeer, 32, 0, 1}, 0, 0, 0, {}, {own, b.with_constant(Op::And, b.rank_in_cluster(), -2)}});
  });
  if (changed) simplify(kernel);
}

}  // namespace syncprove::ir
