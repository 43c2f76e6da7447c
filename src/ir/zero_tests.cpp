#include <utility>

#include "ir/builder.h"
#include "ir/passes.h"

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
  Builder builder(kernel);
  bool changed = false;
  for (BlockId block = 0; block < kernel.blocks.size(); ++block) {
    builder.move_to(block);
    for (const ValueId id : std::exchange(kernel.blocks[block].body, {})) {
      const Instruction& test = kernel[id];
      if (test.op == Op::Eq && test.operand_width > 1 && kernel.constant(test.operands[1]) == 0 &&
          kernel[test.operands[0]].op == Op::Or) {
        const SiteId site = test.site;
        builder.set_site(site);
        const ValueId all_zero = is_zero(builder, test.operands[0], 0);
        // `value | 0` keeps the id that its users know, until `simplify` folds it.
        Instruction same{{Op::Or, 1, 1}, site, 0, 0, {}, {all_zero, builder.constant(0, 1)}};
        kernel.instructions[id] = std::move(same);
        changed = true;
      }
      kernel.blocks[block].body.push_back(id);
    }
  }
  if (changed) simplify(kernel);
}

}  // namespace syncprove::ir
