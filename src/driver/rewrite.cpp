#include <fmt/core.h>

#include "driver/driver.h"
#include "driver/fix.h"
#include "driver/record_use.h"
#include "driver/restructure.h"
#include "driver/silence.h"
#include "driver/source/source_edits.h"
#include "driver/unused_tables.h"
#include "restructure/pass.h"
#include "support/error.h"

namespace syncprove::driver {
namespace {

Rewrite conclude(const Workload& workload, Rewrite rewrite) {
  Silencer silencer(workload.settings);
  UnusedTables tables;
  RecordUse record_use;
  for (const auto& module : workload.modules) {
    silencer.read_baseline(*module->origin.config);
    silencer.read_comments(module->program.module());
    tables.add(module->origin.config);
  }
  for (size_t i = 0; i < workload.jobs.size(); ++i) {
    const Job& job = workload.jobs[i];
    report::Entry& entry = rewrite.report.entries[i];
    entry.keep_lines_of(*job.program->module().text);
    silencer.silence(entry, *job.origin->config);
    tables.note_use(job);
    record_use.note(job);
  }
  record_use.remark(workload.inputs, rewrite.report.remarks);
  // A comment or a baseline entry that an edit has made needless is no mistake yet.
  silencer.finish(rewrite.report, false, false);
  if (!workload.inputs.is_one_of_many && workload.inputs.kernel_pattern.empty())
    tables.remark(workload.inputs, rewrite.report.remarks);
  for (const report::Entry& entry : rewrite.report.entries) workload.listener.kernel(entry, workload.jobs.size() == 1);
  return rewrite;
}

template <class Edit>
Rewrite rewrite_ptx(const Workload& workload, Edit edit) {
  if (workload.modules.size() > 1)
    throw InputError("one run writes one PTX module, for one target; `--diff` and `--write` edit the sources of many");
  if (workload.jobs.empty()) return {};
  Rewritten result = edit(workload);
  return conclude(workload, {{std::move(result.entries)}, std::move(result.ptx)});
}

}  // namespace

void validate(const Optimization& optimization) {
  if (optimization.level != 1 && optimization.level != 2)
    throw InputError(fmt::format("there is no -O{}; the levels are -O1 and -O2", optimization.level));
  if (optimization.level == 1 &&
      (!optimization.skipped.empty() || optimization.ignores_cost || optimization.grows_shared))
    throw InputError("`--skip`, `--ignore-cost` and `--grow-shared` need -O2");
  for (const std::string& name : optimization.skipped) {
    if (std::ranges::count(restructure::kPassNames, name) == 0)
      throw InputError(fmt::format("`--skip {}`: there is no such restructuring", name));
  }
}

Rewrite optimize(const Inputs& inputs, const Settings& settings, const Optimization& optimization,
                 const Listener& listener) {
  validate(optimization);
  return rewrite_ptx({inputs, settings, Edited::Ptx, listener},
                     [&](const Workload& workload) { return optimize_at_level(workload, optimization); });
}

Rewrite fix(const Inputs& inputs, const Settings& settings, const Listener& listener) {
  return rewrite_ptx({inputs, settings, Edited::Ptx, listener}, fix_module);
}

Rewrite optimize_source(const Inputs& inputs, const Settings& settings, SourceOutput output, const Listener& listener) {
  const Workload workload(inputs, settings, Edited::Source, listener);
  return conclude(workload, edit_sources(workload, Goal::Optimize, output));
}

Rewrite fix_source(const Inputs& inputs, const Settings& settings, SourceOutput output, const Listener& listener) {
  const Workload workload(inputs, settings, Edited::Source, listener);
  return conclude(workload, edit_sources(workload, Goal::Fix, output));
}

}  // namespace syncprove::driver
