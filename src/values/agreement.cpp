#include "values/agreement.h"

#include <algorithm>
#include <bit>

#include "ir/passes.h"

namespace syncprove::values {
namespace {

using domain::Lanes;
using ir::Op;

/// Each set of values on which the pairs agree costs a pass over the kernel.
constexpr size_t kMaxPasses = 32;

/// Finds that `(blockIdx.x * 128 + threadIdx.x) / 8` is the same in each group of eight: adding a multiple of eight
/// carries nothing up from the bits in which they differ.
class HighBits {
 public:
  HighBits(const ir::Kernel& kernel, const std::vector<std::optional<Lanes>>& functions, const Agreement::Pairs& pairs)
      : kernel_(kernel), functions_(functions), pairs_(pairs) {}

  /// Whether each pair agrees on a value but for its lowest `bits` bits.
  bool agree(ir::ValueId id, unsigned bits, unsigned depth = 0) const {
    if (const auto& numbers = functions_[id]) {
      return std::ranges::all_of(
          pairs_, [&](const auto& pair) { return (((*numbers)[pair[0]] ^ (*numbers)[pair[1]]) >> bits) == 0; });
    }
    const ir::Instruction& step = kernel_[id];
    if (kernel_.constant(id) || step.op == Op::Parameter || is_grid_number(step)) return true;
    if (depth == kDeepest || bits >= step.width) return false;
    const auto operand = [&](size_t i, unsigned low) { return agree(step.operands[i], low, depth + 1); };
    const auto leaves_room = [&](size_t i) { return zeros(step.operands[i], depth + 1) >= bits; };
    switch (step.op) {
      case Op::Add: return (leaves_room(0) || leaves_room(1)) && operand(0, bits) && operand(1, bits);
      case Op::Or: return operand(0, bits) && operand(1, bits);
      case Op::Mul:
      case Op::Shl: return operand(0, 0) && operand(1, 0);
      case Op::ZExt:
      case Op::SExt: return bits < kernel_[step.operands[0]].width && operand(0, bits);
      case Op::LShr:
      case Op::AShr:
      case Op::UDiv: return bits == 0 && dropped_bits(step) && operand(0, *dropped_bits(step));
      default: return false;
    }
  }

  /// A signed quotient rounds towards zero, so this is about sums that only an overflow makes negative.
  bool agree_unless_negative(const ir::Instruction& step) const {
    const std::optional<unsigned> bits = step.op == Op::SDiv || step.op == Op::AShr ? dropped_bits(step) : std::nullopt;
    if (!bits) return false;
    const ir::ValueId dividend = step.op == Op::SDiv ? step.operands[0] : without_rounding(step.operands[0]);
    return is_natural(dividend, 0) && agree(dividend, *bits);
  }

 private:
  static constexpr unsigned kDeepest = 6;

  static bool is_grid_number(const ir::Instruction& step) {
    const auto which = static_cast<ir::Builtin>(step.detail);
    return step.op == Op::Builtin && (which == ir::Builtin::BlockIndex || which == ir::Builtin::GridSize);
  }

  /// The `x` of `x + (x >> 31 >>> k)`, by which a compiler makes a shift round towards zero.
  ir::ValueId without_rounding(ir::ValueId id) const {
    const ir::Instruction& sum = kernel_[id];
    for (size_t side = 0; sum.op == Op::Add && side < 2; ++side) {
      const ir::Instruction& bias = kernel_[sum.operands[side]];
      if (bias.op != Op::LShr) continue;
      const ir::Instruction& sign = kernel_[bias.operands[0]].op == Op::AShr ? kernel_[bias.operands[0]] : bias;
      if (sign.operands[0] == sum.operands[1 - side] && kernel_.constant(sign.operands[1]) == sum.width - 1)
        return sum.operands[1 - side];
    }
    return id;
  }

  std::optional<int64_t> number(ir::ValueId id) const {
    return functions_[id] && functions_[id]->is_uniform() ? (*functions_[id])[0] : kernel_.constant(id);
  }

  std::optional<unsigned> dropped_bits(const ir::Instruction& step) const {
    const int64_t by = number(step.operands[1]).value_or(-1);
    if (step.op == Op::LShr || step.op == Op::AShr)
      return by >= 0 && by < step.width ? std::optional<unsigned>(by) : std::nullopt;
    const auto divisor = static_cast<uint64_t>(by);
    return by > 0 && std::has_single_bit(divisor) ? std::optional<unsigned>(std::countr_zero(divisor)) : std::nullopt;
  }

  /// How many of its lowest bits are surely zero.
  unsigned zeros(ir::ValueId id, unsigned depth) const {
    if (const std::optional<int64_t> known = number(id)) return std::countr_zero(static_cast<uint64_t>(*known));
    const ir::Instruction& step = kernel_[id];
    if (depth >= kDeepest) return 0;
    const auto operand = [&](size_t i) { return zeros(step.operands[i], depth + 1); };
    switch (step.op) {
      case Op::Add: return std::min(operand(0), operand(1));
      case Op::Mul: return operand(0) + operand(1);
      case Op::Shl:
        return operand(0) + static_cast<unsigned>(std::clamp<int64_t>(number(step.operands[1]).value_or(0), 0, 64));
      case Op::ZExt:
      case Op::SExt: return operand(0);
      default: return 0;
    }
  }

  bool is_natural(ir::ValueId id, unsigned depth) const {
    const ir::Instruction& step = kernel_[id];
    if (const auto& numbers = functions_[id]) return numbers->range().low >= 0;
    if (const auto known = kernel_.constant(id)) return *known >= 0;
    if (is_grid_number(step)) return true;
    return depth < kDeepest && (step.op == Op::Add || step.op == Op::Or || step.op == Op::Mul || step.op == Op::Shl) &&
           is_natural(step.operands[0], depth + 1) && is_natural(step.operands[1], depth + 1);
  }

  const ir::Kernel& kernel_;
  const std::vector<std::optional<Lanes>>& functions_;
  const Agreement::Pairs& pairs_;
};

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

bool Agreement::holds(std::span<const ir::ValueId> values, const std::optional<Pairs>& pairs, bool by_indices,
                      std::vector<ir::ValueId>* unwrapped) {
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
  if (is_independent(values, agreeing, differing)) return true;
  const HighBits high(kernel_, thread_functions_, *pairs);
  const std::vector<bool> sources = ir::backward_slice(kernel_, {values.begin(), values.end()});
  for (ir::ValueId id = 0; id < sources.size(); ++id) {
    const Op op = kernel_[id].op;
    if (thread_functions_[id]) continue;
    if (op == Op::LShr || op == Op::AShr || op == Op::UDiv) agreeing[id] = high.agree(id, 0);
    if (unwrapped == nullptr || agreeing[id] || !sources[id] || !high.agree_unless_negative(kernel_[id])) continue;
    agreeing[id] = true;
    unwrapped->push_back(id);
  }
  return is_independent(values, agreeing, differing);
}

bool Agreement::holds_across_warps(ir::ValueId value) {
  if (shape_.threads() % ir::kWarpSize != 0) return false;
  if (!across_warps_) {
    std::vector<bool> of_lane;
    for (const std::optional<Lanes>& numbers : thread_functions()) {
      const auto differs = [&](unsigned thread) { return (*numbers)[thread] != (*numbers)[thread % ir::kWarpSize]; };
      of_lane.push_back(numbers && (numbers->is_uniform() || pool_.all().where(differs).empty()));
    }
    across_warps_.emplace(kernel_, flow_, std::vector<bool>(), of_lane);
  }
  return across_warps_->of_value[value] == 0;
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
