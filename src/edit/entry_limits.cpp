#include "edit/entry_limits.h"

#include <fmt/core.h>

#include "edit/planner.h"

namespace syncprove::edit {

std::optional<check::Result> limit_for_edits(const check::Result& result) {
  if (result.verdict_in_block() != check::Verdict::Proved || result.subject->kernel.sync_points.empty())
    return std::nullopt;
  std::map<std::string, int64_t> limits;
  for (const auto& analysis : result.analyses) {
    for (const auto& [name, limit] : analysis->graph.limits) {
      int64_t& lowest = limits.try_emplace(name, limit).first->second;
      lowest = std::min(lowest, limit);
    }
  }
  if (limits.empty()) return std::nullopt;
  check::Options options = result.options;
  options.blocks = result.shapes;
  if (result.shape_is_guess) options.blocks.resize(1);
  options.suggest_assumptions = options.seeks_unwritten_reads = false;
  for (const auto& [name, limit] : limits) options.entry_limits.push_back(fmt::format("{} <= {}", name, limit));
  check::Result limited = check::check_kernel(result.subject->kernel, options);
  limited.shape_is_guess = result.shape_is_guess;
  const auto gain = [](const check::Result& one) { return gain_of(*one.subject, Planner(one).plan_for_guess()); };
  const uint64_t with_limits = gain(limited);
  return with_limits > 0 && with_limits > gain(result) ? std::optional(std::move(limited)) : std::nullopt;
}

}  // namespace syncprove::edit
