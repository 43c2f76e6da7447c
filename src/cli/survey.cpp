#include "cli/survey.h"

#include <fmt/core.h>

#include "cli/input.h"
#include "cli/progress.h"
#include "support/demangle.h"
#include "support/error.h"
#include "support/parallel.h"

namespace syncprove::cli {
namespace {

/// An assumption may name a parameter that only some kernels have, but one that fits none is a mistake.
void require_assumptions_used(const check::Options& options,
                              const std::vector<std::vector<std::string>>& unknown_names) {
  for (size_t i = 0; i < options.assumptions.size(); ++i) {
    if (std::any_of(unknown_names.begin(), unknown_names.end(), [&](const auto& names) { return names[i].empty(); }))
      continue;
    throw InputError(fmt::format(
        "`{}`: no kernel has an integer parameter `{}`. Source names need line information and the source file; "
        "`param2` is the third parameter, and `param0[8]` the field at byte 8 of the first",
        options.assumptions[i], unknown_names[0][i]));
  }
}

}  // namespace

Workload::Workload(const Request& request) : programs(request.paths.size()) {
  Progress progress;
  parallel_for(programs.size(), request.jobs, [&](size_t i) {
    progress.show(fmt::format("[{}/{}] reading {}", i + 1, programs.size(), request.paths[i]));
    programs[i] = load_program(request.paths[i], request);
  });
  for (const auto& program : programs) {
    for (const ptx::Function* kernel : select_kernels(*program, request))
      jobs.push_back({program.get(), kernel, request.options});
  }
  if (!jobs.empty()) return;
  const std::string where = programs.size() == 1 ? request.paths[0] : "the inputs";
  throw InputError(request.kernel_pattern.empty()
                       ? fmt::format("no kernel in {}; a template must be instantiated to be checked", where)
                       : fmt::format("no kernel in {} matches `--kernel {}`", where, request.kernel_pattern));
}

std::vector<report::Entry> check_all(const std::vector<Job>& jobs, const Request& request,
                                     const std::function<void(size_t, const check::Result&, report::Entry&)>& extend) {
  Progress progress;
  std::vector<report::Entry> entries(jobs.size());
  std::vector<std::vector<std::string>> unknown_names(jobs.size());
  parallel_for(jobs.size(), request.jobs, [&](size_t i) {
    const ptx::Program* program = jobs[i].program;
    const ptx::Function* kernel = jobs[i].kernel;
    progress.show(fmt::format("[{}/{}] checking {}", i + 1, jobs.size(), function_name(std::string(kernel->name))));
    const check::Result result = check::check_kernel(lower_with_names(*program, *kernel), jobs[i].options);
    unknown_names[i] = result.unknown_names;
    entries[i] = {.kernel = result.report, .input = program->module().text};
    entries[i].kernel.file = program->module().path;
    if (extend) extend(i, result, entries[i]);
  });
  require_assumptions_used(request.options, unknown_names);
  return entries;
}

}  // namespace syncprove::cli
