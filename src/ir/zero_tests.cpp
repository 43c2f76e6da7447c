#include "ir/passes.h"
#include "ir/rewrite.h"

namespace syncprove::ir {
namespace {

constexpr int kMaxDepth = 3;

ValueId is_zero(Builder& builder, ValueId value, int depth) {
  const Instruction instruction = builder.kernel()[value];
  if (instruction.op != Op::Or || depth == kMaxDepth) return builder.with_constant(Op::Eq, value, 0);
  const ValueId left = is_zero(builder, instruction.operands[0], depth + 1);
  return builder.binary(Op::And, left, is_zero(builder, instruction.operands[1], depth + 1));
}

}  // namespace

void split_zero_tests(Kernel& kernel) {
  const auto split = [&](Builder& builder, ValueId id) {
    const Instruction& test = kernel[id];
    const bool matches = test.op == Op::Eq && test.operand_width > 1 && kernel.constant(test.operands[1]) == 0 &&
                         kernel[test.operands[0]].op == Op::Or;
    return matches ? is_zero(builder, test.operands[0], 0) : kNone;
  };
  if (rewrite_values(kernel, split)) simplify(kernel);
}

}  // namespace syncprove::ir
