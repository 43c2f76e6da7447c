#include "ir/async.h"

#include <algorithm>
#include <bit>

namespace syncprove::ir {

std::optional<ParameterField> tensor_map_of(const Kernel& kernel, const BulkCopy& copy) {
  ValueId map = copy.route == BulkCopy::Route::Store ? copy.destination : copy.source;
  int64_t offset = 0;
  bool is_narrowed = false;
  for (;; map = kernel[map].operands[0]) {
    const Instruction& step = kernel[map];
    if (step.op == Op::Add && kernel.constant(step.operands[1])) {
      offset = static_cast<int64_t>(static_cast<uint64_t>(offset) + kernel[step.operands[1]].immediate);
    } else if (step.op == Op::ZExt || (step.op == Op::Trunc && step.width == 32)) {
      // An address among the parameters fits in 32 bits.
      is_narrowed = true;
    } else {
      break;
    }
  }
  const Instruction& base = kernel[map];
  if (base.op == Op::Parameter && offset == 0 && !is_narrowed) return ParameterField{base.index, base.immediate};
  if (base.op != Op::AddressOf || kernel.variables[base.index].parameter == kNone) return std::nullopt;
  return ParameterField{kernel.variables[base.index].parameter, offset};
}

std::set<std::optional<ParameterField>> tensor_maps_of(const Kernel& kernel) {
  std::set<std::optional<ParameterField>> maps;
  for (const Instruction& step : kernel.instructions) {
    if (step.op == Op::BulkCopy && BulkCopy(step).is_tensor) maps.insert(tensor_map_of(kernel, BulkCopy(step)));
  }
  return maps;
}

unsigned elected_lane(uint32_t mask, unsigned choice) {
  for (choice %= std::max(std::popcount(mask), 1); choice > 0; --choice) mask &= mask - 1;
  return std::countr_zero(mask) % kWarpSize;
}

bool is_rendezvous(const Instruction& instruction) {
  return instruction.op == Op::Barrier || (instruction.op >= Op::Signal && instruction.op <= Op::ClusterWait) ||
         (instruction.op == Op::BulkCopy && BulkCopy(instruction).route != BulkCopy::Route::Store) ||
         instruction.memory.is_followed;
}

bool serves_products(const Kernel& kernel, const Instruction& step) {
  return step.op == Op::MatrixFence || (step.op == Op::Commit && static_cast<Queue>(step.detail) == Queue::Matrix) ||
         (step.op == Op::Wait && kernel.sync_points[step.index].queue == Queue::Matrix);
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
    return instruction.op == Op::InPeer || (is_rendezvous(instruction) && instruction.op != Op::Barrier);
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
           (instruction.op == Op::BulkCopy && BulkCopy(instruction).multicasts);
  });
}

bool has_specialised_operations(const Kernel& kernel) {
  return std::any_of(kernel.instructions.begin(), kernel.instructions.end(),
                     [](const Instruction& instruction) { return is_specialised(instruction.op); });
}

}  // namespace syncprove::ir
