#include "values/sums.h"

#include <bit>

#include "ir/closure.h"
#include "ir/passes.h"

namespace syncprove::values {
namespace {

using ir::BlockId;
using ir::Instruction;
using ir::Kernel;
using ir::kNone;
using ir::Op;
using ir::ValueId;

/// Whether the number passes through whole, and not just its sign or the outcome of a test.
bool passes_number(const Kernel& kernel, const Instruction& step) {
  const bool takes_sign =
      (step.op == Op::AShr || step.op == Op::LShr) && kernel.constant(step.operands[1]) >= step.width - 1;
  return step.width > 1 && !takes_sign && (ir::is_arithmetic(step.op) || step.op == Op::Phi || step.op == Op::Shuffle);
}

std::vector<bool> find_carried(const Kernel& kernel, const ir::ControlFlow& flow,
                               const std::vector<BlockId>& block_of) {
  return ir::derived_values(
      kernel, ir::users_of(kernel),
      [&](ValueId id) { return kernel[id].op == Op::Phi && flow.is_header(block_of[id]); },
      [&](ValueId id) { return !ir::has_effect(kernel[id].op); });
}

bool is_unsigned_division(Op op) { return op == Op::UDiv || op == Op::URem || op == Op::LShr; }

/// The chosen divisions by constants, and the numbers that flow into them.
template <class Chosen>
std::vector<bool> find_dividends(const Kernel& kernel, Chosen is_chosen) {
  std::vector<ValueId> divisions;
  for (ValueId id = 0; id < kernel.instructions.size(); ++id) {
    const Instruction& step = kernel[id];
    const bool divides = step.op == Op::SDiv || step.op == Op::SRem || is_unsigned_division(step.op);
    if (divides && kernel.constant(step.operands[1]) && passes_number(kernel, step) && is_chosen(id))
      divisions.push_back(id);
  }
  return closure(kernel, std::move(divisions), [&](ValueId id, auto& work) {
    std::ranges::copy_if(kernel[id].operands, std::back_inserter(work),
                         [&](ValueId part) { return passes_number(kernel, kernel[part]); });
  });
}

/// `for (i = constant; i < anything; ++i)`: the test that lets the loop go round keeps `i` from being the largest.
bool is_tested_counter(const Kernel& kernel, const ir::ControlFlow& flow, BlockId header, ValueId phi) {
  const std::vector<BlockId>& from = kernel.blocks[header].predecessors;
  if (from.size() != 2 || kernel[phi].width != 32) return false;
  const size_t back = from[0] >= header ? 0 : 1;
  const ValueId next = kernel[phi].operands[back];
  if (kernel.constant(kernel[phi].operands[1 - back]).value_or(INT32_MAX) == INT32_MAX || kernel[next].op != Op::Add ||
      kernel[next].operands[0] != phi || kernel.constant(kernel[next].operands[1]) != 1)
    return false;
  for (BlockId id = from[back]; id != kNone && id >= header; id = id == header ? kNone : flow.dominator[id]) {
    const ir::Block& block = kernel.blocks[id];
    if (block.condition == kNone) continue;
    const Instruction& outer = kernel[block.condition];
    const bool is_inverted = outer.op == Op::Xor && kernel.constant(outer.operands[1]) == 1;
    const Instruction& test = is_inverted ? kernel[outer.operands[0]] : outer;
    if (test.op == Op::SLt && test.operands[0] == next &&
        !flow.loop_at(header).contains(block.successors[is_inverted ? 0 : 1]))
      return true;
  }
  return false;
}

}  // namespace

Sums::Sums(const Kernel& kernel, const ir::ControlFlow& flow, const std::vector<BlockId>& block_of)
    : is_carried(find_carried(kernel, flow, block_of)),
      is_used_whole(kernel.instructions.size()),
      tested_counter(kernel.instructions.size(), kNone) {
  for (const Instruction& step : kernel.instructions) {
    if (step.op == Op::AShr || step.op == Op::LShr) continue;
    for (const ValueId operand : step.operands) is_used_whole[operand] = true;
  }
  const std::vector<bool> any = find_dividends(kernel, [](ValueId) { return true; });
  const std::vector<bool> exact =
      find_dividends(kernel, [&](ValueId id) { return is_unsigned_division(kernel[id].op) || is_carried[id]; });
  for (ValueId id = 0; id < any.size(); ++id)
    exactness.push_back(exact[id] ? Exactness::Always : any[id] ? Exactness::IfHashed : Exactness::Never);
  reaches_odd_divisor = find_dividends(kernel, [&](ValueId id) {
    return kernel[id].op != Op::LShr &&
           !std::has_single_bit(static_cast<uint64_t>(kernel[kernel[id].operands[1]].immediate));
  });
  for (BlockId id = 0; id < kernel.blocks.size() && flow.irreducible_at == kNone; ++id) {
    for (const ValueId phi : kernel.blocks[id].phis) {
      if (flow.is_header(id) && is_tested_counter(kernel, flow, id, phi)) tested_counter[phi] = phi;
    }
    for (const ValueId step : kernel.blocks[id].body) {
      for (const ValueId operand : kernel[step].operands) {
        const ValueId counter = tested_counter[operand];
        if (ir::is_arithmetic(kernel[step].op) && counter != kNone && flow.loop_at(block_of[counter]).contains(id))
          tested_counter[step] = counter;
      }
    }
  }
}

}  // namespace syncprove::values
