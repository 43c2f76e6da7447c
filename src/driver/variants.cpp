#include "driver/variants.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "diagnose/report.h"
#include "driver/launch_flags.h"
#include "driver/lowering.h"
#include "driver/restructure.h"
#include "ir/async.h"
#include "ir/print.h"
#include "ptx/parser.h"
#include "restructure/restructure.h"
#include "support/error.h"
#include "support/files.h"

namespace syncprove::driver {
namespace {

using timing::Variant;

ir::Shape required_grid(const LaunchFlags& launch) {
  const std::optional<ir::Shape> grid = options_from(launch).grid;
  if (!grid) throw InputError("timing needs `--grid`");
  return *grid;
}

/// An edit that rested on the grid would test it in every launch, and that would be timed too.
Workload workload_for(Inputs inputs, Settings settings, const std::string& path) {
  inputs.paths = {path};
  settings.launch.erase("grid");
  return {std::move(inputs), std::move(settings), Edited::Ptx};
}

void require_one_kernel(size_t count, const std::string& path) {
  if (count == 0) throw InputError(fmt::format("no kernel in {} matches", path));
  if (count > 1) throw InputError(fmt::format("{} has {} kernels; choose one with `--kernel`", path, count));
}

/// A cluster of one block needs no attribute, which older devices would refuse.
std::optional<ir::Shape> cluster_of(const check::Options& options) {
  return options.cluster && options.cluster->threads() > 1 ? options.cluster : std::nullopt;
}

}  // namespace

LaunchFlags RecordedKernel::flags() const {
  const ir::Launch& launch = timed.sample.launch;
  LaunchFlags flags{{"block", {ir::shape_flag(launch.block)}}};
  if (launch.grid) flags["grid"] = {ir::shape_flag(*launch.grid)};
  if (launch.dynamic_shared_bytes) flags["shared"] = {std::to_string(*launch.dynamic_shared_bytes)};
  if (launch.cluster && launch.cluster->threads() > 1) flags["cluster"] = {ir::shape_flag(*launch.cluster)};
  return flags;
}

/// The variants may be other code than was recorded, so they are given the launches here.
check::Options Contestant::take_recording(const std::optional<RecordedKernel>& recording) {
  require_one_kernel(workload_.jobs.size(), workload_.inputs.paths[0]);
  check::Options& options = workload_.jobs[0].options;
  if (options.blocks.size() > 1 || (options.blocks.empty() && !job().kernel->reqntid))
    throw InputError("timing needs one `--block`");
  if (!recording) return options;
  check::Options timed = options;
  ir::Launch launch = recording->timed.sample.launch;
  const bool is_as_recorded =
      options.blocks == std::vector{launch.block} && options.dynamic_shared_bytes == launch.dynamic_shared_bytes;
  launch.block = options.blocks.at(0), launch.grid = grid_, launch.dynamic_shared_bytes = options.dynamic_shared_bytes;
  options.recorded = is_as_recorded ? recording->launches : std::vector{launch};
  if (is_as_recorded) options.blocks.clear(), options.dynamic_shared_bytes.reset();
  if (recording->timed.arguments.empty()) launch.parameters.clear();
  timed.recorded = {launch};
  timed.may_narrow_to_samples = true;
  return timed;
}

Contestant::Contestant(Inputs inputs, Settings settings, const std::string& path,
                       const std::optional<RecordedKernel>& recording)
    : grid_(required_grid(settings.launch)),
      workload_(workload_for(std::move(inputs), std::move(settings), path)),
      timed_(take_recording(recording)),
      result_(check::check_kernel(lower_with_names(*job().program, *job().kernel), timed_)) {
  original_ = with_text(path, *job().program->module().text);
  for (const diagnose::Finding& finding : diagnose::report_on(result_).findings) {
    if (finding.severity == diagnose::Severity::Error &&
        (finding.rule == "deadlock" || finding.rule == "divergent-barrier" || finding.rule == "mbarrier-misuse" ||
         finding.rule == "warp-mask"))
      original_.dropped = "it may hang: " + finding.message;
  }
}

std::string Contestant::describe_verdict() const {
  const diagnose::KernelReport report = diagnose::report_on(result_);
  for (const diagnose::Finding& finding : report.findings) {
    if (finding.severity == diagnose::Severity::Error)
      return fmt::format("it is faulty: {}, at {}", finding.message, finding.locations[0].line_text());
  }
  return report.unproved.empty() ? "it is unproved" : "it is unproved: " + report.unproved[0];
}

Variant Contestant::with_text(std::string label, std::string ptx) const {
  const ptx::Program program(ptx::parse(ptx, label));
  const ptx::Function& function = *program.find_function(job().kernel->name);
  const ir::Kernel kernel = program.lower(function);
  const bool is_dynamic = std::any_of(
      kernel.variables.begin(), kernel.variables.end(),
      [](const ir::Variable& variable) { return variable.space == ir::Space::Shared && variable.bytes == 0; });
  if (is_dynamic && !timed_.dynamic_shared_bytes && ptx::least_dynamic_bytes(function) == 0)
    throw InputError(fmt::format("{}: the kernel has dynamic shared memory, so timing needs `--shared BYTES`", label));
  std::vector<uint64_t> parameter_bytes;
  for (const ptx::Declaration& parameter : function.parameters)
    parameter_bytes.push_back(ptx::size_in_bytes(parameter));
  return {.launch = {std::move(label), std::move(ptx), kernel.name, grid_, result_.shapes[0],
                     std::max(timed_.dynamic_shared_bytes.value_or(0), ptx::least_dynamic_bytes(function)),
                     std::move(parameter_bytes), cluster_of(timed_)},
          .target = std::string(program.module().target),
          .verdict = result_.verdict(),
          .block_barriers =
              std::count_if(kernel.sync_points.begin(), kernel.sync_points.end(),
                            [](const ir::SyncPoint& point) { return point.kind == ir::SyncPoint::Kind::Barrier; })};
}

Variant Contestant::optimized(const Optimization& flags, std::set<std::string>* made) const {
  Rewritten result = optimize_at_level(workload_, flags);
  Variant variant = with_text(fmt::format("-O{}", flags.level), std::move(result.ptx));
  variant.launch.dynamic_bytes =
      std::max(variant.launch.dynamic_bytes, result.entries[0].dynamic_shared_bytes.value_or(0));
  std::set<std::string> kinds;
  for (const edit::Restructuring& one : result.entries[0].restructurings.value_or(std::vector<edit::Restructuring>())) {
    one.is_made ? void(kinds.emplace(one.kind))
                : variant.notes.push_back(fmt::format("no {}: {}", one.kind, one.reason));
  }
  if (!kinds.empty())
    variant.notes.insert(variant.notes.begin(), fmt::format("restructured by {}", fmt::join(kinds, ", ")));
  if (variant.launch.image == original_.launch.image) variant.notes.emplace_back("`opt` changes nothing");
  if (made != nullptr) *made = std::move(kinds);
  return variant;
}

std::string Contestant::place_of(size_t sync_point) const {
  const ir::Kernel& kernel = result_.subject->kernel;
  const diagnose::Location location = diagnose::locate(kernel, kernel.sync_points[sync_point].site);
  return location.frames.empty() ? fmt::format("PTX line {}", location.input_line)
                                 : fmt::format("{} (PTX {})", location.line_text(), location.input_line);
}

std::vector<Variant> Contestant::single_edits() const {
  const ir::Kernel& kernel = result_.subject->kernel;
  const ptx::Module& module = job().program->module();
  const edit::Plan plan = edit::Planner(result_).plan();
  std::vector<Variant> variants;
  // Knowing the shape lets ptxas simplify, which is no merit of any barrier.
  if (!job().kernel->reqntid)
    variants.push_back(with_text(
        "only pin the shape",
        ptx::apply_edits(module, {{.kernel = job().kernel, .shapes = result_.shapes, .is_restructured = true}})));
  // Part of a safe plan keeps more order than the whole, so it is safe too.
  for (size_t point = 0; point < plan.sync.choices.size(); ++point) {
    ordering::SyncPlan alone = ordering::SyncPlan::unchanged(kernel);
    alone.choices[point] = plan.sync.choices[point];
    const ptx::KernelEdit edit{job().kernel, restructure::sync_edits(kernel, alone), result_.shapes};
    if (edit.edits.empty()) continue;
    using Action = ptx::SyncEdit::Action;
    const Action action = edit.edits[0].action;
    const char* verb = action == Action::Remove ? "remove" : action == Action::Narrow ? "narrow" : "loosen";
    variants.push_back(with_text(fmt::format("only {} {}", verb, place_of(point)), ptx::apply_in_place(module, edit)));
  }
  return variants;
}

std::vector<Variant> Contestant::ceilings(bool each) const {
  const ir::Kernel& kernel = result_.subject->kernel;
  // A race between roles can leave one waiting for ever.
  if (result_.verdict_in_block() != check::Verdict::Proved || ir::may_have_roles(kernel)) return {};
  const edit::Planner planner(result_);
  std::vector<Variant> variants;
  const auto add = [&](std::string label, std::vector<ptx::SyncEdit> edits) {
    Variant& variant = variants.emplace_back(
        with_text(std::move(label),
                  ptx::apply_in_place(job().program->module(), {job().kernel, std::move(edits), result_.shapes})));
    variant.role = Variant::Role::Ceiling;
    variant.verdict.reset();
  };
  std::vector<ptx::SyncEdit> all;
  for (uint32_t point = 0; point < kernel.sync_points.size(); ++point) {
    if (kernel.sync_points[point].kind != ir::SyncPoint::Kind::Barrier || !planner.pinned(point).empty() ||
        !planner.can_narrow(point))
      continue;
    all.push_back({kernel.sync_points[point].origin, ptx::SyncEdit::Action::Narrow});
    if (each) add("ceiling of " + place_of(point), {all.back()});
  }
  if (!all.empty()) add("ceiling", all);
  return variants;
}

RecordedKernel find_recorded_kernel(const Inputs& inputs, Settings settings) {
  const std::string& path = inputs.paths[0];
  settings.launch.clear();
  const Workload workload = workload_for(inputs, std::move(settings), path);
  require_one_kernel(workload.jobs.size(), path);
  const Job& job = workload.jobs[0];
  if (job.standing == launches::Standing::Stale)
    throw InputError(
        fmt::format("the record is stale: it holds other code than {}; `syncprove run --record` renews it", path));
  if (job.options.recorded.empty())
    throw InputError(fmt::format("the recorded program never launched the kernel of {}", path));
  const launches::Replay largest{.sample = {std::ranges::max(job.options.recorded, launches::is_smaller)},
                                 .obstacle = "the record has none; `syncprove run --record` renews it"};
  return {job.options.recorded, inputs.launches->find(*job.program, *job.kernel).kernel.replay.value_or(largest)};
}

Variant read_cubin(const Inputs& inputs, const LaunchFlags& launch, const std::string& path) {
  const check::Options options = options_from(launch);
  if (options.blocks.size() != 1) throw InputError("timing needs one `--block`");
  std::string image = read_file(path);
  std::vector<std::string> names;
  try {
    names = gpu::kernels_in_cubin(image);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", path, error.what()));
  }
  const KernelFilter filter(inputs.kernel_pattern);
  std::erase_if(names, [&](const std::string& name) { return !filter.selects(name); });
  require_one_kernel(names.size(), path);
  return {{path, std::move(image), names[0], required_grid(launch), options.blocks[0],
           options.dynamic_shared_bytes.value_or(0), std::nullopt, cluster_of(options)}};
}

}  // namespace syncprove::driver
