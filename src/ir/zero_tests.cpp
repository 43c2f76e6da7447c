#include <algorithm>
#include <bit>

#include "ir/passes.h"
#include "ir/rewrite.h"

namespace syncprove::ir {
namespace {

constexpr int kMaxDepth = 3;

/// Whether `value & mask` is 0; with kNone, whether `value` is.
ValueId is_zero(Builder& builder, ValueId value, ValueId mask, int depth) {
  const Instruction instruction = builder.kernel()[value];
  if (instruction.op != Op::Or || depth == kMaxDepth)
    return builder.with_constant(Op::Eq, mask == kNone ? value : builder.binary(Op::And, value, mask), 0);
  const ValueId left = is_zero(builder, instruction.operands[0], mask, depth + 1);
  return builder.binary(Op::And, left, is_zero(builder, instruction.operands[1], mask, depth + 1));
}

}  // namespace

void split_zero_tests(Kernel& kernel) {
  const auto is_union = [&](ValueId id) { return kernel[id].op == Op::Or; };
  // An `or` of computed values is mostly a sum of disjoint bits, whose bounds are better kept whole.
  const auto joins_inputs = [&](ValueId id) {
    return is_union(id) && std::ranges::any_of(kernel[id].operands, [&](ValueId part) {
             return kernel[part].op == Op::Parameter || kernel[part].op == Op::Element;
           });
  };
  const auto split = [&](Builder& builder, ValueId id) {
    if ((kernel[id].op != Op::Eq && kernel[id].op != Op::ULt) || kernel[id].operand_width <= 1) return kNone;
    const ValueId left = kernel[id].operands[0], right = kernel[id].operands[1];
    const uint8_t width = kernel[id].operand_width;
    if (kernel[id].op == Op::ULt) {
      // Two tests against one power of two become one.
      const int64_t above = kernel.constant(right).value_or(0), last = kernel.constant(left).value_or(-1);
      if (joins_inputs(left) && above > 0 && std::has_single_bit(static_cast<uint64_t>(above)))
        return is_zero(builder, left, builder.constant(-above, width), 0);
      if (!joins_inputs(right) || last < 0 || !std::has_single_bit(static_cast<uint64_t>(last) + 1)) return kNone;
      return builder.with_constant(Op::Xor, is_zero(builder, right, builder.constant(~last, width), 0), 1);
    }
    if (kernel.constant(right) != 0) return kNone;
    if (is_union(left)) return is_zero(builder, left, kNone, 0);
    const bool is_masked = kernel[left].op == Op::And && joins_inputs(kernel[left].operands[0]) &&
                           kernel.constant(kernel[left].operands[1]);
    return is_masked ? is_zero(builder, kernel[left].operands[0], kernel[left].operands[1], 0) : kNone;
  };
  if (rewrite_values(kernel, split)) simplify(kernel);
}

}  // namespace syncprove::ir
