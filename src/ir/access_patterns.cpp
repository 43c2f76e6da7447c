#include "ir/access_patterns.h"

#include <set>

#include "ir/closure.h"

namespace syncprove::ir {
namespace {

bool is_atomic(const Instruction& access, AtomicOp kind) {
  return access.op == Op::Atomic && static_cast<AtomicOp>(access.detail) == kind;
}

/// Increments, decrements and floating-point sums count as additions.
AtomicOp family_of(const Instruction& atomic) {
  const auto kind = static_cast<AtomicOp>(atomic.detail);
  return kind == AtomicOp::Increment || kind == AtomicOp::Other ? AtomicOp::Add : kind;
}

bool is_float(const Instruction& step, FloatOp kind) {
  return step.op == Op::Float && static_cast<FloatOp>(step.detail) == kind;
}

}  // namespace

AccessPatterns::AccessPatterns(const Kernel& kernel, const ControlFlow& flow)
    : kernel_(kernel), flow_(flow), block_of_(blocks_of_values(kernel)), has_result_(kernel.instructions.size()) {
  for (const Instruction& step : kernel.instructions) {
    if (step.op == Op::Element) has_result_[step.operands[0]] = true;
  }
  for (ValueId id = 0; id < has_result_.size(); ++id) {
    if (has_result_[id] && kernel[id].memory.strength != Strength::Weak && is_polled(id)) polls_.push_back(id);
  }
}

std::vector<bool> AccessPatterns::sources_of(std::vector<ValueId> values) const {
  return closure(kernel_, std::move(values), [&](ValueId id, auto& work) {
    if (!is_access(kernel_[id].op)) work.insert(work.end(), kernel_[id].operands.begin(), kernel_[id].operands.end());
  });
}

bool AccessPatterns::is_computed_from(ValueId value, ValueId load) const { return sources_of({value})[load]; }

bool AccessPatterns::is_polled(ValueId read) const {
  const Instruction& access = kernel_[read];
  BlockId header = block_of_[read];
  if (header == kNone || flow_.loop_depth[header] == 0) return false;
  while (!flow_.is_header(header) || !flow_.loop_at(header).contains(block_of_[read])) --header;
  const Loop loop = flow_.loop_at(header);
  // A compare-and-swap that tries again with what it saw waits for nobody.
  if (is_atomic(access, AtomicOp::CompareSwap) && is_computed_from(access.operands[2], read)) return false;
  const std::vector<bool> places = sources_of({access.operands[0]});
  if (std::ranges::any_of(kernel_.blocks[header].phis, [&](ValueId phi) { return places[phi]; })) return false;
  std::vector<ValueId> tests;
  for (BlockId id = loop.header; id < loop.end; ++id) {
    const Block& block = kernel_.blocks[id];
    if (std::ranges::any_of(block.body, [&](ValueId step) { return kernel_[step].op == Op::Barrier; })) return false;
    if (block.condition != kNone) tests.push_back(block.condition);
  }
  return sources_of(std::move(tests))[read];
}

/// An atomic that changes nothing is a common way to read.
bool AccessPatterns::is_read(ValueId access) const {
  const Instruction& step = kernel_[access];
  if (step.op != Op::Atomic) return step.op == Op::Load;
  const auto operand = kernel_.constant(step.operands[2]);
  const bool adds = is_atomic(step, AtomicOp::Add) || is_atomic(step, AtomicOp::Other);
  return is_atomic(step, AtomicOp::And)
             ? operand == -1
             : operand == 0 && (adds || is_atomic(step, AtomicOp::Or) || is_atomic(step, AtomicOp::Xor));
}

bool AccessPatterns::commute(ValueId first, ValueId second) const {
  const Instruction &a = kernel_[first], &b = kernel_[second];
  if (first == second || (is_read(first) && is_read(second))) return true;
  for (const auto& [read, swap] : {std::pair(first, second), std::pair(second, first)}) {
    if (is_read(read))
      return is_atomic(kernel_[swap], AtomicOp::CompareSwap) && is_computed_from(kernel_[swap].operands[2], read);
  }
  if (a.op != Op::Atomic || b.op != Op::Atomic || family_of(a) != family_of(b)) return false;
  // Exchanges that keep what they replace build a list, in any order.
  return family_of(a) != AtomicOp::Exchange || (has_result_[first] && has_result_[second]);
}

bool AccessPatterns::is_chosen_by_data(ValueId access) const {
  if (!is_access(kernel_[access].op)) return false;
  std::vector<ValueId> conditions{kernel_[access].operands[1]};
  for (const BlockId branch : flow_.all_controllers({block_of_[access]}))
    conditions.push_back(kernel_.blocks[branch].condition);
  const auto is_data = [&](ValueId value) {
    const std::vector<bool> sources = sources_of({value});
    for (ValueId id = 0; id < sources.size(); ++id) {
      if (sources[id] && kernel_[id].op == Op::Load) return true;
    }
    return false;
  };
  bool looks_up = false;
  std::set<ValueId> bounds;
  closure(kernel_, std::move(conditions), [&](ValueId id, auto& work) {
    const Instruction& test = kernel_[id];
    if (test.width != 1) return;
    work.insert(work.end(), test.operands.begin(), test.operands.end());
    const bool equates = test.op == Op::Eq || is_float(test, FloatOp::Equal);
    if (!equates && test.op != Op::SLt && test.op != Op::ULt && !is_float(test, FloatOp::Less)) return;
    if (kernel_.constant(test.operands[0]) || kernel_.constant(test.operands[1])) return;
    for (const ValueId side : test.operands) {
      if (!is_data(side)) continue;
      looks_up |= equates;
      bounds.insert(side);
    }
  });
  return looks_up || bounds.size() > 1;
}

}  // namespace syncprove::ir
