#include "ir/origins.h"

#include <algorithm>

#include "ir/closure.h"
#include "ir/passes.h"

namespace syncprove::ir {

std::set<ParameterField> origins(const Kernel& kernel, std::vector<ValueId> addresses) {
  std::set<ParameterField> found;
  closure(kernel, std::move(addresses), [&](ValueId id, auto& work) {
    const Instruction& part = kernel[id];
    if (part.width != 64) return;
    if (part.op == Op::Parameter) found.insert({part.index, part.immediate});
    if (part.op == Op::AddressOf) found.insert({part.index, -1});
    if (part.op == Op::Element || part.op == Op::Unknown) found.insert(kLoadedPointer);
    if (part.op != Op::Mul && part.op != Op::Shl && part.op != Op::Element)
      work.insert(work.end(), part.operands.begin(), part.operands.end());
  });
  return found;
}

std::set<ParameterField> written_origins(const Kernel& kernel) {
  std::vector<ValueId> targets;
  for (const Instruction& step : kernel.instructions) {
    const bool writes =
        step.op == Op::Store || step.op == Op::Atomic || (step.op == Op::BulkCopy && !BulkCopy(step).is_tensor);
    if (writes && step.memory.space != Space::Shared) targets.push_back(step.operands[0]);
  }
  return origins(kernel, std::move(targets));
}

void doubt_read_only_loads(Kernel& kernel) {
  std::vector<ValueId> addresses;
  for (const Instruction& step : kernel.instructions) {
    if (step.memory.read_only) addresses.push_back(step.operands[0]);
  }
  if (addresses.empty()) return;
  const std::set<ParameterField> written = written_origins(kernel);
  const auto is_written = [&](const ParameterField& one) { return one != kLoadedPointer && written.contains(one); };
  if (std::ranges::none_of(origins(kernel, std::move(addresses)), is_written)) return;
  for (Instruction& step : kernel.instructions) {
    if (step.memory.read_only && std::ranges::any_of(origins(kernel, {step.operands[0]}), is_written))
      step.memory.read_only = false;
  }
}

}  // namespace syncprove::ir
