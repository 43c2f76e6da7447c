#include "driver/workload.h"

#include <fmt/core.h>

#include "driver/driver.h"
#include "support/error.h"
#include "support/files.h"
#include "support/parallel.h"

namespace syncprove::driver {
namespace {

std::vector<std::unique_ptr<Module>> read_modules(const Input& input, const Settings& settings) {
  if (input.kind == Input::Kind::Binary)
    throw InputError(fmt::format("{} is a binary file, which cannot be edited", input.path));
  std::optional<ScratchFolder> scratch;
  Loaded loaded = load(input, input.is_compiled() ? scratch.emplace().path() : "",
                       settings.uses_cache ? project::Reuse::Here : project::Reuse::Never);
  if (!loaded.unchecked.empty()) throw InputError(loaded.unchecked[0].reason);
  std::vector<std::unique_ptr<Module>> modules;
  for (Origin& origin : loaded.modules) {
    origin.attach(input);
    std::string text = read_ptx(input, origin);
    modules.push_back(std::make_unique<Module>(std::move(origin), std::move(text), false));
  }
  return modules;
}

}  // namespace

Workload::Workload(Inputs asked, Settings chosen, Edited edited, Listener hearing)
    : inputs(std::move(asked)), settings(std::move(chosen)), listener(std::move(hearing)) {
  validate(settings.launch);
  const KernelFilter filter(inputs.kernel_pattern);
  std::vector<Input> found = find_inputs(inputs, edited == Edited::Ptx);
  if (edited == Edited::Source)
    std::erase_if(found, [](const Input& input) { return input.was_found && input.kind == Input::Kind::Ptx; });
  std::vector<std::vector<std::unique_ptr<Module>>> by_input(found.size());
  parallel_for(found.size(), settings.jobs, [&](size_t i) {
    listener.progress(fmt::format("[{}/{}] reading {}", i + 1, found.size(), found[i].path));
    by_input[i] = read_modules(found[i], settings);
  });
  std::set<std::pair<std::filesystem::path, std::vector<project::Words>>> compiled;
  for (auto& some : by_input) {
    for (std::unique_ptr<Module>& module : some) {
      const auto& compilation = module->origin.compilation;
      if (compilation && !compiled.emplace(compilation->folder, compilation->steps).second) continue;
      for (const ptx::Function* kernel : module->program.kernels()) {
        if (filter.selects(std::string(kernel->name))) {
          jobs.push_back(module->job_for(*kernel, settings.launch));
        } else if (edited == Edited::Source) {
          bystanders.push_back(module->job_for(*kernel, {}));
        }
      }
      modules.push_back(std::move(module));
    }
  }
  for (std::vector<Job>* some : {&jobs, &bystanders}) {
    for (Job& job : *some) job.options.may_narrow_to_samples = false;
  }
  if (jobs.empty() && !inputs.is_one_of_many) throw InputError(describe_lack_of_kernels(inputs));
}

}  // namespace syncprove::driver
