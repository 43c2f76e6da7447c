#include "global/uniformity.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "ir/closure.h"
#include "ir/effects.h"
#include "ir/passes.h"

namespace syncprove::global {
namespace {

using ir::Op;
using ir::ValueId;

bool is_source_of_variety(const ir::Kernel& kernel, const ir::Instruction& step) {
  const ir::Memory& memory = step.memory;
  switch (step.op) {
    case Op::Constant:
    case Op::Parameter:
    case Op::Pure:
    case Op::Element:
    case Op::Phi: return false;
    case Op::AddressOf:
      return kernel.variables[step.index].space == ir::Space::Shared ||
             kernel.variables[step.index].space == ir::Space::Local;
    case Op::Builtin:
      return !is_builtin(step, ir::Builtin::BlockSize) && !is_builtin(step, ir::Builtin::GridSize) &&
             !is_builtin(step, ir::Builtin::ClusterSize) && !is_builtin(step, ir::Builtin::GridWorkspace);
    case Op::Load:
      return memory.strength != ir::Strength::Weak || memory.may_change || memory.space == ir::Space::Shared ||
             memory.space == ir::Space::Local;
    default: return !ir::is_arithmetic(step.op);
  }
}

std::array<bool, 3> axes_read(const ir::Kernel& kernel) {
  const auto is_workspace = [](const ir::Instruction& step) { return is_builtin(step, ir::Builtin::GridWorkspace); };
  std::vector<bool> is_used(kernel.instructions.size(), true);
  // A grid barrier reads the whole index, whatever the kernel is meant for.
  if (std::ranges::any_of(kernel.instructions, is_workspace)) {
    const std::vector<bool> in_workspace = find_workspace(kernel);
    const auto is_own = [&](ValueId id) {
      return ir::is_access(kernel[id].op) && in_workspace[kernel[id].operands[0]];
    };
    std::vector<ValueId> roots;
    for (const ir::Block& block : kernel.blocks) {
      if (block.condition != ir::kNone) roots.push_back(block.condition);
      std::ranges::copy_if(block.body, std::back_inserter(roots),
                           [&](ValueId id) { return ir::has_effect(kernel[id].op); });
    }
    is_used = ir::closure(kernel, std::move(roots), [&](ValueId id, auto& work) {
      if (!is_own(id)) work.insert(work.end(), kernel[id].operands.begin(), kernel[id].operands.end());
    });
  }
  std::array<bool, 3> axes{};
  for (ValueId id = 0; id < is_used.size(); ++id) {
    const ir::Instruction& step = kernel[id];
    if (is_used[id] && (is_builtin(step, ir::Builtin::BlockIndex) || is_builtin(step, ir::Builtin::BlockInCluster)))
      axes[step.index] = true;
  }
  for (size_t axis = 0; axis < 3 && kernel.required_cluster; ++axis)
    axes[axis] |= kernel.required_cluster->extent[axis] > 1;
  // Blocks that take their work from a counter need no index.
  const auto takes_ticket = [&](const ir::Instruction& step) {
    return step.op == Op::Element && kernel[step.operands[0]].op == Op::Atomic &&
           kernel[step.operands[0]].memory.space != ir::Space::Shared;
  };
  axes[0] |= !axes[1] && !axes[2] && std::ranges::any_of(kernel.instructions, takes_ticket);
  return axes;
}

}  // namespace

bool is_builtin(const ir::Instruction& step, ir::Builtin which) {
  return step.op == Op::Builtin && static_cast<ir::Builtin>(step.detail) == which;
}

bool is_strong_and_global(const ir::Instruction& step) {
  return ir::is_access(step.op) && step.memory.strength != ir::Strength::Weak && step.memory.space != ir::Space::Shared;
}

bool comes_from_variable(const ir::Kernel& kernel, ValueId pointer, bool ir::Variable::*trait) {
  if (std::ranges::none_of(kernel.variables, trait)) return false;
  bool is_found = false;
  ir::closure(kernel, {pointer}, [&](ValueId id, auto& work) {
    const ir::Instruction& step = kernel[id];
    is_found |= step.op == Op::AddressOf && kernel.variables[step.index].*trait;
    if (step.width == 64 || step.op == Op::Load) work.insert(work.end(), step.operands.begin(), step.operands.end());
  });
  return is_found;
}

std::vector<ir::BlockId> loops_around(const ir::ControlFlow& flow, ir::BlockId block) {
  std::vector<ir::BlockId> headers;
  for (ir::BlockId above = block; block != ir::kNone && headers.size() < flow.loop_depth[block] && above != 0;
       above = flow.dominator[above]) {
    if (flow.is_header(above) && flow.loop_at(above).contains(block)) headers.insert(headers.begin(), above);
  }
  return headers;
}

std::vector<bool> find_workspace(const ir::Kernel& kernel) {
  return ir::derived_values(
      kernel, ir::users_of(kernel), [&](ValueId id) { return is_builtin(kernel[id], ir::Builtin::GridWorkspace); },
      [&](ValueId id) { return kernel[id].width > 1 && !ir::has_effect(kernel[id].op); });
}

Uniformity::Uniformity(const ir::Kernel& kernel, const ir::ControlFlow& flow)
    : number(kernel.instructions.size()),
      is_axis_read(axes_read(kernel)),
      parameters(ir::parameter_uses(kernel)),
      block_of(ir::blocks_of_values(kernel)) {
  // A phi is also a function of the branches that lead to it, and of the one that ends its loop.
  std::vector<std::vector<ValueId>> users = ir::users_of(kernel);
  std::vector<bool> is_carried(users.size());
  for (ir::BlockId id = 0; id < kernel.blocks.size(); ++id) {
    const ir::Block& block = kernel.blocks[id];
    if (std::ranges::any_of(block.body, [&](ValueId step) { return is_strong_and_global(kernel[step]); }))
      std::ranges::copy(loops_around(flow, id), std::inserter(signalling_loops, signalling_loops.end()));
    if (block.phis.empty()) continue;
    const ir::BlockId end = flow.is_header(id) ? flow.loop_end[id] : id;
    for (ir::BlockId branch = flow.dominator[id]; branch < end; ++branch) {
      const ir::Block& fork = kernel.blocks[branch];
      const bool rejoins_before =
          flow.post_dominator[branch] > branch && flow.post_dominator[branch] < (branch < id ? id : end);
      if (fork.condition != ir::kNone && !rejoins_before)
        users[fork.condition].insert(users[fork.condition].end(), block.phis.begin(), block.phis.end());
    }
    for (const ValueId phi : block.phis) is_carried[phi] = flow.is_header(id);
  }
  const auto always = [](ValueId) { return true; };
  varies = ir::derived_values(
      kernel, users, [&](ValueId id) { return is_source_of_variety(kernel, kernel[id]); }, always);
  changes = ir::derived_values(
      kernel, users, [&](ValueId id) { return static_cast<bool>(is_carried[id]); }, always);

  std::iota(number.begin(), number.end(), 0);
  std::map<std::vector<int64_t>, ValueId> known;
  const auto assign = [&](ValueId id) {
    const ir::Instruction& step = kernel[id];
    if (!is_constant(id) || step.op == Op::Pure) return;
    std::vector<int64_t> key{
        static_cast<int64_t>(step.op),          step.width, step.detail, step.index, step.immediate,
        static_cast<int64_t>(step.memory.space)};
    for (const ValueId operand : step.operands) key.push_back(number[operand]);
    number[id] = known.try_emplace(std::move(key), id).first->second;
  };
  for (ValueId id = 0; id < number.size(); ++id) {
    if (kernel[id].op == Op::Constant) assign(id);
  }
  for (const ir::Block& block : kernel.blocks) std::ranges::for_each(block.body, assign);
}

}  // namespace syncprove::global
