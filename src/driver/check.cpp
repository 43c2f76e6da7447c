// `check` and `explain`. Inputs are compiled a little ahead, their modules are parsed one at a time, and each kernel,
// with its twins, is a task of its own.
#include <fmt/core.h>

#include <utility>

#include "diagnose/report.h"
#include "driver/collector.h"
#include "driver/driver.h"
#include "driver/fix.h"
#include "driver/launch_flags.h"
#include "driver/sass.h"
#include "ptx/linking.h"
#include "ptx/parser.h"
#include "support/demangle.h"
#include "support/error.h"
#include "support/files.h"
#include "support/workers.h"

namespace syncprove::driver {
namespace {

using End = Workers::Result::End;

/// How many inputs for each job may lie compiled on the disk while an earlier one is awaited.
constexpr size_t kInputsAhead = 8;

/// Twins are sought among so many kernels at a time.
constexpr size_t kKernelsInView = 256;

report::Unchecked failure_of(const Module& module, const ptx::Function& kernel, std::string reason) {
  return {module.origin.path, std::string(module.program.module().target), std::string(kernel.name), std::move(reason)};
}

/// Like the other limits on work, the one on memory ends in `unproved`.
Checked past_memory_limit(const Job& job, uint64_t mib) {
  const std::string name(job.kernel->name);
  const ptx::Module& module = job.program->module();
  Checked checked{
      {.kernel = {.name = name, .display_name = function_name(name), .file = module.path, .shapes = job.options.blocks},
       .target = std::string(module.target),
       .definition = {job.kernel->ptx_line}},
      std::vector<std::string>(job.options.assumptions.size())};
  checked.entry.kernel.unproved.push_back(
      fmt::format("its analysis ran out of memory; the limit is {} MiB, which `--max-memory` raises", mib));
  return checked;
}

/// Throws InputError.
std::vector<ptx::Module> load_libraries(const Inputs& inputs, const Settings& settings) {
  std::vector<ptx::Module> libraries;
  if (inputs.linked.empty()) return libraries;
  // Otherwise nvcc drops the functions that only other modules call.
  std::vector<std::string> flags = inputs.compiler_flags;
  flags.insert(flags.begin(), "-rdc=true");
  const Inputs named{.paths = inputs.linked,
                     .architecture = inputs.architecture,
                     .compiler_flags = std::move(flags),
                     .config = inputs.config,
                     .finds_config = inputs.finds_config};
  for (const Input& input : find_inputs(named, false)) {
    if (input.kind == Input::Kind::Unreadable) throw InputError(input.failure);
    const ScratchFolder scratch;
    const Loaded loaded =
        load(input, scratch.path(), settings.uses_cache ? project::Reuse::Anywhere : project::Reuse::Never);
    for (const Origin& origin : loaded.modules) libraries.push_back(ptx::parse(read_ptx(input, origin), origin.path));
  }
  return libraries;
}

class Run {
 public:
  Run(const Inputs& inputs, const Settings& settings, const Listener& listener, bool explains)
      : inputs_(inputs),
        settings_(settings),
        listener_(listener),
        explains_(explains || settings.draws_pictures),
        filter_(inputs.kernel_pattern),
        found_(find_inputs(inputs, false)),
        libraries_(load_libraries(inputs, settings)),
        loads_(found_.size()),
        collector_(inputs, settings, listener, found_),
        workers_(settings.jobs, settings.isolates) {}

  report::Report run() {
    for (; current_ < found_.size(); ++current_) {
      if (!is_wanted(current_)) continue;
      show("reading " + found_[current_].path);
      while (!loads_[current_].loaded) load_ahead();
      check_input(*loads_[current_].loaded);
      loads_[current_] = {};
    }
    for (start_loners(); !workers_.is_idle(); start_loners()) workers_.await_some();
    return collector_.finish();
  }

 private:
  struct Load {
    std::unique_ptr<ScratchFolder> scratch;
    std::optional<Loaded> loaded;
  };

  struct Task {
    Job job;
    Collector::Slot* slot;
    std::optional<report::MachineView> view;
  };

  bool is_ours(size_t number) const {
    return !inputs_.shard || number % inputs_.shard->count + 1 == inputs_.shard->index;
  }
  /// Compiling is most of the cost of a source, so a shard takes it whole. Other inputs are shared out by kernel.
  bool is_wanted(size_t input) const { return !found_[input].is_compiled() || is_ours(input); }

