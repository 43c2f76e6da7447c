#include "ir/origins.h"

#include <map>
#include <span>

#include "ir/async.h"
#include "ir/passes.h"

namespace syncprove::ir {
namespace {

constexpr unsigned kObjectBits = 31;
/// Tells an address in another space from a number whose origin is lost.
constexpr uint64_t kNotGlobal = uint64_t{1} << kObjectBits;
constexpr Origins kAnywhere = ~kNotGlobal;

}  // namespace

PointerOrigins::PointerOrigins(const Kernel& kernel) : of_value_(kernel.instructions.size()) {
  std::map<ParameterField, uint64_t> objects;
  const auto object = [&](uint32_t index, int64_t offset) {
    return objects.try_emplace({index, offset}, uint64_t{1} << objects.size() % kObjectBits).first->second;
  };
  // A loaded pointer may be one that the kernel stored, or that a constant or an initializer has to a variable.
  uint64_t variables = 0, tables = 0, targets = 0, stored = 0;
  for (const Instruction& step : kernel.instructions) {
    if (step.op != Op::AddressOf || kernel.variables[step.index].space != Space::Global) continue;
    variables |= object(step.index, -1);
    if (kernel.variables[step.index].holds_addresses) tables |= object(step.index, -1);
    if (kernel.variables[step.index].is_pointed_to) targets |= object(step.index, -1);
  }
  // Strides would use up the bits, and make a buffer that is only read share one with a buffer that is written.
  const auto is_number = [](const Instruction& step) {
    return step.width != 64 || step.op == Op::Mul || step.op == Op::Shl;
  };
  std::vector<bool> is_only_scaled(kernel.instructions.size(), true);
  for (const Instruction& user : kernel.instructions) {
    for (const ValueId operand : user.operands)
      is_only_scaled[operand] = is_only_scaled[operand] && is_arithmetic(user.op) && is_number(user);
  }
  const auto compute = [&](const Instruction& step) -> uint64_t {
    if (is_number(step)) return 0;
    if (step.op == Op::Parameter) return object(step.index, step.immediate);
    if (step.op == Op::AddressOf)
      return kernel.variables[step.index].space == Space::Global ? object(step.index, -1) : kNotGlobal;
    if (step.op == Op::Builtin) return static_cast<Builtin>(step.detail) == Builtin::SharedWindow ? kNotGlobal : 0;
    if (step.op == Op::Unknown) return kAnywhere;
    if (step.op == Op::ZExt && kernel[step.operands[0]].op == Op::Builtin &&
        static_cast<Builtin>(kernel[step.operands[0]].detail) == Builtin::GridWorkspace)
      return object(kNone, 0);
    if (step.op == Op::Element) {
      const Instruction& load = kernel[step.operands[0]];
      const uint64_t through = of_value_[load.operands[0]];
      if (load.memory.space == Space::Constant) return kLoadedPointers | variables;
      // The kernel may have put any of its own pointers into shared or local memory.
      if ((load.memory.space != Space::Global && load.memory.space != Space::Generic) || (through & kNotGlobal) != 0)
        return kAnywhere;
      const uint64_t preset = (through & (tables | tables << 32)) != 0 ? tables << 32 | targets : 0;
      return (through == 0 ? kLoadedPointers : through << 32 | (through & kLoadedPointers)) | preset | stored;
    }
    uint64_t all = 0;
    for (const ValueId operand : step.operands) all |= of_value_[operand];
    return all;
  };
  for (bool changed = true; std::exchange(changed, false);) {
    for (const Block& block : kernel.blocks) {
      for (const auto* list : {&block.phis, &block.body}) {
        for (const ValueId id : *list) {
          const uint64_t found = kernel[id].op == Op::Parameter && is_only_scaled[id] ? 0 : compute(kernel[id]);
          changed |= (found & ~of_value_[id]) != 0;
          of_value_[id] |= found;
          if (kernel[id].op != Op::Store) continue;
          for (const ValueId value : std::span(kernel[id].operands).subspan(2)) {
            const uint64_t pointers =
                of_value_[value] == kAnywhere ? 0 : of_value_[value] & ~kLoadedPointers & kAnywhere;
            changed |= (pointers & ~stored) != 0;
            stored |= pointers;
          }
        }
      }
    }
  }
  for (const Instruction& step : kernel.instructions) {
    const bool is_bulk_store =
        step.op == Op::BulkCopy && BulkCopy(step).route == BulkCopy::Route::Store && !BulkCopy(step).is_tensor;
    if (step.op != Op::Store && step.op != Op::Atomic && !is_bulk_store) continue;
    const Origins target = is_bulk_store ? of_address(BulkCopy(step).destination) : of_access(step);
    written_ |= target;
    if (target != kAnywhere) plainly_written_ |= target & ~kLoadedPointers;
  }
}

Origins PointerOrigins::of_address(ValueId address) const {
  return of_value_[address] == 0 ? kAnywhere : of_value_[address] & ~kNotGlobal;
}

Origins PointerOrigins::of_access(const Instruction& access) const {
  const Space space = access.memory.space;
  return space == Space::Global || space == Space::Generic ? of_address(access.operands[0]) : 0;
}

void mark_rewritten_loads(Kernel& kernel) {
  const PointerOrigins origins(kernel);
  for (Instruction& step : kernel.instructions) {
    if (step.op != Op::Load) continue;
    const Origins read = origins.of_access(step);
    // A promise stands unless the very same pointer is seen to be written through.
    if (read != kAnywhere && (read & origins.plainly_written()) != 0) step.memory.read_only = false;
    step.memory.may_change = (read & origins.written()) != 0 && !step.memory.read_only;
  }
}

}  // namespace syncprove::ir
