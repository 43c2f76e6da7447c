#include "witness/preconditions.h"

#include <algorithm>
#include <bit>
#include <set>

namespace syncprove::witness {
namespace {

using ir::Op;

constexpr size_t kMaxPreconditionSteps = 400;
constexpr int64_t kLargestArgument = 1 << 20;

/// The part of the kernel that `ir::assume_on_entry` has put in front.
class Preconditions {
 public:
  explicit Preconditions(const ir::Kernel& kernel) : kernel_(kernel) {
    const std::vector<ir::ValueId>& body = kernel.blocks[0].body;
    for (size_t i = 0; i < std::min(body.size(), kMaxPreconditionSteps); ++i) {
      if (kernel[body[i]].op != Op::Assume) continue;
      program_ = std::span(body).first(i);
      add_parts(kernel[body[i]].operands[0]);
    }
    if (!program_.empty()) first_ = std::ranges::min(program_);
    values_.resize(program_.empty() ? 0 : std::ranges::max(program_) - first_ + 1);
  }

  std::vector<ir::ValueId> unmet(const Inputs& inputs) {
    for (const ir::ValueId id : program_) values_[id - first_] = compute(kernel_[id], inputs);
    std::vector<ir::ValueId> parts = parts_;
    std::erase_if(parts, [&](ir::ValueId part) { return value_of(part) != 0; });
    return parts;
  }

  /// The parameters in a condition, and the numbers that it went through in the last call of `unmet`.
  void collect(ir::ValueId id, std::set<ir::ParameterField>& fields, std::set<int64_t>& numbers) const {
    const ir::Instruction& step = kernel_[id];
    if (step.op == Op::Parameter) fields.emplace(step.index, step.immediate);
    if (const auto number = value_of(id); number && step.width > 1 && *number >= 0 && *number <= kLargestArgument)
      numbers.insert(*number);
    for (const ir::ValueId operand : step.operands) collect(operand, fields, numbers);
  }

 private:
  void add_parts(ir::ValueId id) {
    if (kernel_[id].op != Op::And) return parts_.push_back(id);
    for (const ir::ValueId operand : kernel_[id].operands) add_parts(operand);
  }

  std::optional<int64_t> value_of(ir::ValueId id) const {
    return kernel_[id].op == Op::Constant ? kernel_[id].immediate
           : id - first_ < values_.size() ? values_[id - first_]
                                          : std::optional<int64_t>();
  }

  std::optional<int64_t> compute(const ir::Instruction& step, const Inputs& inputs) const {
    for (size_t i = 0; step.op == Op::Parameter && i < inputs.arguments.size(); ++i) {
      const auto& [use, value] = inputs.arguments[i];
      if (use.parameter == step.index && use.offset == step.immediate) return ir::wrap(value, step.width);
    }
    if (const auto which = static_cast<ir::Builtin>(step.detail); step.op == Op::Builtin) {
      if (which == ir::Builtin::BlockSize) return inputs.block.extent[step.index];
      if (which == ir::Builtin::GridSize) return inputs.grid.extent[step.index];
    }
    if (!ir::is_arithmetic(step.op)) return std::nullopt;
    std::array<int64_t, 3> operands{};
    for (size_t i = 0; i < step.operands.size(); ++i) {
      const std::optional<int64_t> operand = value_of(step.operands[i]);
      if (!operand) return std::nullopt;
      operands[i] = *operand;
    }
    return ir::evaluate(step, std::span(operands).first(step.operands.size()));
  }

  const ir::Kernel& kernel_;
  std::span<const ir::ValueId> program_;
  std::vector<ir::ValueId> parts_;  ///< All must hold
  ir::ValueId first_ = 0;
  std::vector<std::optional<int64_t>> values_;
};

/// The other side of an equation or a bound, a multiple, or a power of two; the nearest first.
std::vector<int64_t> candidates_for(int64_t value, const std::set<int64_t>& numbers) {
  value = std::clamp<int64_t>(value, 1, kLargestArgument);
  std::vector<int64_t> all{static_cast<int64_t>(std::bit_ceil<uint64_t>(value))};
  for (const int64_t number : numbers) {
    all.insert(all.end(), {number, number + 1});
    if (number > 1) all.insert(all.end(), {number - 1, (value + number - 1) / number * number});
  }
  std::ranges::stable_sort(all, {}, [&](int64_t one) { return std::pair(one == 0, std::abs(one - value)); });
  return all;
}

}  // namespace

void meet_preconditions(const ir::Kernel& kernel, const values::Launch& launch, Inputs& inputs) {
  Preconditions conditions(kernel);
  // Each change meets the condition at hand, but may break another that a second change then mends.
  for (size_t round = 0, rounds = 2 * conditions.unmet(inputs).size(); round < rounds; ++round) {
    const std::vector<ir::ValueId> unmet = conditions.unmet(inputs);
    if (unmet.empty()) return;
    std::set<ir::ParameterField> fields;
    std::set<int64_t> numbers;
    conditions.collect(unmet[0], fields, numbers);
    size_t fewest = SIZE_MAX;
    std::pair<Argument*, int64_t> best{nullptr, 0};
    for (Argument& argument : inputs.arguments) {
      const ir::ParameterField field{argument.use.parameter, argument.use.offset};
      if (!fields.contains(field) || launch.parameters.contains(field) || argument.use.is_pointer ||
          argument.use.width <= 8)
        continue;
      const int64_t before = argument.value;
      for (const int64_t candidate : candidates_for(before, numbers)) {
        argument.value = ir::wrap(candidate, argument.use.width);
        const std::vector<ir::ValueId> left = conditions.unmet(inputs);
        if (left.size() < fewest && std::ranges::count(left, unmet[0]) == 0)
          std::tie(fewest, best) = std::pair(left.size(), std::pair(&argument, argument.value));
      }
      argument.value = before;
    }
    if (best.first == nullptr) return;
    best.first->value = best.second;
  }
}

}  // namespace syncprove::witness
