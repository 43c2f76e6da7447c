// `check` and `explain`. Inputs are compiled a little ahead, their modules are parsed one at a time, and each kernel is
// a task of its own.
#include <fmt/core.h>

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
  const Inputs named{.paths = inputs.linked,
                     .architecture = inputs.architecture,
                     .compiler_flags = inputs.compiler_flags,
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
    while (!workers_.is_idle()) workers_.await_some();
    return collector_.finish();
  }

 private:
  struct Load {
    std::unique_ptr<ScratchFolder> scratch;
    std::optional<Loaded> loaded;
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
    for (const ptx::Function* kernel : kernels) start_kernel(module, *kernel);
    // Tasks that share our memory hold on to the module until they have run.
    if (!settings_.isolates) workers_.await_some();
  }

  void start_kernel(const std::shared_ptr<Module>& module, const ptx::Function& kernel) {
    report::Unchecked failure{module->origin.path, std::string(module->program.module().target),
                              std::string(kernel.name)};
    std::optional<Job> job;
    try {
      job = module->job_for(kernel, settings_.launch);
    } catch (const InputError& error) {
      failure.reason = error.what();
      return collector_.add_unchecked({failure}, module->origin.config);
    }
    const auto receive = [this, &slot = collector_.reserve(*job), failure,
                          too_large = past_memory_limit(*job, settings_.memory_mib),
                          view = settings_.shows_sass ? std::optional(machine_code_.view_of(*job))
                                                      : std::nullopt](Workers::Result result) {
      if (result.end == End::Failed || (result.end == End::OutOfMemory && !settings_.isolates)) {
        slot.unchecked.emplace_back(failure).reason = std::move(result.text);
      } else {
        slot.checked = result.end == End::Finished ? project::unpack<Checked>(std::move(result.text)) : too_large;
        slot.checked->entry.machine_code = view;
      }
      collector_.advance();
    };
    workers_.start([this, module, job = *job] { return project::pack(check_one(job)); }, receive,
                   settings_.memory_mib << 20);
    show(fmt::format("checking {} in {}", function_name(failure.kernel), failure.file));
  }

  Checked check_one(const Job& job) const {
    return check_job(job, settings_, [&](const check::Result& result, report::Entry& entry) {
      advise_fix(job, result, entry.kernel);
      if (explains_) entry.explanation = edit::explain(result);
      if (settings_.draws_pictures) entry.footprints = report::trace_footprints(*result.subject, entry.kernel.findings);
    });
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
