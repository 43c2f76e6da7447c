#include "witness/trials.h"

#include <algorithm>
#include <bit>
#include <set>
#include <span>

#include "support/demangle.h"
#include "support/hash.h"
#include "witness/preconditions.h"

namespace syncprove::witness {
namespace {

constexpr int64_t kLargestUsefulConstant = 1 << 16;
constexpr int kPointerShift = 40;
constexpr size_t kFills = 4, kRareFills = 2;
constexpr uint32_t kClustersToCancel = 6;

/// PTX passes a `bool` as a byte, and only a mangled name tells the two apart.
bool may_be_bool(const ir::Kernel& kernel, const ir::ParameterUse& use) {
  if (use.width != 8) return false;
  const std::string name = demangle(kernel.name);
  return kernel.parameters[use.parameter].bytes > 1 || name == kernel.name || name.find("bool") != std::string::npos;
}

}  // namespace

Trials::Trials(const ir::Kernel& kernel, values::Launch launch)
    : kernel_(kernel), launch_(std::move(launch)), uses_(ir::parameter_uses(kernel)) {
  const int64_t threads = launch_.block.threads();
  sweep_ = {1, 2, 3, 4, threads, 8, 2 * threads, 0, 7, 32, threads + 1, 4 * threads, threads / 2 + 1, 13, 1024, 4096};
  std::set<int64_t> compared;
  for (const ir::Instruction& instruction : kernel.instructions) {
    if (instruction.op != ir::Op::Eq && instruction.op != ir::Op::SLt && instruction.op != ir::Op::ULt) continue;
    for (const ir::ValueId operand : instruction.operands) {
      const auto value = kernel.constant(operand);
      if (!value || *value > INT32_MAX - 1 || *value < -kLargestUsefulConstant) continue;
      compared.insert({*value, *value + 1});
      for (const ir::ValueId other : instruction.operands) {
        if (*value == 0 && kernel[other].op == ir::Op::Parameter)
          compared_with_zero_.emplace(kernel[other].index, kernel[other].immediate);
      }
      if (*value > 1) compared.insert(*value - 1);
    }
  }
  compared_.assign(compared.begin(), compared.end());
}

template <class Choose>
Inputs Trials::make(Fill fill, Choose choose) const {
  const ir::Shape cluster = launch_.cluster.value_or(ir::Shape());
  Inputs inputs{launch_.block, launch_.grid.value_or(cluster), {}, {}, fill, cluster,
                launch_.boxes, launch_.dynamic_shared_bytes};
  // A kernel that takes over other clusters' work needs some to be there.
  const auto asks = [](const ir::Instruction& step) {
    return step.op == ir::Op::BulkCopy && ir::BulkCopy(step).route == ir::BulkCopy::Route::Answer;
  };
  if (!launch_.grid && std::ranges::any_of(kernel_.instructions, asks)) inputs.grid.extent[0] *= kClustersToCancel;
  int64_t pointers = 0;
  for (const ir::ParameterUse& use : uses_) {
    const auto fixed = launch_.parameters.find({use.parameter, use.offset});
    const int64_t one = use.width == 32 ? std::bit_cast<int32_t>(1.0F) : std::bit_cast<int64_t>(1.0);
    const int64_t value = fixed != launch_.parameters.end()            ? fixed->second.value
                          : use.is_pointer                             ? ++pointers << kPointerShift
                          : kernel_.parameters[use.parameter].is_float ? one
                          : may_be_bool(kernel_, use)                  ? choose() & 1
                                                                       : choose();
    inputs.arguments.push_back({use, ir::wrap(value, use.width)});
  }
  meet_preconditions(kernel_, launch_, inputs);
  return inputs;
}

Inputs Trials::uniform(int64_t number, Fill fill) const {
  return make(fill, [&] { return number; });
}

Inputs Trials::unrelated(size_t index) const {
  // Multiples of 16, so that vectors stay aligned.
  auto count = static_cast<int64_t>(index);
  return make(Fill::Hash, [&] { return (int64_t{16} << 4 * index) * (2 * (count += 3) + 11); });
}

std::vector<Inputs> Trials::benign() const {
  const auto threads = static_cast<int64_t>(std::bit_ceil(launch_.block.threads()));
  return {uniform(4096),
          uniform(1024),
          uniform(2 * threads),
          uniform(threads),
          uniform(4096, Fill::Iota),
          uniform(threads, Fill::Iota)};
}

std::vector<Inputs> Trials::near_samples() const {
  constexpr size_t kMaxSamples = 3, kMaxScaledAlone = 8;
  std::vector<Inputs> all;
  for (const ir::Launch& sample : std::span(launch_.samples).first(std::min(launch_.samples.size(), kMaxSamples))) {
    Inputs inputs = uniform(launch_.block.threads());
    if (!launch_.grid && sample.grid) inputs.grid = *sample.grid;
    std::vector<size_t> free;
    for (size_t i = 0; i < inputs.arguments.size(); ++i) {
      const ir::ParameterField field{uses_[i].parameter, uses_[i].offset};
      if (!sample.parameters.contains(field) || launch_.parameters.contains(field)) continue;
      if ((inputs.arguments[i].value = ir::wrap(sample.parameters.at(field).value, uses_[i].width)) > 0 &&
          uses_[i].width > 8)
        free.push_back(i);
    }
    all.push_back(inputs);
    const auto add_scaled = [&](std::span<const size_t> which, uint64_t factor) {
      Inputs& scaled = all.emplace_back(inputs);
      for (const size_t i : which)
        scaled.arguments[i].value = ir::wrap(static_cast<int64_t>(scaled.arguments[i].value * factor), uses_[i].width);
    };
    for (const uint64_t factor : {2, 8}) {
      for (size_t i = 0; i < std::min(free.size(), kMaxScaledAlone); ++i) add_scaled({&free[i], 1}, factor);
      if (free.size() > 1) add_scaled(free, factor);
    }
  }
  return all;
}

std::vector<size_t> Trials::optional_buffers(const std::set<uint32_t>& parameters) const {
  std::vector<size_t> found;
  for (size_t i = 0; i < uses_.size(); ++i) {
    const ir::ParameterField field{uses_[i].parameter, uses_[i].offset};
    if (uses_[i].is_pointer && parameters.contains(uses_[i].parameter) && compared_with_zero_.contains(field) &&
        !launch_.parameters.contains(field))
      found.push_back(i);
  }
  return found;
}

Inputs Trials::without_optional_buffers(Inputs inputs, const std::set<uint32_t>& parameters) const {
  for (const size_t i : optional_buffers(parameters)) {
    inputs.arguments[i].value = 0;
    inputs.leaves_out_buffers = true;
  }
  return inputs;
}

Inputs Trials::nth(size_t index, bool with_small_data) const {
  Inputs inputs = nth(index);
  if (with_small_data && inputs.fill == Fill::Hash) inputs.fill = static_cast<Fill>(1 + index % (kFills - 1));
  return inputs;
}

Inputs Trials::vary(Inputs inputs, const std::set<uint32_t>& parameters, uint64_t seed) const {
  const auto pick = [&](size_t count) { return (seed = mix(seed, count + 0x51ed)) % count; };
  std::vector<Argument*> free;
  for (Argument& argument : inputs.arguments) {
    const ir::ParameterUse& use = argument.use;
    if (parameters.contains(use.parameter) && !use.is_pointer && !kernel_.parameters[use.parameter].is_float &&
        !launch_.parameters.contains({use.parameter, use.offset}))
      free.push_back(&argument);
  }
  // Many trips of a loop that takes a vector for each thread.
  const auto large = [&] { return int64_t{launch_.block.threads()} << (3 + pick(3)); };
  const auto set = [&](Argument* argument, int64_t value) {
    argument->value = may_be_bool(kernel_, argument->use) ? value & 1 : ir::wrap(value, argument->use.width);
  };
  const size_t kind = free.empty() ? 0 : pick(4);
  if (kind <= 1) inputs.fill = static_cast<Fill>(pick(2) == 0 ? kFills + pick(kRareFills) : pick(kFills));
  if (kind == 1)
    std::ranges::for_each(
        free, [&, value = large()](Argument* one) { set(one, value + 16 * static_cast<int64_t>(pick(4))); });
  for (size_t changes = kind > 1 ? 1 + free.size() / 8 : 0; changes > 0; --changes)
    set(free[pick(free.size())], pick(4) == 0 ? large() : sweep_[pick(kind == 2 ? sweep_.size() : sweep_.size() / 2)]);
  if (const std::vector<size_t> optional = optional_buffers(parameters); !optional.empty() && pick(4) == 0) {
    inputs.arguments[optional[pick(optional.size())]].value = 0;
    inputs.leaves_out_buffers = true;
  }
  meet_preconditions(kernel_, launch_, inputs);
  return inputs;
}

Inputs Trials::nth(size_t index) const {
  if (index < sweep_.size()) return uniform(sweep_[index]);
  const size_t later = index - sweep_.size();
  if (later < 2 * (kFills - 1))
    return uniform(later < kFills - 1 ? 3 : 2 * launch_.block.threads(), static_cast<Fill>(1 + later % (kFills - 1)));
  uint64_t state = index;
  const auto pick = [&](size_t count) { return (state = mix(state, count + 0x51ed)) % count; };
  Inputs inputs = make(static_cast<Fill>(pick(kFills)), [&] {
    const std::vector<int64_t>& pool = compared_.empty() || pick(2) == 0 ? sweep_ : compared_;
    return pool[pick(pool.size())];
  });
  for (size_t axis = 0; axis < 3 && index % 3 == 0; ++axis) {
    if (!launch_.grid) inputs.grid.extent[axis] *= 1 + pick(4);
    const uint32_t size = inputs.cluster.extent[axis];
    inputs.block_index[axis] = size * pick(std::max(inputs.grid.extent[axis] / size, 1U));
  }
  return inputs;
}

}  // namespace syncprove::witness
