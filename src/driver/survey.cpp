#include "driver/survey.h"

#include <fmt/core.h>

#include "diagnose/report.h"
#include "driver/launch_flags.h"
#include "driver/lowering.h"
#include "support/demangle.h"
#include "support/error.h"
#include "support/parallel.h"

namespace syncprove::driver {
namespace {

std::string cache_key(const Job& job, const ir::Kernel& kernel) {
  std::vector<std::string_view> parts{job.cache_key, kernel.name};
  for (const ir::Parameter& parameter : kernel.parameters) parts.emplace_back(parameter.source_name);
  return job.cache_key.empty() ? "" : project::digest(parts);
}

}  // namespace

void transfer(project::Archive& archive, Checked& x) { archive(x.entry, x.unknown_names); }

Checked check_job(const Job& job, const Settings& settings, const Extension& extend, TwinResults& twins) {
  const ptx::Module& module = job.program->module();
  ir::Kernel kernel = lower_with_names(*job.program, *job.kernel);
  const std::string key = cache_key(job, kernel);
  Checked checked;
  if (std::optional<std::string> known = key.empty() ? std::nullopt : project::recall(key)) {
    checked = project::unpack<Checked>(std::move(*known), job.origin->roots);
  } else {
    report::Entry& entry =
        checked.entry = {.target = std::string(module.target), .definition = diagnose::locate(kernel, kernel.site)};
    check::Options options = job.options;
    options.keeps_queries = settings.dumps.contains(diagnose::Dump::Queries);
    const check::Result& result = twins.check(job, std::move(kernel), options);
    entry.kernel = diagnose::report_on(result);
    entry.dump = diagnose::dump(result, settings.dumps);
    checked.unknown_names = result.unknown_names;
    if (extend) extend(result, entry);
    entry.keep_lines_of(*module.text);
    if (!key.empty()) project::remember(key, project::pack(checked, job.origin->roots));
  }
  checked.entry.kernel.file = module.path;
  return checked;
}

namespace {

std::vector<std::string> naming_texts(const check::Options& options) {
  std::vector<std::string> texts = options.assumptions;
  for (const std::string& name : options.dependences) texts.push_back("--depends-on " + name);
  return texts;
}

}  // namespace

AssumptionLedger::AssumptionLedger(const LaunchFlags& launch) : given_(naming_texts(options_from(launch))) {
  for (const std::string& text : given_) unused_[text];
}

void AssumptionLedger::add(const check::Options& options, Checked& checked) {
  std::vector<diagnose::Finding>& findings = checked.entry.kernel.findings;
  const std::vector<std::string> texts = naming_texts(options);
  for (size_t i = 0; i < checked.unknown_names.size(); ++i) {
    const std::string &text = texts[i], &unknown = checked.unknown_names[i];
    if (unknown.empty()) {
      unused_.erase(text);
    } else if (unused_.contains(text)) {
      unused_[text] = unknown;
    } else if (std::ranges::count(given_, text) == 0 && !findings.empty()) {
      // It is meant for this very kernel, so its absence may be why the kernel is not proved.
      findings[0].notes.push_back(fmt::format(
          "`{}` from syncprove.toml was not assumed: the kernel has no integer parameter `{}`", text, unknown));
    }
  }
}

std::string AssumptionLedger::complaint() const {
  if (unused_.empty()) return {};
  return fmt::format(
      "`{}`: no kernel has {} parameter `{}`. Source names need line information and the source file; "
      "`param2` is the third parameter, and `param0[8]` the field at byte 8 of the first",
      unused_.begin()->first, unused_.begin()->first.starts_with("--") ? "a pointer" : "an integer",
      unused_.begin()->second);
}

std::vector<report::Entry> check_all(const Workload& workload,
                                     const std::function<void(size_t, const check::Result&, report::Entry&)>& extend) {
  const std::vector<Job>& jobs = workload.jobs;
  std::vector<Checked> results(jobs.size());
  parallel_for(jobs.size(), workload.settings.jobs, [&](size_t i) {
    workload.listener.progress(
        fmt::format("[{}/{}] checking {}", i + 1, jobs.size(), function_name(std::string(jobs[i].kernel->name))));
    const auto extend_own = [&](const check::Result& result, report::Entry& entry) {
      if (extend) extend(i, result, entry);
    };
    TwinResults none;
    results[i] = check_job(jobs[i], workload.settings, extend_own, none);
  });
  AssumptionLedger assumptions(workload.settings.launch);
  std::vector<report::Entry> entries;
  for (size_t i = 0; i < jobs.size(); ++i) {
    assumptions.add(jobs[i].options, results[i]);
    entries.push_back(std::move(results[i].entry));
  }
  if (!workload.inputs.is_one_of_many && !assumptions.complaint().empty()) throw InputError(assumptions.complaint());
  return entries;
}

}  // namespace syncprove::driver
