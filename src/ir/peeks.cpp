// Pipelines hide the latency of a wait by testing its mbarrier early, and waiting only if that test failed:
//
//   ready = try_wait(full[next]);  ...  if (!ready) wait(full[next]);
//
// Each thread may get another answer, so neither can be followed as a branch. But if the test is of the very phase that
// is awaited, the thread has seen that phase end either way. The schedule checks that (roles/mbarriers.cpp).
#include "ir/closure.h"
#include "ir/control_flow.h"
#include "ir/edges.h"
#include "ir/passes.h"

namespace syncprove::ir {
namespace {

struct SkippedWait {
  BlockId branch;
  size_t side;  ///< The one that waits
  ValueId wait;
};

/// The wait, if it is all that one side of the branch does before it joins the other.
std::optional<SkippedWait> find_skipped_wait(const Kernel& kernel, BlockId branch, size_t side) {
  const Edge skip = follow_jumps(kernel, branch, 1 - side);
  ValueId wait = kNone;
  Edge edge{branch, kernel.blocks[branch].successors[side]};
  for (size_t steps = 0; edge.to != skip.to; ++steps) {
    const Block& block = kernel.blocks[edge.to];
    const auto taken = block.exit == Block::Exit::Branch ? kernel.constant(block.condition) : 1;
    const auto is_outside = [&](BlockId from) { return from != edge.from && from < edge.to; };
    if (block.successors.empty() || !taken || steps == kernel.blocks.size() ||
        std::ranges::any_of(block.predecessors, is_outside))
      return std::nullopt;
    for (const ValueId id : block.body) {
      const Op op = kernel[id].op;
      if (!has_effect(op) && !is_exchange(op) && op != Op::Meet) continue;
      if (op != Op::AwaitPhase || kernel[id].operands.size() > 2 || std::exchange(wait, id) != kNone)
        return std::nullopt;
    }
    edge = {edge.to, block.successors[*taken != 0 ? 0 : 1]};
  }
  return wait != kNone && lead_alike(kernel, edge, skip) ? std::optional(SkippedWait{branch, side, wait})
                                                         : std::nullopt;
}

/// Nothing unless the results of the tests go into nothing but such branches.
std::optional<std::vector<SkippedWait>> find_skipped_waits(const Kernel& kernel, const std::vector<ValueId>& tests) {
  const std::vector<bool> derived = derived_values(
      kernel, users_of(kernel), [&](ValueId id) { return std::ranges::count(tests, id) > 0; },
      [](ValueId) { return true; });
  for (ValueId id = 0; id < derived.size(); ++id) {
    const Instruction& step = kernel[id];
    const auto uses = std::ranges::count_if(step.operands, [&](ValueId operand) { return derived[operand]; });
    // Two runs of one test get the same symbol, so no value may combine them.
    const bool chooses = step.op == Op::Phi || (step.op == Op::Select && !derived[step.operands[0]]);
    if (uses > 0 && !chooses && (uses > 1 || !is_arithmetic(step.op))) return std::nullopt;
  }
  std::vector<SkippedWait> waits;
  for (BlockId id = 0; id < kernel.blocks.size(); ++id) {
    if (kernel.blocks[id].condition == kNone || !derived[kernel.blocks[id].condition]) continue;
    auto wait = find_skipped_wait(kernel, id, 0);
    if (!wait) wait = find_skipped_wait(kernel, id, 1);
    if (!wait) return std::nullopt;
    waits.push_back(*wait);
  }
  return waits;
}

ValueId add(Kernel& kernel, Instruction instruction) {
  kernel.instructions.push_back(std::move(instruction));
  return kernel.instructions.size() - 1;
}

}  // namespace

std::vector<ValueId> recognise_peeks(Kernel& kernel, const std::vector<ValueId>& tests) {
  const auto by_token = [&](ValueId test) { return kernel[test].detail != 0; };
  const auto waits = std::ranges::none_of(tests, by_token) ? find_skipped_waits(kernel, tests) : std::nullopt;
  if (!waits || waits->empty()) return tests;
  for (const ValueId test : tests) kernel.instructions[test].op = Op::PeekPhase;
  for (const auto& [branch, side, wait] : *waits) {
    Block& block = kernel.blocks[branch];
    const ValueId taken = add(kernel, {{Op::Constant, 1}, block.exit_site, 0, side == 0 ? 1 : 0});
    const ValueId skips = add(kernel, {{Op::Xor, 1, 1}, block.exit_site, 0, 0, {}, {block.condition, taken}});
    block.body.push_back(skips);
    block.condition = taken;
    kernel.instructions[wait].operands.push_back(skips);
  }
  return {};
}

}  // namespace syncprove::ir
