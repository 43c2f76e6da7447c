#include "values/slice.h"

#include <algorithm>

#include "ir/async.h"
#include "ir/closure.h"

namespace syncprove::values {
namespace {

using ir::BlockId;
using ir::Instruction;
using ir::Kernel;
using ir::kNone;
using ir::Op;
using ir::ValueId;

bool is_window(const Instruction& instruction) {
  return instruction.op == Op::Builtin && static_cast<ir::Builtin>(instruction.detail) == ir::Builtin::SharedWindow;
}

bool is_exchange(const Instruction& instruction) { return ir::is_exchange(instruction.op); }

bool always_runs(const Instruction& instruction) {
  return ir::has_effect(instruction.op) || instruction.op == Op::Meet;
}

/// The operands that the analysis reads. What a barrier reduces is not among them, nor what is stored outside a cell.
std::span<const ValueId> needed_operands(const Instruction& instruction) {
  const std::span<const ValueId> all = instruction.operands;
  if (instruction.op == Op::MatrixProduct) return {};
  if (instruction.op == Op::TensorAccess) return all.first(2);
  if (instruction.memory.is_followed) return all;
  return instruction.op == Op::Store || instruction.op == Op::Atomic || instruction.op == Op::Barrier ? all.first(2)
                                                                                                      : all;
}

std::span<const ValueId> stored_to_shared(const Instruction& instruction) {
  const bool stores =
      (instruction.op == Op::Store || instruction.op == Op::Atomic) && instruction.memory.space == ir::Space::Shared;
  return stores ? std::span(instruction.operands).subspan(2) : std::span<const ValueId>();
}

void add_needed_operands(const Instruction& instruction, std::vector<ValueId>& work) {
  const auto operands = needed_operands(instruction);
  work.insert(work.end(), operands.begin(), operands.end());
}

std::vector<ValueId> branch_conditions(const Kernel& kernel) {
  std::vector<ValueId> conditions;
  for (const ir::Block& block : kernel.blocks) {
    if (block.condition != kNone) conditions.push_back(block.condition);
  }
  return conditions;
}

std::vector<bool> find_needed(const Kernel& kernel, bool follows_stores) {
  std::vector<ValueId> roots = branch_conditions(kernel);
  for (const Instruction& instruction : kernel.instructions) {
    if (always_runs(instruction)) add_needed_operands(instruction, roots);
    if (is_exchange(instruction)) roots.push_back(instruction.operands.back());
    if (follows_stores) std::ranges::copy(stored_to_shared(instruction), std::back_inserter(roots));
  }
  return closure(kernel, std::move(roots), [&](ValueId id, auto& work) { add_needed_operands(kernel[id], work); });
}

/// Follows control as well as data: a stage counter may feed only the branch that rewinds a pointer.
std::vector<bool> find_placing(const Kernel& kernel, const ir::ControlFlow& flow,
                               const std::vector<BlockId>& block_of) {
  const bool has_window = std::any_of(kernel.instructions.begin(), kernel.instructions.end(), is_window);
  // Roles compute their trip counts separately, and agree only if both stay exact.
  const bool has_roles = ir::may_have_roles(kernel);
  std::vector<ValueId> roots = has_roles ? ir::steering_conditions(kernel, flow) : std::vector<ValueId>();
  for (const Instruction& instruction : kernel.instructions) {
    const ir::Space space = instruction.memory.space;
    const bool may_be_shared = space == ir::Space::Shared || (space == ir::Space::Generic && has_window);
    if ((ir::is_access(instruction.op) && may_be_shared) || instruction.op == Op::WarpBarrier)
      roots.push_back(instruction.operands[0]);
    if (instruction.op == Op::BulkCopy) {
      const ir::BulkCopy copy(instruction);
      if (copy.space(true) == ir::Space::Shared)
        roots.insert(roots.end(), {copy.destination, copy.mbarrier, copy.ranks});
      if (copy.space(false) == ir::Space::Shared) roots.push_back(copy.source);
    } else if (instruction.op == Op::MatrixRead || instruction.op == Op::OperandRead ||
               instruction.op == Op::TensorAccess || ir::is_rendezvous(instruction)) {
      add_needed_operands(instruction, roots);
    }
  }
  return closure(kernel, std::move(roots), [&](ValueId id, auto& work) {
    if (kernel[id].op != Op::Element || (has_roles && kernel[kernel[id].operands[0]].memory.space == ir::Space::Global))
      add_needed_operands(kernel[id], work);
    const BlockId join = block_of[id];
    if (kernel[id].op != Op::Phi || flow.is_header(join)) return;
    for (BlockId block = flow.dominator[join]; block < join; ++block) {
      const ValueId condition = kernel.blocks[block].condition;
      if (condition != kNone && flow.loop_depth[block] <= flow.loop_depth[join]) work.push_back(condition);
    }
  });
}

std::vector<bool> find_only_addresses(const Kernel& kernel, const std::vector<bool>& needed) {
  const auto is_linear = [](Op op) {
    return op == Op::Add || op == Op::Sub || op == Op::Mul || op == Op::Shl || op == Op::Phi;
  };
  std::vector<ValueId> roots;
  for (ValueId id = 0; id < needed.size(); ++id) {
    if (needed[id] && !is_linear(kernel[id].op) && !ir::is_access(kernel[id].op))
      add_needed_operands(kernel[id], roots);
  }
  std::vector<bool> exact = closure(kernel, std::move(roots), [&](ValueId id, auto& work) {
    if (is_linear(kernel[id].op)) add_needed_operands(kernel[id], work);
  });
  exact.flip();
  return exact;
}

std::vector<bool> find_steering(const Kernel& kernel) {
  std::vector<ValueId> roots = branch_conditions(kernel);
  for (ValueId id = 0; id < kernel.instructions.size(); ++id) {
    const Instruction& step = kernel[id];
    if (always_runs(step) && (!ir::is_access(step.op) || step.memory.space != ir::Space::Global)) roots.push_back(id);
  }
  return closure(kernel, std::move(roots), [&](ValueId id, auto& work) {
    const bool copies = kernel[id].op == Op::AsyncCopy;
    std::ranges::copy(needed_operands(kernel[id]).first(copies ? 2 : needed_operands(kernel[id]).size()),
                      std::back_inserter(work));
  });
}

std::vector<bool> find_received(const Kernel& kernel) {
  std::vector<bool> received(kernel.instructions.size());
  for (const ir::Block& block : kernel.blocks) {
    for (const ValueId id : block.body) {
      const Instruction& step = kernel[id];
      const auto is_received = [&](ValueId operand) { return received[operand] || kernel.constant(operand); };
      const bool repacks = step.op == Op::ZExt || step.op == Op::Trunc || step.op == Op::Shl || step.op == Op::Or;
      received[id] = step.op == Op::Shuffle || (repacks && std::ranges::all_of(step.operands, is_received));
    }
  }
  return received;
}

template <class IsSource>
bool is_stored(const Kernel& kernel, IsSource is_source) {
  std::vector<bool> derived(kernel.instructions.size());
  for (bool changed = true; changed;) {
    changed = false;
    for (ValueId id = 0; id < derived.size(); ++id) {
      const Instruction& instruction = kernel[id];
      const auto first = instruction.operands.begin() + (ir::is_access(instruction.op) ? 2 : 0);
      const bool uses =
          std::any_of(first, instruction.operands.end(), [&](ValueId operand) { return derived[operand]; });
      // The address of a draft only says what a tensor map is copied from.
      if (uses &&
          ((instruction.op == Op::Store && static_cast<ir::MapField>(instruction.detail) != ir::MapField::Whole) ||
           instruction.op == Op::Atomic))
        return true;
      if (instruction.op == Op::BulkCopy && ir::BulkCopy(instruction).route == ir::BulkCopy::Route::Value &&
          derived[ir::BulkCopy(instruction).source])
        return true;
      if (derived[id] || ir::has_effect(instruction.op) || !(uses || is_source(instruction))) continue;
      derived[id] = changed = true;
    }
  }
  return false;
}

std::vector<std::vector<uint32_t>> find_live(const Kernel& kernel, const Slice& slice,
                                             const std::vector<BlockId>& block_of, bool follows_stores) {
  std::vector<std::vector<BlockId>> users(kernel.instructions.size());
  const auto use = [&](ValueId id, BlockId block) {
    if (slice.contains(id) && block_of[id] != block) users[id].push_back(block);
  };
  std::vector<std::vector<uint32_t>> live(kernel.blocks.size());
  for (BlockId id = 0; id < kernel.blocks.size(); ++id) {
    const ir::Block& block = kernel.blocks[id];
    for (const ValueId phi : block.phis) {
      if (!slice.contains(phi)) continue;
      live[id].push_back(slice.slot[phi]);
      for (size_t i = 0; i < block.predecessors.size(); ++i) use(kernel[phi].operands[i], block.predecessors[i]);
    }
    for (const ValueId step : block.body) {
      if (is_exchange(kernel[step])) use(kernel[step].operands.back(), id);
      if (!slice.contains(step) && !always_runs(kernel[step])) continue;
      for (const ValueId operand : needed_operands(kernel[step])) use(operand, id);
      if (!follows_stores) continue;
      for (const ValueId operand : stored_to_shared(kernel[step])) use(operand, id);
    }
    if (block.condition != kNone) use(block.condition, id);
  }
  for (ValueId id = 0; id < users.size(); ++id) {
    for (std::vector<BlockId>& work = users[id]; !work.empty();) {
      const BlockId block = work.back();
      work.pop_back();
      if (block == block_of[id] || (!live[block].empty() && live[block].back() == slice.slot[id])) continue;
      live[block].push_back(slice.slot[id]);
      work.insert(work.end(), kernel.blocks[block].predecessors.begin(), kernel.blocks[block].predecessors.end());
    }
  }
  return live;
}

}  // namespace

Slice::Slice(const Kernel& kernel, const ir::ControlFlow& flow, bool follows_stores)
    : block_of(ir::blocks_of_values(kernel)),
      slot(kernel.instructions.size(), kNone),
      steers(find_steering(kernel)),
      sums(kernel, flow, block_of),
      reaches_barrier(kernel.blocks.size()),
      reaches_meeting(kernel.blocks.size()),
      reaches_effect(kernel.blocks.size()),
      always_traps(ir::always_traps(kernel)),
      barriers_before{0},
      warp_barriers_before{0},
      meets_before{0},
      shared_pointer_escapes(is_stored(kernel, is_window)),
      shared_address_escapes(is_stored(kernel,
                                       [&](const Instruction& source) {
                                         return source.op == Op::AddressOf &&
                                                kernel.variables[source.index].space == ir::Space::Shared;
                                       })),
      peer_address_escapes(is_stored(kernel, [](const Instruction& source) { return source.op == Op::InPeer; })) {
  has_shared_memory = std::ranges::count(kernel.variables, ir::Space::Shared, &ir::Variable::space) > 0;
  const std::vector<bool> needed = find_needed(kernel, follows_stores), placing = find_placing(kernel, flow, block_of);
  for (ValueId id = 0; id < needed.size(); ++id) {
    has_local_memory |= kernel[id].op == Op::AddressOf && kernel.variables[kernel[id].index].space == ir::Space::Local;
    if (!needed[id] || kernel[id].op == Op::Constant) continue;
    slot[id] = slot_count++;
    value_in.push_back(id);
    // The slot of a load holds its address.
    width.push_back(ir::is_access(kernel[id].op) ? 64 : kernel[id].width);
    places_shared.push_back(placing[id]);
  }
  only_addresses = find_only_addresses(kernel, needed);
  is_received = find_received(kernel);
  live = find_live(kernel, *this, block_of, follows_stores);
  for (BlockId id = 0; id < kernel.blocks.size(); ++id) {
    const std::vector<ValueId>& body = kernel.blocks[id].body;
    const auto count = [&](Op op) {
      return std::count_if(body.begin(), body.end(), [&](ValueId step) { return kernel[step].op == op; });
    };
    barriers_before.push_back(barriers_before.back() + std::count_if(body.begin(), body.end(), [&](ValueId step) {
                                return ir::is_rendezvous(kernel[step]);
                              }));
    warp_barriers_before.push_back(warp_barriers_before.back() + count(Op::WarpBarrier));
    reaches_barrier[id] = has_barrier({id, id + 1}) || has_warp_barrier({id, id + 1});
    meets_before.push_back(meets_before.back() + count(Op::Meet));
    reaches_meeting[id] = reaches_barrier[id] || has_meet({id, id + 1});
    reaches_effect[id] = std::any_of(body.begin(), body.end(), [&](ValueId step) { return always_runs(kernel[step]); });
  }
  std::vector<BlockId> meetings;
  for (BlockId id = 0; id < kernel.blocks.size(); ++id) {
    if (reaches_meeting[id]) meetings.push_back(id);
  }
  decides_meeting.resize(kernel.blocks.size());
  for (const BlockId branch : flow.all_controllers(std::move(meetings))) decides_meeting[branch] = true;
  reaches_barrier = ir::can_reach(kernel, std::move(reaches_barrier));
  reaches_meeting = ir::can_reach(kernel, std::move(reaches_meeting));
  reaches_effect = ir::can_reach(kernel, std::move(reaches_effect));
}

std::span<const ValueId> Slice::operands_read(const Kernel& kernel, ValueId id) const {
  if (contains(id) || always_runs(kernel[id])) return needed_operands(kernel[id]);
  return std::span(kernel[id].operands).last(is_exchange(kernel[id]) ? 1 : 0);
}

}  // namespace syncprove::values
