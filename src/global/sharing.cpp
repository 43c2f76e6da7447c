#include "global/sharing.h"

#include <algorithm>

#include "ir/closure.h"
#include "ir/control_flow.h"
#include "ir/effects.h"
#include "ir/origins.h"
#include "ir/passes.h"

namespace syncprove::global {
namespace {

using ir::Op;
using ir::ValueId;
using Users = std::vector<std::vector<ValueId>>;

ValueId global_address_of(const ir::Instruction& step) {
  if (step.op == Op::AsyncCopy) return step.operands[2];
  if (ir::is_access(step.op))
    return step.memory.space == ir::Space::Global || step.memory.space == ir::Space::Generic ? step.operands[0]
                                                                                             : ir::kNone;
  if (step.op != Op::BulkCopy) return ir::kNone;
  const ir::BulkCopy copy(step);
  return copy.space(true) == ir::Space::Global    ? copy.destination
         : copy.space(false) == ir::Space::Global ? copy.source
                                                  : ir::kNone;
}

/// What an address may be computed from the pointer by.
std::vector<bool> derived_from(const ir::Kernel& kernel, const Users& users, ir::ParameterField pointer) {
  const auto is_pointer = [&](ValueId id) {
    const ir::Instruction& step = kernel[id];
    if (step.op == Op::AddressOf) return kernel.variables[step.index].parameter == pointer.first;
    return step.op == Op::Parameter && step.index == pointer.first &&
           (pointer.second < 0 || step.immediate / 8 == pointer.second / 8);
  };
  std::vector<bool> derived = ir::derived_values(kernel, users, is_pointer, [&](ValueId id) {
    const ir::Instruction& step = kernel[id];
    if (step.op == Op::Load) return step.memory.space != ir::Space::Global && step.memory.space != ir::Space::Generic;
    return step.width >= 32 && !ir::has_effect(step.op) && step.op != Op::Mul;
  });
  // Once it is stored, any pointer that is loaded may be this one.
  const bool escapes = std::ranges::any_of(kernel.instructions, [&](const ir::Instruction& step) {
    return step.op == Op::Store &&
           std::any_of(step.operands.begin() + 2, step.operands.end(), [&](ValueId id) { return derived[id]; });
  });
  if (!escapes) return derived;
  return ir::derived_values(
      kernel, users,
      [&](ValueId id) { return derived[id] || (kernel[id].op == Op::Element && kernel[id].width == 64); },
      [&](ValueId id) { return kernel[id].width >= 32 && !ir::has_effect(kernel[id].op); });
}

/// The values that may hold a pointer which no parameter gives as it is.
std::vector<bool> find_strays(const ir::Kernel& kernel, const Users& users) {
  const auto is_source = [&](ValueId id) {
    const ir::Instruction& step = kernel[id];
    if (step.op != Op::AddressOf) return step.width == 64 && (step.op == Op::Element || step.op == Op::Unknown);
    return kernel.variables[step.index].space == ir::Space::Global;
  };
  return ir::derived_values(kernel, users, is_source, [&](ValueId id) {
    const ir::Instruction& step = kernel[id];
    return step.width == 64 && !ir::has_effect(step.op) && step.op != Op::Mul && step.op != Op::Shl;
  });
}

}  // namespace

std::vector<PointerUse> trace_pointers(const ir::Kernel& kernel, const std::set<ir::ParameterField>& pointers) {
  const Users users = ir::users_of(kernel);
  const std::vector<bool> strays = find_strays(kernel, users);
  const ir::PointerOrigins origins(kernel);
  std::map<ir::ParameterField, std::vector<bool>> derived;
  for (const ir::ParameterField& pointer : pointers) derived[pointer] = derived_from(kernel, users, pointer);
  std::vector<PointerUse> uses;
  for (const ir::Block& block : kernel.blocks) {
    for (const ValueId id : block.body) {
      const ir::Instruction& step = kernel[id];
      if (step.op == Op::Unsupported || (step.op == Op::Fence && (step.index & ir::kHidesAccess) != 0))
        uses.push_back({id, true, {}, true});
      const ValueId address = global_address_of(step);
      if (address == ir::kNone) continue;
      const bool is_bulk = step.op == Op::BulkCopy;
      PointerUse use{id, is_bulk ? ir::BulkCopy(step).space(true) == ir::Space::Global
                                 : step.op == Op::Store || step.op == Op::Atomic};
      for (const auto& [pointer, values] : derived) {
        if (values[address]) use.pointers.push_back(pointer);
      }
      use.may_stray = (is_bulk && ir::BulkCopy(step).is_tensor) || strays[address] ||
                      (use.pointers.empty() && (!ir::is_access(step.op) || origins.of_access(step) != 0));
      uses.push_back(std::move(use));
    }
  }
  return uses;
}

Leftovers find_leftovers(const ir::Kernel& kernel, const std::set<ir::ParameterField>& pointers) {
  const std::vector<ir::BlockId> block_of = ir::blocks_of_values(kernel);
  std::optional<std::pair<ir::BlockId, ValueId>> first_trigger;
  for (ValueId id = 0; id < block_of.size(); ++id) {
    const std::pair place(block_of[id], id);
    if (kernel[id].op == Op::Fence && (kernel[id].index & ir::kStartsGrids) != 0)
      first_trigger = std::min(first_trigger.value_or(place), place);
  }
  Leftovers leftovers;
  for (const ir::ParameterField& pointer : pointers) leftovers.by_pointer[pointer] = Sharing::None;
  for (const PointerUse& use : trace_pointers(kernel, pointers)) {
    // With no trigger, the next grid starts once all threads have exited. Only their writes may then be on their way.
    if (!use.writes && !first_trigger) continue;
    const Sharing doubt = use.writes ? Sharing::MayWrite : Sharing::MayRead;
    const bool is_sure = use.pointers.size() == 1 && !use.may_stray &&
                         (use.writes || std::pair(block_of[use.access], use.access) > first_trigger);
    for (const ir::ParameterField& pointer : use.pointers) {
      Sharing& worst = leftovers.by_pointer[pointer];
      worst = std::max(worst, !is_sure ? doubt : use.writes ? Sharing::Write : Sharing::Read);
    }
    if (use.may_stray) leftovers.elsewhere = std::max(leftovers.elsewhere, doubt);
  }
  return leftovers;
}

}  // namespace syncprove::global
