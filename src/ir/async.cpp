#include "ir/async.h"

#include <algorithm>
#include <bit>

#include "ir/tensor_memory.h"

namespace syncprove::ir {

std::pair<ValueId, int64_t> split_offset(const Kernel& kernel, ValueId address) {
  uint64_t offset = 0;
  for (; kernel[address].op == Op::Add && kernel.constant(kernel[address].operands[1]);
       address = kernel[address].operands[0])
    offset += kernel[kernel[address].operands[1]].immediate;
  return {address, static_cast<int64_t>(offset)};
}

std::optional<ParameterField> tensor_map_of(const Kernel& kernel, const BulkCopy& copy) {
  if (!copy.needs_box) return std::nullopt;
  auto [map, offset] = split_offset(kernel, copy.map());
  bool is_narrowed = false;
  // An address among the parameters fits in 32 bits.
  while (kernel[map].op == Op::ZExt || (kernel[map].op == Op::Trunc && kernel[map].width == 32)) {
    const auto [inner, more] = split_offset(kernel, kernel[map].operands[0]);
    map = inner;
    offset = static_cast<int64_t>(static_cast<uint64_t>(offset) + more);
    is_narrowed = true;
  }
  const Instruction& base = kernel[map];
  if (base.op == Op::Parameter && offset == 0 && !is_narrowed) return ParameterField{base.index, base.immediate};
  if (base.op != Op::AddressOf || kernel.variables[base.index].parameter == kNone)
    return ParameterField{kNone, copy.map()};
  return ParameterField{kernel.variables[base.index].parameter, offset};
}

std::set<std::optional<ParameterField>> tensor_maps_of(const Kernel& kernel) {
  std::set<std::optional<ParameterField>> maps;
  for (const Instruction& step : kernel.instructions) {
    if (const auto map = step.op == Op::BulkCopy ? tensor_map_of(kernel, BulkCopy(step)) : std::nullopt)
      maps.insert(map->first != kNone ? map : std::nullopt);
  }
  return maps;
}

bool writes_tensor_maps(const Kernel& kernel) {
  return std::ranges::any_of(kernel.instructions, [](const Instruction& step) {
    return step.op == Op::Store && static_cast<MapField>(step.detail) != MapField::None;
  });
}

std::optional<Queue> queue_of(const Kernel& kernel, const Instruction& step) {
  switch (step.op) {
    case Op::AsyncCopy: return Queue::Copy;
    case Op::Commit: return static_cast<Queue>(step.detail);
    case Op::Wait: return kernel.sync_points[step.index].queue;
    case Op::BulkCopy:
      if (BulkCopy(step).route == BulkCopy::Route::Fill) return std::nullopt;
      return BulkCopy(step).signals() ? Queue::Mbarrier : Queue::Bulk;
    case Op::RegisterUse: return step.detail != 0 ? std::optional(Queue::Matrix) : std::nullopt;
    case Op::MatrixRead: return Queue::Matrix;
    case Op::TensorAccess:
      return use_of(step) == TensorUse::Load    ? Queue::TensorLoad
             : use_of(step) == TensorUse::Store ? Queue::TensorStore
                                                : Queue::TensorCore;
    case Op::OperandRead: return Queue::TensorCore;
    default: return std::nullopt;
  }
}

unsigned elected_lane(uint32_t mask, unsigned choice) {
  for (choice %= std::max(std::popcount(mask), 1); choice > 0; --choice) mask &= mask - 1;
  return std::countr_zero(mask) % kWarpSize;
}

bool is_rendezvous(const Instruction& instruction) {
  return effects::has(instruction.op, effects::kRendezvous) ||
         (instruction.op == Op::BulkCopy && BulkCopy(instruction).signals()) || instruction.memory.is_followed;
}

bool serves_products(const Kernel& kernel, const Instruction& step) {
  return step.op == Op::MatrixFence ||
         ((step.op == Op::Commit || step.op == Op::Wait) && queue_of(kernel, step) == Queue::Matrix);
}

std::vector<ValueId> steering_conditions(const Kernel& kernel, const ControlFlow& flow) {
  std::vector<BlockId> meeting;
  for (BlockId id = 0; id < kernel.blocks.size(); ++id) {
    const std::vector<ValueId>& body = kernel.blocks[id].body;
    if (std::any_of(body.begin(), body.end(), [&](ValueId step) { return is_rendezvous(kernel[step]); }))
      meeting.push_back(id);
  }
  std::vector<ValueId> conditions;
  for (const BlockId branch : flow.all_controllers(std::move(meeting)))
    conditions.push_back(kernel.blocks[branch].condition);
  return conditions;
}

bool has_roles(const Kernel& kernel) {
  return std::any_of(kernel.instructions.begin(), kernel.instructions.end(), [](const Instruction& instruction) {
    return instruction.op == Op::InPeer || instruction.op == Op::TensorAccess || instruction.op == Op::OperandRead ||
           (is_rendezvous(instruction) && instruction.op != Op::Barrier);
  });
}

bool may_have_roles(const Kernel& kernel) {
  return has_roles(kernel) ||
         std::any_of(kernel.instructions.begin(), kernel.instructions.end(), [&](const Instruction& step) {
           return step.op == Op::Barrier && kernel.constant(step.operands[1]) != 0;
         });
}

bool reaches_peers(const Kernel& kernel) {
  return std::any_of(kernel.instructions.begin(), kernel.instructions.end(), [](const Instruction& instruction) {
    return instruction.op == Op::InPeer || instruction.op == Op::ClusterArrive || instruction.op == Op::ClusterWait ||
           (instruction.op == Op::BulkCopy && BulkCopy(instruction).multicasts) ||
           (instruction.op == Op::Signal && instruction.operands.size() > 2) || is_for_pair(instruction);
  });
}

bool has_specialised_operations(const Kernel& kernel) {
  return std::any_of(kernel.instructions.begin(), kernel.instructions.end(),
                     [](const Instruction& instruction) { return is_specialised(instruction.op); });
}

}  // namespace syncprove::ir