  void show(const std::string& activity) const {
    const size_t done = collector_.kernels_done();
    listener_.progress(fmt::format("[{}/{}] {}{}", current_ + 1, found_.size(),
                                   done == 0 ? "" : fmt::format("{} done; ", done), activity));
  }

  void load_ahead() {
    next_load_ = std::max(next_load_, current_);
    const bool has_room =
        !workers_.is_full() && next_load_ < std::min(found_.size(), current_ + kInputsAhead * settings_.jobs);
    if (!has_room) return workers_.await_some();
    if (const size_t index = next_load_++; is_wanted(index)) start_load(found_[index], loads_[index]);
  }

  void start_load(const Input& input, Load& slot) {
    const auto fail = [&input, &slot](const std::string& reason) {
      slot.loaded = Loaded{.unchecked = {{input.path.empty() ? input.command.words[0] : input.path, {}, {}, reason}}};
    };
    const auto reuse = settings_.uses_cache ? project::Reuse::Anywhere : project::Reuse::Never;
    if (input.kind == Input::Kind::Unreadable) return fail(input.failure);
    if (!input.is_compiled() && input.kind != Input::Kind::Binary) return void(slot.loaded = load(input, {}, reuse));
    slot.scratch = std::make_unique<ScratchFolder>();
    workers_.start([&input, &slot, reuse] { return project::pack(load(input, slot.scratch->path(), reuse)); },
                   [&slot, fail](Workers::Result result) {
                     result.end == End::Finished ? void(slot.loaded = project::unpack<Loaded>(std::move(result.text)))
                                                 : fail(result.text);
                   });
  }

  void add_unchecked(std::vector<report::Unchecked> unchecked) {
    std::erase_if(unchecked, [&](const report::Unchecked& one) {
      return !is_ours(current_) || (!one.kernel.empty() && !filter_.selects(one.kernel));
    });
    collector_.add_unchecked(std::move(unchecked), found_[current_].config);
  }

  void check_input(Loaded& loaded) {
    const Input& input = found_[current_];
    add_unchecked(std::move(loaded.unchecked));
    kernel_number_ = current_;
    for (Origin& origin : loaded.modules) {
      origin.attach(input);
      report::Unchecked failure{origin.path, origin.compilation ? origin.compilation->target : ""};
      std::shared_ptr<Module> module;
      try {
        std::string text = read_ptx(input, origin);
        // Several targets of a build may compile one file alike, launch sites and all.
        if (input.kind == Input::Kind::Command &&
            !compiled_.insert(project::digest({origin.path, text, origin.own->text})).second)
          continue;
        if (!libraries_.empty()) text = ptx::link(ptx::parse(std::move(text), origin.path), libraries_);
        const bool is_plain = !explains_ && settings_.dumps.empty();
        module = std::make_shared<Module>(std::move(origin), std::move(text), settings_.uses_cache && is_plain);
      } catch (const std::exception& error) {
        failure.reason = describe_failure(error);
      }
      module ? check_module(module, found_.size() == 1 && loaded.modules.size() == 1) : add_unchecked({failure});
    }
  }

  void check_module(const std::shared_ptr<Module>& module, bool is_only) {
    std::vector<const ptx::Function*> kernels;
    for (const ptx::Function* kernel : module->program.kernels()) {
      if (filter_.selects(std::string(kernel->name)) && (found_[current_].is_compiled() || is_ours(kernel_number_++)))
        kernels.push_back(kernel);
    }
    collector_.begin_module(*module, is_only && kernels.size() == 1);
    if (settings_.shows_sass && !kernels.empty()) machine_code_.build(module->program.module(), inputs_.architecture);
    for (size_t first = 0; first < kernels.size(); first += kKernelsInView) {
      const auto in_view = std::span(kernels).subspan(first, std::min(kKernelsInView, kernels.size() - first));
      for (std::vector<Task>& tasks : group_twins(*module, in_view)) start(module, std::move(tasks));
    }
    // Tasks that share our memory hold on to the module until they have run.
    if (!settings_.isolates) workers_.await_some();
    start_loners();
  }

  std::vector<std::vector<Task>> group_twins(Module& module, std::span<const ptx::Function* const> kernels) {
    std::vector<std::vector<Task>> groups;
    std::map<uint64_t, size_t> by_likeness;
    for (const ptx::Function* kernel : kernels) {
      try {
        Job job = module.job_for(*kernel, settings_.launch);
        const bool may_share = kernels.size() > 1 && !explains_ && settings_.dumps.empty();
        const size_t index =
            may_share ? by_likeness.try_emplace(likeness_of(job), groups.size()).first->second : groups.size();
        Collector::Slot* slot = &collector_.reserve(job);
        auto view = settings_.shows_sass ? std::optional(machine_code_.view_of(job)) : std::nullopt;
        (index < groups.size() ? groups[index] : groups.emplace_back())
            .push_back({std::move(job), slot, std::move(view)});
      } catch (const InputError& error) {
        collector_.add_unchecked({failure_of(module, *kernel, error.what())}, module.origin.config);
      }
    }
    return groups;
  }

