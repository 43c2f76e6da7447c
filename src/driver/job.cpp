#include "driver/job.h"

#include "driver/launch_flags.h"
#include "driver/lowering.h"
#include "ir/print.h"
#include "launches/predecessors.h"
#include "ptx/parser.h"
#include "report/sources.h"
#include "support/demangle.h"
#include "support/tools.h"

namespace syncprove::driver {
namespace {

/// The text in which to look for launches. Without a translation unit, it is that of the files that the PTX names.
std::string host_text(const Origin& origin, const ptx::Module& module) {
  std::string text = origin.own ? origin.own->text : "";
  report::Sources sources;
  for (auto file = module.files.rbegin(); !origin.own && file != module.files.rend(); ++file) {
    const std::string* source =
        diagnose::Frame{file->second}.is_library() ? nullptr : sources.text(file->second, module.path);
    if (source != nullptr) text.append(*source).push_back('\n');
  }
  return text.find("<<<") == std::string::npos ? "" : text;
}

launches::Match recorded_launches(const Origin& origin, const ptx::Program& program, const ptx::Function& kernel) {
  if (origin.recorded == nullptr)
    return origin.launches == nullptr ? launches::Match() : origin.launches->find(program, kernel);
  const auto found = origin.recorded->kernels.find(std::string(kernel.name));
  return found == origin.recorded->kernels.end() ? launches::Match{launches::Standing::NeverLaunched}
                                                 : launches::match_of(found->second);
}

const std::string& own_digest() {
  static const std::string digest = project::digest_of_file(own_file());
  return digest;
}

}  // namespace

KernelFilter::KernelFilter(const std::string& pattern) {
  if (!pattern.empty()) pattern_.emplace(pattern, "`--kernel " + pattern + "`");
}

bool KernelFilter::selects(const std::string& symbol) const {
  return !pattern_ || pattern_->occurs_in(symbol) || pattern_->occurs_in(function_name(symbol)) ||
         pattern_->occurs_in(demangle(symbol));
}

Module::Module(Origin from, std::string text, bool uses_cache)
    : origin(std::move(from)), program(ptx::parse(std::move(text), origin.path)) {
  if (origin.may_be_cached && uses_cache)
    key_ = project::digest({own_digest(), origin.roots.hide(*program.module().text)});
}

Job Module::job_for(const ptx::Function& kernel, const LaunchFlags& launch) {
  const std::string name(kernel.name);
  const launches::Match match = recorded_launches(origin, program, kernel);
  LaunchFlags flags = match.kernel.flags;
  project::overlay(flags, origin.config->flags_for(name, origin.path));
  project::overlay(flags, launch);
  Job job{&program, &kernel, options_from(flags), &origin, {}, match.standing};
  job.options.has_more_launches = match.kernel.is_cut;
  job.options.lacks_extremes = match.kernel.lacks_extremes;
  if (match.kernel.is_cut) flags["cut"] = {match.kernel.lacks_extremes ? "blindly" : "between extremes"};
  for (const launches::Sample& sample : match.kernel.samples) {
    // Samples are sorted by their launches, and may differ only in what the checker does not take.
    if (job.options.recorded.empty() || job.options.recorded.back() != sample.launch)
      job.options.recorded.push_back(sample.launch);
    if (!sample.same_address.empty()) job.options.equal_pointers.insert(sample.same_address);
    flags["recorded"].push_back(launches::render(sample));
  }
  job.options.was_dependent = std::ranges::any_of(
      match.kernel.samples, [](const launches::Sample& sample) { return !sample.predecessor.empty(); });
  job.options.sharings = launches::worst_sharings(match.kernel);
  if (job.options.blocks.empty() && job.options.recorded.empty() && !kernel.reqntid) {
    if (!sites_) sites_.emplace(host_text(origin, program.module()));
    job.options.launched_blocks = sites_->shapes_of(source::Instantiation(function_name(name)));
    for (const ir::Shape shape : job.options.launched_blocks) flags["launched"].push_back(ir::shape_flag(shape));
  }
  for (const auto& [flag, values] : flags) {
    std::vector<std::string_view> parts{job.launch_key, flag};
    parts.insert(parts.end(), values.begin(), values.end());
    job.launch_key = project::digest(parts);
  }
  if (!key_.empty()) job.cache_key = project::digest({key_, job.launch_key});
  return job;
}

ir::Kernel lower_edited(const Job& job, std::string text) {
  const ptx::Program edited(ptx::parse(std::move(text), job.program->module().path));
  return lower_with_names(edited, *edited.find_function(job.kernel->name));
}

}  // namespace syncprove::driver
