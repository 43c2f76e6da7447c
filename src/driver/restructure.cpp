#include "driver/restructure.h"

#include <fmt/core.h>

#include "driver/lowering.h"
#include "ptx/parser.h"
#include "restructure/listing.h"
#include "restructure/restructure.h"
#include "support/demangle.h"
#include "support/parallel.h"

namespace syncprove::driver {
namespace {

restructure::Settings settings_from(const Optimization& flags) {
  restructure::Settings settings{.ignores_cost = flags.ignores_cost, .may_grow_dynamic = flags.grows_shared};
  const auto& names = restructure::kPassNames;
  for (const std::string& name : flags.skipped)
    settings.skipped.insert(
        static_cast<restructure::Pass>(std::find(names.begin(), names.end(), name) - names.begin()));
  return settings;
}

void report_on(restructure::Outcome& outcome, report::Entry& entry) {
  entry.restructurings = std::move(outcome.restructurings);
  if (outcome.definition.empty()) return;
  entry.edits = std::move(outcome.edits);
  entry.kernel.assumptions = std::move(outcome.assumptions);
  entry.dynamic_shared_bytes = outcome.dynamic_bytes;
  entry.edit_remark = "a launch that breaks the given shape or assumptions now fails";
}

}  // namespace

Rewritten optimize_at_level(const Workload& workload, const Optimization& optimization) {
  Rewritten result = optimize_module(workload);
  if (optimization.level < 2) return result;
  const restructure::Settings settings = settings_from(optimization);
  std::vector<std::string> definitions(workload.jobs.size());
  parallel_for(definitions.size(), workload.settings.jobs, [&](size_t i) {
    const Job& job = workload.jobs[i];
    report::Entry& entry = result.entries[i];
    entry.restructurings.emplace();
    if (entry.kernel.verdict != check::Verdict::Proved || entry.kernel.shape_is_guess) return;
    workload.listener.progress(
        fmt::format("[{}/{}] restructuring {}", i + 1, definitions.size(), function_name(entry.kernel.name)));
    check::Options options = job.options;
    options.entry_limits = result.entry_limits[i];
    restructure::Outcome outcome =
        restructure::restructure(job.program->module(), *job.kernel, lower_with_names, options, settings);
    report_on(outcome, entry);
    definitions[i] = std::move(outcome.definition);
  });
  const ptx::Program edited(ptx::parse(result.ptx, workload.modules[0]->program.module().path));
  for (size_t i = definitions.size(); i-- > 0;) {
    if (definitions[i].empty()) continue;
    const ptx::Span old =
        restructure::definition_of(edited.module(), *edited.find_function(workload.jobs[i].kernel->name));
    result.ptx.replace(old.begin, old.end - old.begin, definitions[i]);
  }
  return result;
}

}  // namespace syncprove::driver
