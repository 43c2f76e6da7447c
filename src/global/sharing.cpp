#include "global/sharing.h"

#include <algorithm>

#include "ir/closure.h"
#include "ir/control_flow.h"
#include "ir/effects.h"
#include "ir/origins.h"
#include "ir/passes.h"
#include "ir/precondition.h"

namespace syncprove::global {
namespace {

using ir::Op;
using ir::ValueId;
using Users = std::vector<std::vector<ValueId>>;

constexpr int64_t kLargestAlignment = 4096;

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

/// Whether it keeps only a few low bits, as a test of alignment does.
bool is_misalignment(const ir::Kernel& kernel, const ir::Instruction& step) {
  if (step.op != Op::And && step.op != Op::URem) return false;
  const int64_t number = kernel.constant(step.operands[1]).value_or(-1);
  return number >= 0 && number <= kLargestAlignment;
}

/// Where a pointer goes.
struct Trace {
  std::vector<bool> derived;  ///< By value: it may be computed from the pointer
  bool escapes = false;       ///< Some of it is put in memory, so that any stray pointer may be this one
};

Trace trace(const ir::Kernel& kernel, const Users& users, ir::ParameterField pointer) {
  const auto is_pointer = [&](ValueId id) {
    const ir::Instruction& step = kernel[id];
    if (step.op == Op::AddressOf) return kernel.variables[step.index].parameter == pointer.first;
    return step.op == Op::Parameter && step.index == pointer.first &&
           (pointer.second < 0 || step.immediate / 8 == pointer.second / 8);
  };
  Trace found{ir::derived_values(kernel, users, is_pointer, [&](ValueId id) {
    const ir::Instruction& step = kernel[id];
    if (step.op == Op::Load) return step.memory.space != ir::Space::Global && step.memory.space != ir::Space::Generic;
    return step.width >= 8 && !ir::has_effect(step.op) && !is_misalignment(kernel, step);
  })};
  const auto is_derived = [&](ValueId id) -> bool { return found.derived[id]; };
  found.escapes = std::ranges::any_of(kernel.instructions, [&](const ir::Instruction& step) {
    return ir::is_access(step.op) && std::any_of(step.operands.begin() + 2, step.operands.end(), is_derived);
  });
  return found;
}

bool passes_pointer(const ir::Instruction& step) {
  return step.width == 64 && !ir::has_effect(step.op) && step.op != Op::Mul && step.op != Op::Shl;
}

/// Whether it may put a pointer together from two words.
bool joins_halves(const ir::Kernel& kernel, const ir::Instruction& step) {
  return step.width == 64 && (step.op == Op::Or || step.op == Op::Add) &&
         std::ranges::any_of(step.operands, [&](ValueId id) {
           return kernel[id].op == Op::Shl && kernel.constant(kernel[id].operands[1]) == 32;
         });
}

/// The values that may hold a pointer which no parameter gives as it is.
std::vector<bool> find_strays(const ir::Kernel& kernel, const Users& users) {
  const auto is_source = [&](ValueId id) {
    const ir::Instruction& step = kernel[id];
    if (step.op == Op::AddressOf) return kernel.variables[step.index].space == ir::Space::Global;
    return (step.width == 64 && (step.op == Op::Element || step.op == Op::Unknown)) || joins_halves(kernel, step);
  };
  return ir::derived_values(kernel, users, is_source, [&](ValueId id) { return passes_pointer(kernel[id]); });
}

}  // namespace

std::vector<PointerUse> trace_pointers(const ir::Kernel& kernel, const std::set<ir::ParameterField>& pointers) {
  const Users users = ir::users_of(kernel);
  const std::vector<bool> strays = find_strays(kernel, users);
  const std::vector<bool> from_parameters = ir::derived_values(
      kernel, users, [&](ValueId id) { return kernel[id].op == Op::Parameter && kernel[id].width == 64; },
      [&](ValueId id) { return passes_pointer(kernel[id]); });
  const ir::PointerOrigins origins(kernel);
  std::map<ir::ParameterField, Trace> traces;
  for (const ir::ParameterField& pointer : pointers) traces[pointer] = trace(kernel, users, pointer);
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
      const bool may_be_global = !ir::is_access(step.op) || origins.of_access(step) != 0;
      const bool is_lost =
          (is_bulk && ir::BulkCopy(step).is_tensor) || strays[address] || (may_be_global && !from_parameters[address]);
      // A texture may be bound to any buffer.
      const bool is_anywhere = kernel[address].op == Op::Unknown;
      for (const auto& [pointer, own] : traces) {
        if (own.derived[address] || (own.escapes && is_lost) || is_anywhere) use.pointers.push_back(pointer);
      }
      use.may_stray = is_lost || (use.pointers.empty() && may_be_global);
      uses.push_back(std::move(use));
    }
  }
  return uses;
}

std::vector<ValueId> find_doubtful_promises(const ir::Kernel& kernel) {
  const auto is_promised = [](const ir::Instruction& step) {
    return step.op == Op::Load && step.memory.read_only && step.memory.is_non_coherent;
  };
  if (std::ranges::none_of(kernel.instructions, is_promised)) return {};
  const ir::PointerOrigins origins(kernel);
  std::set<ir::ParameterField> pointers;
  for (const ir::ParameterUse& use : ir::parameter_uses(kernel)) {
    if (use.is_pointer) pointers.emplace(use.parameter, use.offset);
  }
  // A pointer loses its origin when it is taken apart for a shuffle, or reached by its distance from another.
  const auto hides_origin = [&](ValueId id) {
    const ir::Instruction& step = kernel[id];
    if (step.op != Op::Sub) return joins_halves(kernel, step);
    const ir::Instruction& start = kernel[step.operands[1]];
    return start.op == Op::Parameter && pointers.contains({start.index, start.immediate});
  };
  const std::vector<bool> is_hidden = ir::derived_values(kernel, ir::users_of(kernel), hides_origin, [&](ValueId id) {
    return kernel[id].width == 64 && !ir::has_effect(kernel[id].op);
  });
  const bool writes_anywhere = std::ranges::any_of(kernel.instructions, [&](const ir::Instruction& step) {
    return step.op != Op::Load && global_address_of(step) != ir::kNone && is_hidden[global_address_of(step)];
  });
  std::vector<ValueId> loads;
  for (ValueId id = 0; id < kernel.instructions.size(); ++id) {
    if (is_promised(kernel[id]) && (writes_anywhere || is_hidden[kernel[id].operands[0]] ||
                                    (origins.of_access(kernel[id]) & origins.written()) != 0))
      loads.push_back(id);
  }
  return loads;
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
