#include "cli/survey.h"

#include <fmt/core.h>

#include "cli/input.h"
#include "cli/progress.h"
#include "diagnose/report.h"
#include "project/cache.h"
#include "support/demangle.h"
#include "support/error.h"
#include "support/parallel.h"

namespace syncprove::cli {
namespace {

/// An assumption may name a parameter that only some kernels have, but one that fits none is a mistake.
void require_assumptions_used(const std::vector<Job>& jobs, const std::vector<std::vector<std::string>>& unknown_names,
                              const Request& request) {
  for (const std::string& text : request.options.assumptions) {
    std::string unknown;
    bool is_used = false;
    for (size_t job = 0; job < jobs.size(); ++job) {
      const std::vector<std::string>& own = jobs[job].options.assumptions;
      if (const auto at = std::find(own.begin(), own.end(), text); at != own.end())
        unknown = unknown_names[job][at - own.begin()];
      is_used |= unknown.empty();
    }
    if (is_used) continue;
    throw InputError(fmt::format(
        "`{}`: no kernel has an integer parameter `{}`. Source names need line information and the source file; "
        "`param2` is the third parameter, and `param0[8]` the field at byte 8 of the first",
        text, unknown));
  }
}

/// One from syncprove.toml is meant for this very kernel, so its absence may be why the kernel is not proved.
void remark_on_unused(const Job& job, const std::vector<std::string>& unknown_names, const Request& request,
                      diagnose::KernelReport& report) {
  const std::vector<std::string>& given = request.options.assumptions;
  for (size_t i = 0; i < unknown_names.size() && !report.findings.empty(); ++i) {
    const std::string& text = job.options.assumptions[i];
    if (!unknown_names[i].empty() && std::find(given.begin(), given.end(), text) == given.end())
      report.findings[0].notes.push_back(
          fmt::format("`{}` from syncprove.toml was not assumed: the kernel has no integer parameter `{}`", text,
                      unknown_names[i]));
  }
}

std::string cache_key(const Job& job, const ir::Kernel& kernel, const Request& request) {
  if (job.cache_key.empty() || request.command != Command::Check || request.format == Format::Html ||
      !request.dumps.empty())
    return {};
  std::vector<std::string_view> parts{job.cache_key, kernel.name};
  for (const ir::Parameter& parameter : kernel.parameters) parts.emplace_back(parameter.source_name);
  return project::digest(parts);
}

}  // namespace

std::vector<report::Entry> check_all(const std::vector<Job>& jobs, const Request& request,
                                     const std::function<void(size_t, const check::Result&, report::Entry&)>& extend) {
  Progress progress;
  std::vector<report::Entry> entries(jobs.size());
  std::vector<std::vector<std::string>> unknown_names(jobs.size());
  parallel_for(jobs.size(), request.jobs, [&](size_t i) {
    const Job& job = jobs[i];
    const ptx::Module& module = job.program->module();
    report::Entry& entry = entries[i] = {.input = module.text, .target = std::string(module.target)};
    progress.show(fmt::format("[{}/{}] checking {}", i + 1, jobs.size(), function_name(std::string(job.kernel->name))));
    ir::Kernel kernel = lower_with_names(*job.program, *job.kernel);
    entry.definition = diagnose::locate(kernel, kernel.site);
    const std::string key = cache_key(job, kernel, request);
    std::optional<project::Checked> known = key.empty() ? std::nullopt : project::recall_check(key);
    if (known) {
      entry.kernel = std::move(known->report);
      unknown_names[i] = std::move(known->unknown_names);
    } else {
      check::Options options = job.options;
      options.keeps_queries = request.dumps.contains(diagnose::Dump::Queries);
      const check::Result result = check::check_kernel(std::move(kernel), options);
      entry.kernel = diagnose::report_on(result);
      entry.dump = diagnose::dump(result, request.dumps);
      unknown_names[i] = result.unknown_names;
      if (extend) extend(i, result, entry);
      if (!key.empty()) project::remember_check(key, {entry.kernel, unknown_names[i]});
    }
    entry.kernel.file = module.path;
    remark_on_unused(job, unknown_names[i], request, entry.kernel);
  });
  if (!request.is_one_of_many) require_assumptions_used(jobs, unknown_names, request);
  return entries;
}

}  // namespace syncprove::cli
