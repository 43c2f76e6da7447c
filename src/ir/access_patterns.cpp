#include "ir/access_patterns.h"

#include <set>

#include "ir/async.h"
#include "ir/closure.h"

namespace syncprove::ir {
namespace {

bool is_atomic(const Instruction& access, AtomicOp kind) {
  return access.op == Op::Atomic && static_cast<AtomicOp>(access.detail) == kind;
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

bool AccessPatterns::may_lead_to(ValueId from, ValueId to) const {
  std::vector<bool> is_entered(kernel_.blocks.size());
  // Blocks are in order, so one pass follows every edge but those back to a loop's header.
  for (BlockId block = block_of_[from]; block < is_entered.size(); ++block) {
    bool follows = is_entered[block];
    for (const ValueId id : kernel_.blocks[block].body) {
      if (id == to) return follows;
      const bool is_full_barrier = kernel_[id].op == Op::Barrier && kernel_.constant(kernel_[id].operands[1]) == 0;
      follows = (follows && !is_full_barrier) || id == from;
    }
    for (const BlockId next : kernel_.blocks[block].successors) is_entered[next] = is_entered[next] || follows;
  }
  return false;
}

bool AccessPatterns::may_follow_rendezvous(ValueId id) const {
  for (BlockId block = 0; block <= block_of_[id] && block < kernel_.blocks.size(); ++block) {
    for (const ValueId earlier : kernel_.blocks[block].body) {
      if (earlier == id) return false;
      if (is_rendezvous(kernel_[earlier])) return true;
    }
  }
  return false;
}

std::vector<bool> AccessPatterns::sources_of(std::vector<ValueId> values) const {
  return closure(kernel_, std::move(values), [&](ValueId id, auto& work) {
    if (!is_access(kernel_[id].op)) work.insert(work.end(), kernel_[id].operands.begin(), kernel_[id].operands.end());
  });
}

bool AccessPatterns::is_computed_from(ValueId value, ValueId load) const { return sources_of({value})[load]; }

std::vector<ValueId> AccessPatterns::reads_behind(ValueId store) const {
  std::vector<ValueId> values(kernel_[store].operands.begin() + 1, kernel_[store].operands.end());
  for (const BlockId branch : flow_.all_controllers({block_of_[store]}))
    values.push_back(kernel_.blocks[branch].condition);
  const std::vector<bool> sources = sources_of(std::move(values));
  std::vector<ValueId> reads;
  for (ValueId id = 0; id < sources.size(); ++id) {
    if (sources[id] && is_access(kernel_[id].op)) reads.push_back(id);
  }
  return reads;
}

/// The innermost loop round the access.
std::optional<Loop> AccessPatterns::loop_without_barrier(ValueId access) const {
  BlockId header = block_of_[access];
  if (header == kNone || flow_.loop_depth[header] == 0) return std::nullopt;
  while (!flow_.is_header(header) || !flow_.loop_at(header).contains(block_of_[access])) --header;
  const Loop loop = flow_.loop_at(header);
  for (BlockId id = loop.header; id < loop.end; ++id) {
    if (std::ranges::any_of(kernel_.blocks[id].body, [&](ValueId step) { return kernel_[step].op == Op::Barrier; }))
      return std::nullopt;
  }
  return loop;
}

/// Those of the loop's exit tests, and of its other tests too if those choose a value that an exit depends on.
std::vector<bool> AccessPatterns::sources_of_exits(Loop loop) const {
  std::vector<ValueId> exits, tests;
  for (BlockId id = loop.header; id < loop.end; ++id) {
    const Block& block = kernel_.blocks[id];
    if (block.condition == kNone) continue;
    tests.push_back(block.condition);
    if (!loop.contains(block.successors[0]) || !loop.contains(block.successors[1])) exits.push_back(block.condition);
  }
  std::vector<bool> sources = sources_of(std::move(exits));
  for (BlockId id = loop.header; id < loop.end; ++id) {
    const Block& block = kernel_.blocks[id];
    const bool joins = block.predecessors.size() > (flow_.is_header(id) ? 2U : 1U);
    if (joins && std::ranges::any_of(block.phis, [&](ValueId phi) { return sources[phi]; }))
      return sources_of(std::move(tests));
  }
  return sources;
}

bool AccessPatterns::only_reads(Loop loop) const {
  for (BlockId id = loop.header; id < loop.end; ++id) {
    for (const ValueId step : kernel_.blocks[id].body) {
      if (is_access(kernel_[step].op) && !is_read(step)) return false;
    }
  }
  return true;
}

bool AccessPatterns::is_polled(ValueId read) const {
  const Instruction& access = kernel_[read];
  const std::optional<Loop> loop = loop_without_barrier(read);
  // A compare-and-swap that tries again with what it saw waits for nobody.
  if (!loop || (is_atomic(access, AtomicOp::CompareSwap) && is_computed_from(access.operands[2], read))) return false;
  const std::vector<bool> places = sources_of({access.operands[0]});
  return std::ranges::none_of(kernel_.blocks[loop->header].phis, [&](ValueId phi) { return places[phi]; }) &&
         sources_of_exits(*loop)[read];
}

bool AccessPatterns::awaits(ValueId read, ValueId write) const {
  const std::optional<Loop> loop = std::ranges::binary_search(polls_, read) ? loop_without_barrier(read) : std::nullopt;
  if (!loop) return false;
  if (is_read(read)) return only_reads(*loop);
  const Instruction& take = kernel_[read];
  const bool is_lock =
      is_atomic(take, AtomicOp::CompareSwap) || is_atomic(take, AtomicOp::Exchange) || is_atomic(take, AtomicOp::Or);
  return is_lock && kernel_.constant(take.operands[2]) && flow_.dominates(block_of_[read], block_of_[write]);
}

bool AccessPatterns::may_spin_on(ValueId read) const {
  const std::optional<Loop> loop =
      has_result_[read] && is_access(kernel_[read].op) ? loop_without_barrier(read) : std::nullopt;
  if (!loop) return false;
  const std::vector<bool> sources = sources_of_exits(*loop);
  if (!sources[read] || kernel_[read].memory.strength != Strength::Weak) return sources[read];
  // A plain load is a wait only where nothing in the loop itself could ever change the outcome.
  const std::vector<bool> places = sources_of({kernel_[read].operands[0]});
  return only_reads(*loop) && std::ranges::none_of(kernel_.blocks[loop->header].phis,
                                                   [&](ValueId phi) { return sources[phi] || places[phi]; });
}

/// An atomic that changes nothing is a common way to read.
bool AccessPatterns::is_read(ValueId access) const {
  const Instruction& step = kernel_[access];
  if (step.op != Op::Atomic) return step.op == Op::Load;
  const auto operand = kernel_.constant(step.operands[2]);
  if (is_atomic(step, AtomicOp::CompareSwap))
    return step.operands[2] == step.operands[3] || (operand && operand == kernel_.constant(step.operands[3]));
  const bool adds = is_atomic(step, AtomicOp::Add) || is_atomic(step, AtomicOp::Other);
  return is_atomic(step, AtomicOp::And)
             ? operand == -1
             : operand == 0 && (adds || is_atomic(step, AtomicOp::Or) || is_atomic(step, AtomicOp::Xor));
}

/// Whether two atomics are of one kind, as the copies of an unrolled loop are.
bool AccessPatterns::are_alike(ValueId first, ValueId second) const {
  const Instruction &a = kernel_[first], &b = kernel_[second];
  const auto x = kernel_.constant(a.operands[2]), y = kernel_.constant(b.operands[2]);
  const bool differ = x && y && x != y;
  // An increment, and a decrement among the others, starts again at its limit.
  const auto adds = [](const Instruction& step, std::optional<int64_t> limit) {
    return is_atomic(step, AtomicOp::Add) || is_atomic(step, AtomicOp::Other) ||
           (is_atomic(step, AtomicOp::Increment) && limit && (*limit < 0 || *limit >= INT32_MAX));
  };
  if (adds(a, x) && adds(b, y)) return true;
  if (a.detail != b.detail) return false;
  // Exchanges that keep what they replace build a list, in any order.
  if (is_atomic(a, AtomicOp::Exchange)) return !differ && has_result_[first];
  return !differ || !(is_atomic(a, AtomicOp::CompareSwap) || is_atomic(a, AtomicOp::Increment));
}

bool AccessPatterns::commute(ValueId first, ValueId second) const {
  const Instruction &a = kernel_[first], &b = kernel_[second];
  if ((first == second && a.op == Op::Atomic) || (is_read(first) && is_read(second))) return true;
  for (const auto& [read, swap] : {std::pair(first, second), std::pair(second, first)}) {
    if (is_read(read))
      return is_atomic(kernel_[swap], AtomicOp::CompareSwap) && is_computed_from(kernel_[swap].operands[2], read);
  }
  const auto constant_set = [&](ValueId id) {
    const bool sets = kernel_[id].op == Op::Store || (is_atomic(kernel_[id], AtomicOp::Exchange) && !has_result_[id]);
    return sets && kernel_[id].operands.size() == 3 ? kernel_.constant(kernel_[id].operands[2]) : std::nullopt;
  };
  if (constant_set(first) && constant_set(first) == constant_set(second)) return a.memory.bytes == b.memory.bytes;
  // One that looks at the total, beside one that only contributes to it, is a read that may come too early.
  return a.op == Op::Atomic && b.op == Op::Atomic && are_alike(first, second) &&
         (has_result_[first] == has_result_[second] || is_atomic(a, AtomicOp::CompareSwap));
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
