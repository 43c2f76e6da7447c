#include "ir/choices.h"

#include "ir/async.h"
#include "ir/builder.h"
#include "ir/control_flow.h"
#include "ir/effects.h"
#include "ir/passes.h"

namespace syncprove::ir {
namespace {

constexpr size_t kMaxSpeculated = 96;

/// Whether the blocks after `fork` and before `join` are entered only from it, lead only there, and only compute.
bool only_computes(const Kernel& kernel, BlockId fork, BlockId join) {
  size_t count = 0;
  for (BlockId id = fork; id < join; ++id) {
    const Block& block = kernel.blocks[id];
    if (block.successors.empty() ||
        std::ranges::any_of(block.successors, [&](BlockId next) { return next <= id || next > join; }))
      return false;
    if (id == fork) continue;
    count += block.body.size();
    if (!block.phis.empty() || std::ranges::any_of(block.predecessors, [&](BlockId from) { return from < fork; }) ||
        !std::ranges::all_of(block.body, [&](ValueId step) { return can_speculate(kernel, step); }))
      return false;
  }
  return count <= kMaxSpeculated;
}

void flatten(Builder& builder, BlockId fork, BlockId join) {
  Kernel& kernel = builder.kernel();
  builder.move_to(fork);
  builder.set_site(kernel.blocks[fork].exit_site);
  std::vector<ValueId> runs(join - fork, builder.constant(1, 1));
  const auto takes = [&](BlockId from, BlockId to) {
    const Block& block = kernel.blocks[from];
    if (block.exit != Block::Exit::Branch) return runs[from - fork];
    return builder.binary(Op::And, runs[from - fork],
                          block.successors[0] == to ? block.condition : builder.invert(block.condition));
  };
  for (BlockId id = fork + 1; id < join; ++id) {
    runs[id - fork] = builder.constant(0, 1);
    for (const BlockId from : kernel.blocks[id].predecessors)
      runs[id - fork] = builder.binary(Op::Or, runs[id - fork], takes(from, id));
    std::ranges::copy(std::exchange(kernel.blocks[id].body, {}), std::back_inserter(kernel.blocks[fork].body));
  }
  const std::vector<BlockId>& from = kernel.blocks[join].predecessors;
  for (const ValueId phi : std::exchange(kernel.blocks[join].phis, {})) {
    const std::vector<ValueId> arriving = kernel[phi].operands;
    ValueId value = arriving.back();
    for (size_t i = from.size() - 1; i-- > 0;) value = builder.select(takes(from[i], join), arriving[i], value);
    const uint8_t width = kernel[phi].width;
    // `value | 0` keeps the id that its users know.
    Instruction same{{Op::Or, width, width}, kernel[phi].site, 0, 0, {}, {value, builder.constant(0, width)}};
    kernel.instructions[phi] = std::move(same);
    kernel.blocks[fork].body.push_back(phi);
  }
  for (BlockId id = fork; id < join; ++id) {
    if (kernel.blocks[id].exit == Block::Exit::Branch) kernel.blocks[id].condition = builder.constant(1, 1);
  }
}

}  // namespace

bool can_speculate(const Kernel& kernel, ValueId id) {
  const Instruction& step = kernel[id];
  if (step.op >= Op::SDiv && step.op <= Op::URem) return kernel.constant(step.operands[1]).value_or(0) > 0;
  return (is_arithmetic(step.op) && step.op != Op::Float) || step.op == Op::Parameter || step.op == Op::Builtin;
}

void select_lengths(Kernel& kernel) {
  if (!has_roles(kernel)) return;
  const ControlFlow flow(kernel);
  if (flow.irreducible_at != kNone) return;
  const std::vector<bool> steers = backward_slice(kernel, steering_conditions(kernel, flow));
  const auto is_length = [&](ValueId phi) { return steers[phi] && kernel[phi].width >= 32; };
  Builder builder(kernel);
  bool changed = false;
  for (BlockId join = 1; join < kernel.blocks.size(); ++join) {
    if (flow.loop_depth[join] == 0 || flow.is_header(join) ||
        std::ranges::none_of(kernel.blocks[join].phis, is_length) || !only_computes(kernel, flow.dominator[join], join))
      continue;
    flatten(builder, flow.dominator[join], join);
    changed = true;
  }
  if (changed) simplify(kernel);
}

}  // namespace syncprove::ir
