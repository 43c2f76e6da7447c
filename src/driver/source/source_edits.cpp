#include "driver/source/source_edits.h"

#include <fmt/core.h>
#include <unistd.h>

#include "diagnose/report.h"
#include "driver/lowering.h"
#include "edit/entry_limits.h"
#include "report/sources.h"
#include "support/error.h"
#include "support/parallel.h"

namespace syncprove::driver {
namespace {

namespace fs = std::filesystem;

check::Result check_again(const Job& job) {
  check::Options options = job.options;
  options.suggest_assumptions = false;
  return check::check_kernel(lower_with_names(*job.program, *job.kernel), options);
}

/// A guard can test only the parameters that it can name.
bool has_source_names(const check::Result& result) {
  return std::ranges::none_of(result.subject->kernel.parameters,
                              [](const ir::Parameter& parameter) { return parameter.source_name.empty(); });
}

/// An `assert` may be all that makes an edit right, and release builds have none.
void verify_switched(const SourceSurvey& survey, const Proposal& proposal, std::vector<uint8_t>& is_wrong) {
  SourceVariant edited;
  try {
    edited = survey.view.build(proposal.edits, false, Asserts::Switched);
  } catch (const InputError&) {
    // `opt` then proposes nothing, and a repair cannot be wrong in a build that does not exist.
    return;
  }
  parallel_for(is_wrong.size(), survey.view.jobs, [&](size_t i) {
    const Proposal::Effect& effect = proposal.effects[i];
    const check::Verdict worst = effect.must_be_proved
                                     ? check::Verdict::Proved
                                     : std::max(survey.results[i].verdict(), check::Verdict::Unproved);
    if (effect.is_touched && check_again(edited.kernels[i]).verdict() > worst) is_wrong[i] = 1;
  });
}

/// By kernel: its report after the edits, where they touch it. The kernels that came out wrong are added to `failed`.
std::vector<diagnose::KernelReport> verify(const SourceSurvey& survey, const Proposal& proposal,
                                           std::set<size_t>& failed) {
  const SourceVariant edited = survey.view.build(proposal.edits, false);
  std::vector<diagnose::KernelReport> reports(edited.kernels.size());
  std::vector<uint8_t> is_wrong(reports.size());
  parallel_for(reports.size(), survey.view.jobs, [&](size_t i) {
    const Proposal::Effect& effect = proposal.effects[i];
    if (!effect.is_touched) return;
    const check::Result result = check_again(edited.kernels[i]);
    std::set<uint32_t> counts;
    for (const ir::SyncPoint& point : result.subject->kernel.sync_points) {
      if (point.kind == ir::SyncPoint::Kind::Wait) counts.insert(point.count);
    }
    const check::Verdict worst = effect.must_be_proved ? check::Verdict::Proved : survey.results[i].verdict();
    is_wrong[i] = result.verdict() > worst || counts != effect.wait_counts.value_or(counts) ? 1 : 0;
    reports[i] = diagnose::report_on(result);
    for (auto* texts : {&reports[i].assumptions, &reports[i].unproved_global}) {
      for (std::string& text : *texts) text = edited.mirror->with_original_paths(text);
    }
  });
  if (survey.view.has_asserts()) verify_switched(survey, proposal, is_wrong);
  for (size_t i = 0; i < reports.size(); ++i) {
    if (is_wrong[i] != 0) failed.insert(i);
  }
  return reports;
}

/// The current folder if all the files are under it, and else the deepest folder that holds them.
fs::path patch_root(const SourceView& view, const SourceEdits& edits) {
  const auto holds_all = [&](const fs::path& folder) {
    return std::all_of(edits.begin(), edits.end(), [&](const auto& edit) {
      return *view.files[edit.first]->path.lexically_relative(folder).begin() != "..";
    });
  };
  fs::path root = fs::current_path();
  if (holds_all(root)) return root;
  for (root = view.files[edits.begin()->first]->path.parent_path(); !holds_all(root);) root = root.parent_path();
  return root;
}

void write_sources(const SourceView& view, const SourceEdits& edits) {
  for (const auto& [index, replacements] : edits) {
    const SourceFile& file = *view.files[index];
    const bool is_locked = (fs::status(file.path).permissions() & fs::perms::owner_write) == fs::perms::none;
    if (is_locked || access(file.path.c_str(), W_OK) != 0 || access(file.path.parent_path().c_str(), W_OK) != 0)
      throw InputError(fmt::format("{} is read-only, so nothing was written", file.path.string()));
    if (read_file(file.path) != file.text)
      throw InputError(fmt::format("{} has changed meanwhile, so nothing was written", file.path.string()));
    // The edits were proved with the text under the other name unchanged.
    if (const std::optional<fs::path> twin = view.other_name_of(index))
      throw InputError(fmt::format("{} is a hard link to {}, which this run also reads, so nothing was written",
                                   file.path.string(), twin->string()));
  }
  std::map<std::string, std::string> texts;
  for (const auto& [index, replacements] : edits)
    texts[view.files[index]->path] = source::apply(view.files[index]->text, replacements);
  // Half of a set of edits is not proved.
  edit_files(texts);
}

void deliver(const SourceView& view, const SourceEdits& edits, const Inputs& inputs, SourceOutput output,
             Rewrite& outcome) {
  if (edits.empty()) return;
  const fs::path root = patch_root(view, edits);
  if (output.makes_patch && !output.writes_files && root != fs::current_path())
    outcome.report.remarks.push_back("apply the patch in " + root.string());
  for (const auto& [index, replacements] : edits) {
    const SourceFile& file = *view.files[index];
    if (output.makes_patch)
      outcome.product += source::unified_diff(file.path.lexically_relative(root), file.text, replacements);
    if (file.path.extension() != ".cu" && inputs.database.empty())
      outcome.report.remarks.push_back(
          fmt::format("the edits to {} hold for the files that were given; `-p` puts a whole build in view",
                      report::relative_path(file.path)));
  }
  if (output.writes_files) write_sources(view, edits);
}

}  // namespace

Rewrite edit_sources(const Workload& workload, Goal goal, SourceOutput output) {
  const SourceView view(workload);
  for (const auto& file : view.files) {
    std::error_code absent;
    if (fs::equivalent(file->path, workload.inputs.output, absent))
      throw InputError(fmt::format("`-o {}` would overwrite a source file", workload.inputs.output));
  }
  Rewrite outcome{{check_all(workload, {})}};
  SourceSurvey survey{view, OtherBuilds(view), std::vector<check::Result>(view.kernels.size())};
  parallel_for(view.kernels.size(), view.jobs, [&](size_t i) {
    survey.results[i] = check_again(view.kernels[i]);
    if (goal != Goal::Fix && !survey.results[i].shape_is_guess) {
      if (auto limited = edit::limit_for_edits(survey.results[i]); limited && has_source_names(*limited))
        survey.results[i] = std::move(*limited);
    }
    survey.results[i].analyses.clear();
  });
  survey.guards = plan_guards(view, survey.builds, survey.results);
  const SourcePlanner propose = goal == Goal::Fix ? plan_source_fix(survey) : plan_source_optimization(survey);

  std::set<size_t> set_aside;
  Proposal proposal;
  std::vector<diagnose::KernelReport> reports;
  for (size_t known = SIZE_MAX; known != set_aside.size();) {
    known = set_aside.size();
    proposal = propose(set_aside);
    if (!proposal.edits.empty()) reports = verify(survey, proposal, set_aside);
  }
  for (size_t i = 0; i < outcome.report.entries.size(); ++i) {
    report::Entry& entry = outcome.report.entries[i];
    Proposal::Effect& effect = proposal.effects[i];
    require(!effect.is_touched || !set_aside.contains(i), "a source edit touches a kernel that failed with it");
    entry.edits = std::move(effect.notes);
    entry.edit_remark = set_aside.contains(i)
                            ? "its edited source could not be proved again in every build, so it is left alone"
                            : effect.remark;
    if (!effect.is_touched || reports[i].verdict != check::Verdict::Proved) continue;
    // The notes that remain would point into the new text.
    reports[i].findings.clear();
    reports[i].name = entry.kernel.name;
    reports[i].file = entry.kernel.file;
    entry.kernel = std::move(reports[i]);
  }
  deliver(view, proposal.edits, workload.inputs, output, outcome);
  return outcome;
}

}  // namespace syncprove::driver
