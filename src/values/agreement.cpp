#include "values/agreement.h"

#include <algorithm>

#include "ir/passes.h"

namespace syncprove::values {
namespace {

using domain::Lanes;
using ir::Op;

/// Each set of values on which the pairs agree costs a pass over the kernel.
constexpr size_t kMaxPasses = 32;

}  // namespace

std::optional<Lanes> Agreement::evaluate(const ir::Instruction& instruction) {
  if (instruction.op == Op::Builtin) {
    switch (static_cast<ir::Builtin>(instruction.detail)) {
      case ir::Builtin::Lane: return pool_.generate([](unsigned lane) { return lane % ir::kWarpSize; });
      case ir::Builtin::ThreadIndex:
        return pool_.generate([&](unsigned lane) { return shape_.coordinate(lane, instruction.index); });
      case ir::Builtin::BlockSize: return Lanes{shape_.extent[instruction.index]};
      default: return std::nullopt;
    }
  }
  if (!ir::is_arithmetic(instruction.op) || instruction.op == Op::Float) return std::nullopt;
  std::vector<Lanes> operands;
  for (const ir::ValueId id : instruction.operands) {
    const auto number = kernel_.constant(id);
    if (!number && !thread_functions_[id]) return std::nullopt;
    operands.push_back(number ? Lanes{*number} : *thread_functions_[id]);
  }
  return pool_.evaluate(instruction, operands);
}

const std::vector<std::optional<Lanes>>& Agreement::thread_functions() {
  if (!thread_functions_.empty()) return thread_functions_;
  thread_functions_.resize(kernel_.instructions.size());
  for (const ir::Block& block : kernel_.blocks) {
    for (const ir::ValueId id : block.body) thread_functions_[id] = evaluate(kernel_[id]);
  }
  return thread_functions_;
}

bool Agreement::is_independent(std::span<const ir::ValueId> values, const std::vector<bool>& agreeing,
                               ir::ThreadBits differing) {
  if (dependences_.size() >= kMaxPasses && !dependences_.contains(agreeing)) return false;
  const ir::ThreadDependence& dependence = dependences_.try_emplace(agreeing, kernel_, flow_, agreeing).first->second;
  return std::ranges::all_of(values, [&](ir::ValueId value) { return (dependence.of_value[value] & differing) == 0; });
}

bool Agreement::holds(std::span<const ir::ValueId> values, const std::optional<Pairs>& pairs, bool by_indices) {
  ir::ThreadBits differing = pairs ? 0 : ir::kAllThreadBits;
  for (const auto& [first, second] : pairs.value_or(Pairs()))
    differing |= (first ^ second) % 32 | (first / 32 != second / 32 ? ir::kWarpBit : 0);
  if (is_independent(values, {}, differing)) return true;
  if (!pairs || !by_indices) return false;
  std::vector<bool> agreeing;
  for (const std::optional<Lanes>& numbers : thread_functions()) {
    const auto agree = [&](const auto& pair) { return (*numbers)[pair[0]] == (*numbers)[pair[1]]; };
    agreeing.push_back(numbers && !numbers->is_uniform() && std::all_of(pairs->begin(), pairs->end(), agree));
  }
  return is_independent(values, agreeing, differing);
}

ir::ValueId find_uniform_load(const ir::Kernel& kernel, std::span<const ir::ValueId> values) {
  const std::vector<bool> sources = ir::backward_slice(kernel, {values.begin(), values.end()});
  for (ir::ValueId id = 0; id < sources.size(); ++id) {
    const ir::Instruction& load = kernel[id];
    if (sources[id] && load.op == Op::Load && load.memory.space == ir::Space::Global && !load.memory.read_only)
      return id;
  }
  return ir::kNone;
}

}  // namespace syncprove::values
