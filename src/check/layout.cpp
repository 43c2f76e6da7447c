#include "check/layout.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "ir/closure.h"
#include "ir/passes.h"
#include "witness/machine.h"
#include "witness/trials.h"

namespace syncprove::check {
namespace {

constexpr size_t kMaxComparisons = 8;
constexpr int kMostTrailingZeros = 16;
/// More elements than any shared memory holds.
constexpr int64_t kPastAnyArray = int64_t{1} << 18;
constexpr uint64_t kStepsPerProbe = 1'000'000;

bool is_shared_access(const ir::Instruction& step) {
  return (ir::is_access(step.op) &&
          (step.memory.space == ir::Space::Shared || step.memory.space == ir::Space::Generic)) ||
         step.op == ir::Op::BulkCopy;
}

/// By header: the loops with a shared address that moves on in each trip.
std::vector<bool> find_walks(const ir::Kernel& kernel) {
  using ir::Op;
  std::vector<ir::ValueId> addresses;
  for (const ir::Instruction& step : kernel.instructions) {
    if (is_shared_access(step)) addresses.push_back(step.operands[0]);
  }
  const std::vector<bool> is_linear = ir::closure(kernel, std::move(addresses), [&](ir::ValueId id, auto& work) {
    const Op op = kernel[id].op;
    if (op == Op::Add || op == Op::Sub || op == Op::Mul || op == Op::Shl || op == Op::Phi || op == Op::ZExt ||
        op == Op::SExt || op == Op::Trunc)
      work.insert(work.end(), kernel[id].operands.begin(), kernel[id].operands.end());
  });
  std::vector<bool> walks;
  for (const ir::Block& block : kernel.blocks) {
    walks.push_back(std::ranges::any_of(block.phis, [&](ir::ValueId phi) {
      return is_linear[phi] && std::ranges::any_of(kernel[phi].operands, [&](ir::ValueId next) {
               return kernel[next].op == Op::Add && kernel[next].operands[0] != kernel[next].operands[1] &&
                      std::ranges::count(kernel[next].operands, phi) > 0;
             });
    }));
  }
  return walks;
}

std::vector<bool> find_trip_counts(const Subject& subject, bool only_repeats) {
  const ir::Kernel& kernel = subject.kernel;
  const std::vector<bool> walks = find_walks(kernel);
  const auto repeats = [&](ir::BlockId block) {
    ir::BlockId header = block;
    while (!subject.flow.is_header(header) || !subject.flow.loop_at(header).contains(block)) --header;
    return !walks[header];
  };
  std::vector<ir::BlockId> working;
  for (ir::BlockId id = 0; id < kernel.blocks.size(); ++id) {
    const auto works = [&](ir::ValueId step) {
      return is_shared_access(kernel[step]) || ir::is_rendezvous(kernel[step]);
    };
    if (subject.flow.loop_depth[id] > 0 && std::ranges::any_of(kernel.blocks[id].body, works)) working.push_back(id);
  }
  std::vector<ir::ValueId> tests;
  for (const ir::BlockId branch : subject.flow.all_controllers(std::move(working))) {
    const auto leaves = [&](ir::BlockId next) {
      return next <= branch || subject.flow.loop_depth[next] < subject.flow.loop_depth[branch];
    };
    if (std::ranges::any_of(kernel.blocks[branch].successors, leaves) &&
        (!only_repeats || (subject.flow.loop_depth[branch] > 0 && repeats(branch))))
      tests.push_back(kernel.blocks[branch].condition);
  }
  return ir::backward_slice(kernel, std::move(tests));
}

std::vector<bool> find_places(const ir::Kernel& kernel) {
  std::vector<ir::ValueId> addresses;
  for (const ir::Instruction& step : kernel.instructions) {
    if (is_shared_access(step)) addresses.push_back(step.operands[0]);
  }
  return ir::closure(kernel, std::move(addresses), [&](ir::ValueId id, auto& work) {
    if (!ir::has_effect(kernel[id].op)) work.insert(work.end(), kernel[id].operands.begin(), kernel[id].operands.end());
  });
}

/// The largest value with which a sample's launch stays in its arrays, if there is one.
std::optional<int64_t> find_array_bound(const Subject& subject, const SampledField& field, const ir::Launch& sample) {
  const auto overruns = [&](int64_t value) {
    values::Launch launch{sample};
    launch.parameters[field.place] = {field.width, value};
    witness::Observer nobody;
    const witness::Inputs inputs = witness::Trials(subject.kernel, launch).benign()[0];
    return witness::run_block(subject.kernel, subject.flow, inputs, nobody, kStepsPerProbe).end ==
           witness::Outcome::End::OutOfBounds;
  };
  int64_t fits = sample.parameters.at(field.place).value,
          too_large = std::min(kPastAnyArray, (int64_t{1} << std::min(field.width - 1, 32U)) - 1);
  if (fits < 0 || fits >= too_large || !overruns(too_large) || overruns(fits)) return std::nullopt;
  while (too_large - fits > 1) {
    const int64_t middle = std::min(fits + (too_large - fits) / 2, 2 * fits + 1);
    (overruns(middle) ? too_large : fits) = middle;
  }
  return fits;
}

std::string name_of(const ir::Kernel& kernel, const ir::ParameterUse& use) {
  const ir::Parameter& parameter = kernel.parameters[use.parameter];
  const std::string name =
      parameter.source_name.empty() ? fmt::format("param{}", use.parameter) : parameter.source_name;
  return use.width == 8 * parameter.bytes ? name : fmt::format("{}[{}]", name, use.offset);
}

template <class Relation>
bool in_all(size_t samples, Relation holds) {
  for (size_t i = 0; i < samples; ++i) {
    if (!holds(i)) return false;
  }
  return true;
}

/// An argument that matches the launch, or a stride that is at least an extent.
void compare_with_extents(const SampledField& field, const std::vector<ir::Launch>& samples, Conditions& conditions) {
  for (unsigned axis = 0; axis < 3; ++axis) {
    const auto extent = [&](size_t i) -> int64_t { return samples[i].block.extent[axis]; };
    if (in_all(samples.size(), [&](size_t i) { return extent(i) == 1; })) continue;
    std::vector<std::string> forms;
    if (!field.counts_trips && in_all(samples.size(), [&](size_t i) { return field.values[i] == extent(i); }))
      forms.push_back(fmt::format("{} == blockDim.{}", field.name, "xyz"[axis]));
    if (field.places_shared && in_all(samples.size(), [&](size_t i) { return field.values[i] >= extent(i); }))
      forms.push_back(fmt::format("{} >= blockDim.{}", field.name, "xyz"[axis]));
    if (!forms.empty()) conditions.push_back(std::move(forms));
  }
}

}  // namespace

std::vector<SampledField> sampled_fields(const Subject& subject, const std::vector<ir::Launch>& samples) {
  const ir::Kernel& kernel = subject.kernel;
  const std::vector<bool> counts_trips = find_trip_counts(subject, false), repeats = find_trip_counts(subject, true),
                          places_shared = find_places(kernel);
  std::vector<SampledField> fields;
  for (const ir::ParameterUse& use : ir::parameter_uses(kernel)) {
    SampledField field{{use.parameter, use.offset}, use.width, name_of(kernel, use)};
    for (const ir::Launch& sample : samples) {
      const auto known = sample.parameters.find(field.place);
      if (known != sample.parameters.end() && known->second.width >= use.width && known->second.value != INT64_MIN)
        field.values.push_back(ir::wrap(known->second.value, use.width));
    }
    bool steers = false;
    for (ir::ValueId id = 0; id < kernel.instructions.size(); ++id) {
      if (kernel[id].op != ir::Op::Parameter ||
          ir::ParameterField(kernel[id].index, kernel[id].immediate) != field.place)
        continue;
      steers |= subject.slice.steers[id];
      field.counts_trips |= counts_trips[id] && !use.is_pointer;
      field.repeats |= repeats[id] && !use.is_pointer;
      field.places_shared |= places_shared[id] && !use.is_pointer;
    }
    if (steers && !kernel.parameters[use.parameter].is_float && field.values.size() == samples.size())
      fields.push_back(std::move(field));
  }
  return fields;
}

Conditions layout_conditions(const Subject& subject, std::vector<SampledField>& fields,
                             const std::vector<ir::Launch>& samples) {
  Conditions conditions;
  size_t comparisons = 0;
  const bool has_one_room = std::ranges::all_of(samples, [&](const ir::Launch& sample) {
    return sample.dynamic_shared_bytes == samples[0].dynamic_shared_bytes;
  });
  for (SampledField& field : fields) {
    const int64_t least = std::ranges::min(field.values);
    if (least < 0 || field.width < 16) continue;
    conditions.push_back({field.name + " >= 0"});
    if (least > 0) conditions.back().insert(conditions.back().begin(), field.name + " >= 1");
    uint64_t bits = 0;
    for (const int64_t value : field.values) bits |= value;
    std::vector<std::string> multiples;
    for (int zeros = bits == 0 ? 0 : std::min(std::countr_zero(bits), kMostTrailingZeros); zeros > 0; --zeros)
      multiples.push_back(fmt::format("{} % {} == 0", field.name, 1 << zeros));
    if (!multiples.empty()) conditions.push_back(std::move(multiples));
    compare_with_extents(field, samples, conditions);
    for (const SampledField& other : fields) {
      const auto is_at_least = [&](size_t i) { return field.values[i] >= other.values[i] && other.values[i] > 0; };
      if (field.places_shared && &other != &field && !other.repeats && in_all(samples.size(), is_at_least) &&
          comparisons++ < kMaxComparisons)
        conditions.push_back({fmt::format("{} >= {}", field.name, other.name)});
    }
    if ((!field.counts_trips && !field.places_shared) || ir::may_have_roles(subject.kernel)) continue;
    const size_t largest = std::ranges::max_element(field.values) - field.values.begin();
    const auto bound = find_array_bound(subject, field, samples[largest]);
    if (bound && has_one_room) conditions.push_back({fmt::format("{} <= {}", field.name, *bound)});
    field.repeats &= !bound || has_one_room;
  }
  return conditions;
}

Conditions pointer_conditions(const ir::Kernel& kernel, const std::vector<ir::Launch>& samples) {
  std::set<ir::ParameterField> tested;
  for (const ir::Instruction& step : kernel.instructions) {
    if (step.op != ir::Op::Eq || kernel.constant(step.operands[1]) != 0) continue;
    const ir::Instruction& read = kernel[step.operands[0]];
    if (read.op == ir::Op::Parameter && read.width == 64) tested.emplace(read.index, read.immediate);
  }
  Conditions conditions;
  for (const ir::ParameterUse& use : ir::parameter_uses(kernel)) {
    // A record has no addresses, but it has every zero. A launch with no grid was only described by a framework.
    const auto is_not_null = [&](const ir::Launch& sample) {
      return sample.grid && !sample.parameters.contains({use.parameter, use.offset});
    };
    if (tested.contains({use.parameter, use.offset}) && use.width == 64 && std::ranges::all_of(samples, is_not_null))
      conditions.push_back({name_of(kernel, use) + " != 0"});
  }
  return conditions;
}

}  // namespace syncprove::check