  void start(const std::shared_ptr<Module>& module, std::vector<Task> group) {
    const auto tasks = std::make_shared<const std::vector<Task>>(std::move(group));
    const auto receive = [this, module, tasks](Workers::Result result) {
      // Kernels that look alike may still differ, and one's failure says nothing of the others.
      if (result.end != End::Finished && tasks->size() > 1) {
        for (const Task& task : *tasks) loners_.emplace_back(module, task);
        return;
      }
      const bool has_failed = result.end == End::Failed || (result.end == End::OutOfMemory && !settings_.isolates);
      auto results = result.end == End::Finished ? project::unpack<std::vector<Checked>>(std::move(result.text))
                                                 : std::vector<Checked>();
      for (size_t i = 0; i < tasks->size(); ++i) {
        const auto& [job, slot, view] = (*tasks)[i];
        if (has_failed) {
          slot->unchecked.push_back(failure_of(*module, *job.kernel, result.text));
          continue;
        }
        slot->checked = results.empty() ? past_memory_limit(job, settings_.memory_mib) : std::move(results[i]);
        slot->checked->entry.machine_code = view;
      }
      collector_.advance();
    };
    workers_.start([this, tasks] { return project::pack(check_each(*tasks)); }, receive, settings_.memory_mib << 20);
    show(fmt::format("checking {} in {}", function_name(std::string(tasks->front().job.kernel->name)),
                     module->origin.path));
  }

  void start_loners() {
    while (!loners_.empty()) {
      for (auto& [module, task] : std::exchange(loners_, {})) start(module, {std::move(task)});
    }
  }

  std::vector<Checked> check_each(const std::vector<Task>& tasks) const {
    std::vector<Checked> results;
    TwinResults twins;
    for (const Task& task : tasks) {
      const auto extend = [&](const check::Result& result, report::Entry& entry) {
        advise_fix(task.job, result, entry.kernel);
        if (explains_) entry.explanation = edit::explain(result);
        if (settings_.draws_pictures)
          entry.footprints = report::trace_footprints(*result.subject, entry.kernel.findings);
      };
      results.push_back(check_job(task.job, settings_, extend, twins));
    }
    return results;
  }

  const Inputs& inputs_;
  const Settings& settings_;
  const Listener& listener_;
  const bool explains_;
  const KernelFilter filter_;
  const std::vector<Input> found_;
  const std::vector<ptx::Module> libraries_;
  std::vector<Load> loads_;
  Collector collector_;
  MachineCode machine_code_;
  std::set<std::string> compiled_;
  std::vector<std::pair<std::shared_ptr<Module>, Task>> loners_;  ///< Their group failed, so each is to run alone
  size_t current_ = 0, next_load_ = 0, kernel_number_ = 0;
  Workers workers_;  ///< Last, since its tasks use all the rest
};

}  // namespace

report::Report check(const Inputs& inputs, const Settings& settings, const Listener& listener) {
  validate(settings.launch);
  return Run(inputs, settings, listener, false).run();
}

report::Report explain(const Inputs& inputs, const Settings& settings, const Listener& listener) {
  validate(settings.launch);
  return Run(inputs, settings, listener, true).run();
}

report::Report check(const std::vector<Lowered>& kernels, const Settings& settings) {
  const check::Options options{.allowed_rules = options_from(settings.launch).allowed_rules,
                               .suggest_assumptions = false};
  report::Report report;
  for (const Lowered& kernel : kernels) {
    try {
      const check::Result result = check::check_kernel(kernel.lower(), options);
      report::Entry entry{diagnose::report_on(result, kernel.language)};
      entry.kernel.file = kernel.file;
      entry.definition = diagnose::locate(result.subject->kernel, result.subject->kernel.site);
      if (kernel.complete) kernel.complete(entry);
      entry.keep_lines_of(kernel.text);
      report.entries.push_back(std::move(entry));
    } catch (const std::exception& error) {
      report.unchecked.push_back({kernel.file, {}, kernel.name, describe_failure(error)});
    }
  }
  return report;
}

}  // namespace syncprove::driver
