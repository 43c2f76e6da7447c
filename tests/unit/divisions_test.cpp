// ir::recover_divisions must find the sequences that compilers emit, and change the result of no sequence, however much
// it looks like one of them.
#include "ir/builder.h"
#include "ir/passes.h"
#include "samples.h"

namespace syncprove::test {
namespace {

using ir::Op;
using ir::ValueId;

enum class Form : uint8_t { High, WideProduct, ExtraBit, Signed, SignedWithAdd, SignedLowBits };

struct Sequence {
  Form form;
  unsigned width;
  uint64_t multiplier;
  unsigned shift;
};

ValueId emit(ir::Builder& builder, ValueId x, const Sequence& sequence) {
  const auto with = [&](Op op, ValueId left, uint64_t right) {
    return builder.with_constant(op, left, static_cast<int64_t>(right));
  };
  const auto [form, width, multiplier, shift] = sequence;
  if (form == Form::WideProduct)
    return builder.resize(with(Op::LShr, with(Op::Mul, builder.resize(x, 2 * width), multiplier), width + shift),
                          width);
  if (form == Form::High || form == Form::ExtraBit) {
    const ValueId high = with(Op::MulHighUnsigned, x, multiplier);
    if (form == Form::High) return with(Op::LShr, high, shift);
    return with(Op::LShr, builder.binary(Op::Add, with(Op::LShr, builder.binary(Op::Sub, x, high), 1), high), shift);
  }
  ValueId high = with(Op::MulHighSigned, x, multiplier);
  if (form == Form::SignedWithAdd) high = builder.binary(Op::Add, high, x);
  const Op scale = form == Form::SignedLowBits ? Op::LShr : Op::AShr;
  return builder.binary(Op::Add, with(scale, high, shift), with(Op::LShr, high, width - 1));
}

/// A kernel that stores the sequence's result for its parameter.
ir::Kernel kernel_for(const Sequence& sequence) {
  ir::Kernel kernel;
  ir::Builder builder(kernel);
  builder.move_to(builder.add_block());
  const ValueId result = emit(builder, builder.append(Op::Parameter, sequence.width), sequence);
  builder.access(Op::Store, {.space = ir::Space::Global, .bytes = sequence.width / 8},
                 {builder.constant(0, 64), builder.constant(1, 1), result});
  return kernel;
}

int64_t evaluate(const ir::Kernel& kernel, ValueId id, int64_t x) {
  const ir::Instruction& instruction = kernel[id];
  if (instruction.op == Op::Store) return evaluate(kernel, instruction.operands.back(), x);
  if (instruction.operands.empty()) return instruction.op == Op::Parameter ? x : instruction.immediate;
  const std::array operands{evaluate(kernel, instruction.operands[0], x),
                            evaluate(kernel, instruction.operands.back(), x)};
  return ir::evaluate(instruction, operands).value_or(INT64_MIN);
}

int64_t stored(const ir::Kernel& kernel, int64_t x) { return evaluate(kernel, kernel.blocks[0].body.back(), x); }

/// The divisor of the last division in the kernel, or 0.
int64_t divisor_in(const ir::Kernel& kernel) {
  int64_t divisor = 0;
  for (const ValueId id : kernel.blocks[0].body) {
    if (kernel[id].op == Op::UDiv || kernel[id].op == Op::SDiv) divisor = kernel[kernel[id].operands[1]].immediate;
  }
  return divisor;
}

TEST(RecoverDivisions, ChangesNoResultForAnyEightBitMultiplier) {
  const std::vector<int64_t> numbers = all_values(8);
  for (const Form form :
       {Form::High, Form::WideProduct, Form::ExtraBit, Form::Signed, Form::SignedWithAdd, Form::SignedLowBits}) {
    int recovered = 0;
    for (uint64_t multiplier = 0; multiplier < 256; ++multiplier) {
      for (unsigned shift = 0; shift < 8; ++shift) {
        const ir::Kernel before = kernel_for({form, 8, multiplier, shift});
        ir::Kernel after = before;
        ir::recover_divisions(after);
        if (divisor_in(after) == 0) continue;
        ++recovered;
        const auto wrong = std::find_if(numbers.begin(), numbers.end(),
                                        [&](int64_t x) { return stored(before, x) != stored(after, x); });
        ASSERT_TRUE(wrong == numbers.end()) << "form " << static_cast<int>(form) << ", multiplier " << multiplier
                                            << ", shift " << shift << ", x = " << *wrong;
      }
    }
    EXPECT_GT(recovered, 30) << "form " << static_cast<int>(form);
  }
}

const std::pair<Sequence, int64_t> kCompiled[] = {
    {{Form::WideProduct, 32, 0xaaaaaaab, 1}, 3},    {{Form::High, 32, 0xcccccccd, 2}, 5},
    {{Form::ExtraBit, 32, 0x24924925, 2}, 7},       {{Form::Signed, 32, 0x55555556, 0}, 3},
    {{Form::Signed, 32, 0x66666667, 1}, 5},         {{Form::SignedWithAdd, 32, 0x92492493, 2}, 7},
    {{Form::WideProduct, 16, 0xaaab, 2}, 6},        {{Form::High, 64, 0xaaaaaaaaaaaaaaab, 1}, 3},
    {{Form::Signed, 64, 0x5555555555555556, 0}, 3}, {{Form::SignedLowBits, 32, 0x66666667, 1}, 5},
};

TEST(RecoverDivisions, FindsWhatCompilersEmit) {
  for (const auto& [sequence, divisor] : kCompiled) {
    const ir::Kernel before = kernel_for(sequence);
    ir::Kernel after = before;
    ir::recover_divisions(after);
    EXPECT_EQ(divisor_in(after), divisor) << sequence.multiplier;
    for (const int64_t x : edge_values(sequence.width)) ASSERT_EQ(stored(after, x), stored(before, x)) << x;
  }
}

TEST(RecoverDivisions, LeavesAMultiplierThatIsNearlyRight) {
  for (auto [sequence, divisor] : kCompiled) {
    sequence.multiplier -= 1;
    ir::Kernel kernel = kernel_for(sequence);
    ir::recover_divisions(kernel);
    EXPECT_NE(divisor_in(kernel), divisor) << sequence.multiplier;
  }
}

}  // namespace
}  // namespace syncprove::test
