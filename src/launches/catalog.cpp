#include "launches/catalog.h"

#include <algorithm>

#include "project/cache.h"
#include "ptx/parser.h"
#include "support/error.h"

namespace syncprove::launches {
namespace {

/// Of all that an analysis sees. It is made afresh from the record's PTX, so it may change from release to release.
std::string fingerprint(const ir::Kernel& code) {
  std::vector<int64_t> numbers;
  const auto add = [&](auto... values) { numbers.insert(numbers.end(), {static_cast<int64_t>(values)...}); };
  const auto add_all = [&](const auto& values) {
    add(values.size());
    numbers.insert(numbers.end(), values.begin(), values.end());
  };
  for (const ir::Instruction& step : code.instructions) {
    add(step.op, step.width, step.detail, step.index, step.immediate, step.memory.space, step.memory.bytes);
    add_all(step.operands);
  }
  for (const ir::Block& block : code.blocks) {
    add(block.exit, block.condition);
    for (const auto* list : {&block.phis, &block.body, &block.successors}) add_all(*list);
  }
  for (const ir::Variable& variable : code.variables) add(variable.space, variable.bytes);
  for (const ir::Parameter& parameter : code.parameters) add(parameter.bytes);
  for (const auto& shape : {code.required_shape, code.largest_shape, code.required_cluster})
    add_all(shape.value_or(ir::Shape{{0, 0, 0}}).extent);
  return project::digest({{reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof numbers[0]}});
}

}  // namespace

Match match_of(const Kernel& kernel) { return {kernel.is_cut ? Standing::Sampled : Standing::Recorded, kernel}; }

const std::map<std::string, std::string>& Catalog::fingerprints_of(const Module& module) const {
  const std::lock_guard lock(mutex_);
  if (const auto known = fingerprints_.find(&module); known != fingerprints_.end()) return known->second;
  std::map<std::string, std::string> made;
  if (!module.ptx.empty()) {
    const ptx::Program program(ptx::parse(module.ptx, "the record's PTX of " + module.file));
    for (const ptx::Function* kernel : program.kernels())
      made[std::string(kernel->name)] = fingerprint(program.lower(*kernel));
  }
  return fingerprints_[&module] = std::move(made);
}

Match Catalog::find(const ptx::Program& program, const ptx::Function& kernel) const {
  const std::string name(kernel.name);
  std::string own;
  Match match{Standing::NeverLaunched};
  std::optional<project::LaunchFlags> flags;
  for (const Module& module : record.modules) {
    const auto recorded = module.kernels.find(name);
    if (recorded == module.kernels.end()) continue;
    if (own.empty()) own = fingerprint(program.lower(kernel));
    match.standing = Standing::Stale;
    const auto& known = fingerprints_of(module);
    if (const auto found = known.find(name); found == known.end() || found->second != own) continue;
    match.kernel.samples.insert(recorded->second.samples.begin(), recorded->second.samples.end());
    match.kernel.is_cut |= recorded->second.is_cut;
    match.kernel.lacks_extremes |= recorded->second.lacks_extremes;
    const std::optional<Replay>& replay = recorded->second.replay;
    if (replay && (!match.kernel.replay || is_smaller(match.kernel.replay->sample.launch, replay->sample.launch)))
      match.kernel.replay = replay;
    // A framework may get one code from several specialisations, and only what they share is known of it.
    if (!flags) flags = recorded->second.flags;
    std::erase_if(*flags, [&](const auto& flag) { return std::ranges::count(recorded->second.flags, flag) == 0; });
  }
  if (!flags) return match;
  match.kernel.flags = std::move(*flags);
  return match_of(match.kernel);
}

std::vector<std::string> changed_sources(const Module& module) {
  std::vector<std::string> changed;
  for (const auto& [file, digest] : module.sources) {
    if (std::error_code absent;
        std::filesystem::is_regular_file(file, absent) && project::digest_of_file(file) != digest)
      changed.push_back(file);
  }
  return changed;
}

}  // namespace syncprove::launches
