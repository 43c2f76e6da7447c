#include "ir/precondition.h"

#include <map>
#include <utility>

#include "ir/builder.h"
#include "ir/closure.h"

namespace syncprove::ir {
namespace {

std::vector<bool> find_address_parts(const Kernel& kernel) {
  std::vector<ValueId> work;
  for (const Instruction& instruction : kernel.instructions) {
    if (instruction.op == Op::AsyncCopy) work.push_back(instruction.operands[2]);
    if (instruction.op == Op::BulkCopy) work.insert(work.end(), {instruction.operands[0], instruction.operands[1]});
    if (is_access(instruction.op) && instruction.memory.space != Space::Shared) work.push_back(instruction.operands[0]);
  }
  return closure(kernel, std::move(work), [&](ValueId id, auto& more) {
    const Op op = kernel[id].op;
    if (op == Op::Add || op == Op::Phi || op == Op::Select)
      more.insert(more.end(), kernel[id].operands.begin(), kernel[id].operands.end());
    if (op == Op::Sub || op == Op::And || op == Op::Or) more.push_back(kernel[id].operands[0]);
  });
}

}  // namespace

void assume_on_entry(Kernel& kernel, std::span<const Precondition> conditions) {
  const std::vector<ValueId> body = std::exchange(kernel.blocks[0].body, {});
  Builder builder(kernel);
  builder.set_site(kernel.site);
  for (const Precondition& condition : conditions) {
    std::vector<ValueId> values;
    for (Instruction instruction : condition.program) {
      for (ValueId& operand : instruction.operands) operand = values[operand];
      values.push_back(builder.append(std::move(instruction)));
    }
    builder.append(Op::Assume, 0, {values.back()});
  }
  kernel.blocks[0].body.insert(kernel.blocks[0].body.end(), body.begin(), body.end());
}

std::vector<ParameterUse> parameter_uses(const Kernel& kernel) {
  const std::vector<bool> in_address = find_address_parts(kernel);
  std::map<std::pair<uint32_t, int64_t>, ParameterUse> by_place;
  for (ValueId id = 0; id < in_address.size(); ++id) {
    const Instruction& read = kernel[id];
    if (read.op != Op::Parameter) continue;
    ParameterUse& use = by_place[{read.index, read.immediate}];
    use = {read.index, read.immediate, std::max<unsigned>(use.width, read.width),
           use.is_pointer || (in_address[id] && read.width == 64)};
  }
  std::vector<ParameterUse> uses;
  uses.reserve(by_place.size());
  for (const auto& entry : by_place) uses.push_back(entry.second);
  return uses;
}

}  // namespace syncprove::ir
