#include "driver/restructure.h"

#include <fmt/core.h>

#include <mutex>

#include "diagnose/report.h"
#include "driver/lowering.h"
#include "gpu/machine_code.h"
#include "ptx/parser.h"
#include "restructure/listing.h"
#include "restructure/restructure.h"
#include "support/demangle.h"
#include "support/error.h"
#include "support/parallel.h"

namespace syncprove::driver {
namespace {

/// Asks ptxas once for a whole module, and only if some kernel needs to know.
class RegisterCounts {
 public:
  explicit RegisterCounts(const ptx::Module& module) : module_(module) {}

  unsigned of(std::string_view kernel) {
    const std::lock_guard lock(mutex_);
    try {
      if (!std::exchange(has_asked_, true) && gpu::has_assembler())
        usage_ = gpu::assemble(*module_.text, std::string(module_.target), false).usage;
    } catch (const InputError&) {
      // With no count, the cap is the one that admits every block.
    }
    return usage_[std::string(kernel)].registers;
  }

 private:
  const ptx::Module& module_;
  std::mutex mutex_;
  bool has_asked_ = false;
  std::map<std::string, gpu::Assembly::Usage> usage_;
};

restructure::Settings settings_from(const Optimization& flags, RegisterCounts& registers) {
  restructure::Settings settings{
      .ignores_cost = flags.ignores_cost,
      .may_grow_dynamic = flags.grows_shared,
      .count_registers = [&registers](std::string_view kernel) { return registers.of(kernel); }};
  const auto& names = restructure::kPassNames;
  for (const std::string& name : flags.skipped)
    settings.skipped.insert(
        static_cast<restructure::Pass>(std::find(names.begin(), names.end(), name) - names.begin()));
  return settings;
}

restructure::Outcome pin(const Job& job, const std::vector<std::string>& entry_limits,
                         const restructure::Settings& settings, report::Entry& entry) {
  if (entry.kernel.verdict != check::Verdict::Proved || entry.kernel.shape_is_guess) return {};
  check::Options options = job.options;
  options.entry_limits = entry_limits;
  restructure::Outcome outcome =
      restructure::restructure(job.program->module(), *job.kernel, lower_with_names, options, settings);
  if (outcome.definition.empty()) return outcome;
  entry.kernel.assumptions = std::move(outcome.assumptions);
  entry.edit_remark = "a launch that breaks the given shape or assumptions now fails";
  return outcome;
}

/// No launch comes to rest on the recorded arguments, so the verdict may, as that of `check` does.
restructure::Outcome specialise(const Job& job, const restructure::Settings& settings, report::Entry& entry) {
  if (entry.kernel.verdict != check::Verdict::Proved && !job.options.recorded.empty()) {
    check::Options options = job.options;
    options.may_narrow_to_samples = true;
    entry.kernel = diagnose::report_on(check::check_kernel(lower_with_names(*job.program, *job.kernel), options));
    entry.kernel.file = job.program->module().path;
  }
  if (entry.kernel.verdict == check::Verdict::Faulty) return {};
  restructure::Outcome outcome =
      restructure::restructure(job.program->module(), *job.kernel, lower_with_names, job.options, settings);
  if (!outcome.definition.empty()) entry.edit_remark = "any launch that no version serves runs the old code";
  return outcome;
}

}  // namespace

Rewritten optimize_at_level(const Workload& workload, const Optimization& optimization) {
  if (optimization.level < 2) return optimize_module(workload);
  const ptx::Module& module = workload.modules[0]->program.module();
  RegisterCounts registers(module);
  const restructure::Settings settings = settings_from(optimization, registers);
  const auto has_versions = [&](const Job& job) { return restructure::has_versions(job.options, settings); };
  Rewritten result = optimize_module(workload, has_versions);
  std::vector<std::string> definitions(workload.jobs.size());
  parallel_for(definitions.size(), workload.settings.jobs, [&](size_t i) {
    const Job& job = workload.jobs[i];
    report::Entry& entry = result.entries[i];
    workload.listener.progress(
        fmt::format("[{}/{}] restructuring {}", i + 1, definitions.size(), function_name(entry.kernel.name)));
    restructure::Outcome outcome =
        has_versions(job) ? specialise(job, settings, entry) : pin(job, result.entry_limits[i], settings, entry);
    entry.restructurings = std::move(outcome.restructurings);
    if (outcome.definition.empty()) return;
    entry.edits = std::move(outcome.edits);
    entry.dynamic_shared_bytes = outcome.dynamic_bytes;
    definitions[i] = std::move(outcome.definition);
  });
  const ptx::Program edited(ptx::parse(result.ptx, module.path));
  for (size_t i = definitions.size(); i-- > 0;) {
    if (definitions[i].empty()) continue;
    const ptx::Span old =
        restructure::definition_of(edited.module(), *edited.find_function(workload.jobs[i].kernel->name));
    result.ptx.replace(old.begin, old.end - old.begin, definitions[i]);
  }
  return result;
}

}  // namespace syncprove::driver
