#include "restructure/versions.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "ir/closure.h"
#include "ir/passes.h"
#include "ir/print.h"

namespace syncprove::restructure {
namespace {

using ir::Op;

constexpr size_t kMaxVersions = 6;

/// By value: whether it follows from the thread, the block's shape and these fields alone.
std::vector<bool> find_settled_values(const ir::Kernel& kernel, const std::set<ir::ParameterField>& sampled) {
  const auto is_open = [&](ir::ValueId id) {
    const ir::Instruction& step = kernel[id];
    const auto builtin = static_cast<ir::Builtin>(step.detail);
    if (step.op == Op::Parameter) return !sampled.contains({step.index, step.immediate});
    if (step.op == Op::Builtin)
      return builtin != ir::Builtin::ThreadIndex && builtin != ir::Builtin::BlockSize && builtin != ir::Builtin::Lane;
    return step.op == Op::Float ||
           !(ir::is_arithmetic(step.op) || step.op == Op::Constant || step.op == Op::Phi || step.op == Op::AddressOf);
  };
  std::vector<bool> settled =
      ir::derived_values(kernel, ir::users_of(kernel), is_open, [](ir::ValueId) { return true; });
  settled.flip();
  return settled;
}

/// The fields that settle a comparison, a divisor or a shared address. A stride or a count of rows settles none, and
/// fixing it would only make a version serve fewer launches.
std::vector<ir::ParameterUse> find_deciding_fields(const ir::Kernel& kernel, const std::vector<ir::Launch>& launches) {
  std::set<ir::ParameterField> sampled;
  for (const ir::Launch& launch : launches) {
    for (const auto& [field, fixed] : launch.parameters) sampled.insert(field);
  }
  const std::vector<bool> settled = find_settled_values(kernel, sampled);
  std::vector<ir::ValueId> roots;
  for (const ir::Block& block : kernel.blocks) {
    for (const ir::ValueId id : block.body) {
      const ir::Instruction& step = kernel[id];
      const bool divides = step.op == Op::SDiv || step.op == Op::UDiv || step.op == Op::SRem || step.op == Op::URem;
      const bool is_shared = ir::is_access(step.op) && step.memory.space == ir::Space::Shared;
      const ir::ValueId root = divides           ? step.operands[1]
                               : is_shared       ? step.operands[0]
                               : step.width == 1 ? id
                                                 : ir::kNone;
      if (root != ir::kNone && settled[root]) roots.push_back(root);
    }
  }
  std::set<ir::ParameterField> deciding;
  ir::closure(kernel, std::move(roots), [&](ir::ValueId id, auto& work) {
    if (kernel[id].op == Op::Parameter) deciding.emplace(kernel[id].index, kernel[id].immediate);
    work.insert(work.end(), kernel[id].operands.begin(), kernel[id].operands.end());
  });
  std::vector<ir::ParameterUse> uses = ir::parameter_uses(kernel);
  std::erase_if(uses, [&](const ir::ParameterUse& use) { return !deciding.contains({use.parameter, use.offset}); });
  return uses;
}

std::optional<int64_t> value_in(const ir::Launch& launch, const ir::ParameterUse& use) {
  const auto found = launch.parameters.find({use.parameter, use.offset});
  const bool is_known =
      found != launch.parameters.end() && found->second.width == use.width && found->second.value != INT64_MIN;
  return is_known ? std::optional(found->second.value) : std::nullopt;
}

/// What the entry can test, with the most dynamic shared memory that such a launch had.
using Kinds = std::map<ir::Launch, std::optional<uint64_t>>;

Kinds sort_launches(const ir::Kernel& kernel, const std::vector<ir::Launch>& launches,
                    const std::vector<ir::ParameterUse>& fields) {
  Kinds kinds;
  for (const ir::Launch& launch : launches) {
    ir::Launch kind{.block = launch.block, .cluster = ir::reaches_peers(kernel) ? launch.cluster : std::nullopt};
    for (const ir::ParameterUse& use : fields) {
      if (const auto value = value_in(launch, use)) kind.parameters[{use.parameter, use.offset}] = {use.width, *value};
    }
    kinds[kind] = std::max(kinds[kind], launch.dynamic_shared_bytes);
  }
  return kinds;
}

Version version_for(const ir::Kernel& kernel, const Kinds::value_type& kind, check::Options options) {
  const auto& [launch, dynamic_bytes] = kind;
  options.recorded.clear();
  options.blocks = {launch.block};
  if (!options.cluster) options.cluster = launch.cluster;
  if (!options.dynamic_shared_bytes) options.dynamic_shared_bytes = dynamic_bytes;
  std::vector<std::string> equations;
  for (const auto& [field, fixed] : launch.parameters) {
    const ir::Parameter& parameter = kernel.parameters[field.first];
    std::string name = parameter.source_name.empty() ? fmt::format("param{}", field.first) : parameter.source_name;
    if (fixed.width != 8 * parameter.bytes) name += fmt::format("[{}]", field.second);
    equations.push_back(fmt::format("{} == {}", name, fixed.value));
  }
  options.assumptions.insert(options.assumptions.end(), equations.begin(), equations.end());
  return {std::move(options), fmt::format("a version serves blocks of {} threads{}{}", ir::shape_text(launch.block),
                                          equations.empty() ? "" : " with ", fmt::join(equations, ", "))};
}

}  // namespace

std::vector<Version> choose_versions(const ir::Kernel& kernel, const check::Options& options) {
  std::vector<ir::Launch> launches = options.recorded;
  for (const ir::Shape block : options.blocks) {
    if (std::ranges::count(launches, block, &ir::Launch::block) == 0) launches.push_back({block});
  }
  std::vector<ir::ParameterUse> fields = find_deciding_fields(kernel, launches);
  const auto count_values = [&](const ir::ParameterUse& use) {
    std::set<std::optional<int64_t>> values;
    for (const ir::Launch& launch : launches) values.insert(value_in(launch, use));
    return values.size();
  };
  Kinds kinds;
  while ((kinds = sort_launches(kernel, launches, fields)).size() > kMaxVersions && !fields.empty())
    fields.erase(std::ranges::max_element(fields, {}, count_values));
  std::vector<Version> versions;
  // One that fixes less would shadow the others.
  for (size_t fixed = fields.size() + 1; fixed-- > 0;) {
    for (const Kinds::value_type& kind : kinds) {
      if (kind.first.parameters.size() == fixed && versions.size() < kMaxVersions)
        versions.push_back(version_for(kernel, kind, options));
    }
  }
  return versions;
}

}  // namespace syncprove::restructure
