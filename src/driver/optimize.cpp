#include "driver/optimize.h"

#include "diagnose/report.h"
#include "driver/lowering.h"
#include "edit/entry_limits.h"
#include "ptx/parser.h"
#include "restructure/restructure.h"
#include "support/error.h"
#include "support/parallel.h"

namespace syncprove::driver {
namespace {

using check::Verdict;

ptx::KernelEdit translate(const edit::Plan& plan, const check::Result& result, const check::Options& options) {
  ptx::KernelEdit edit{.edits = restructure::sync_edits(result.subject->kernel, plan.sync)};
  if (plan.rests_on_launch) rest_on_launch(edit, result, options);
  return edit;
}

std::string remark_on(const ptx::KernelEdit& edit, const check::Result& result) {
  if (result.verdict_in_block() == Verdict::Faulty) return "it is faulty, so it is left alone";
  if (result.shape_is_guess)
    return "with no `--block`, only barriers that have no memory effect beside them are removed";
  if (result.verdict_in_block() == Verdict::Unproved)
    return "it is unproved, so only barriers that have no memory effect beside them are removed";
  if (result.edit_basis().allowance != check::Allowance::Everything)
    return "its proof rests on assumptions that an edit cannot check, so only barriers that have no memory effect "
           "beside them are removed";
  if (edit.edits.empty() || edit.shapes.empty()) return {};
  const bool traps = edit.shapes.size() > 1 || edit.grid || !edit.preconditions.empty();
  if (traps) return "a launch that breaks the given shape or assumptions now fails";
  return edit.kernel->reqntid ? "" : "the shape is pinned with `.reqntid`, so a launch with another one fails";
}

/// The edited kernels whose verdict is worse in the new text.
std::vector<size_t> find_regressions(const Workload& workload, const std::vector<ptx::KernelEdit>& edits,
                                     const Rewritten& result) {
  const ptx::Program& before = workload.modules[0]->program;
  std::optional<ptx::Program> after;
  try {
    after.emplace(ptx::parse(result.ptx, before.module().path));
  } catch (const InputError& error) {
    throw InternalError(std::string("the edited PTX cannot be read back: ") + error.what());
  }

  std::vector<uint8_t> worse(edits.size());
  parallel_for(edits.size(), workload.settings.jobs, [&](size_t i) {
    if (edits[i].edits.empty()) return;
    const auto position =
        std::find(before.kernels().begin(), before.kernels().end(), edits[i].kernel) - before.kernels().begin();
    check::Options options = workload.jobs[i].options;
    options.suggest_assumptions = options.seeks_unwritten_reads = false;
    const check::Result again = check::check_kernel(lower_with_names(*after, *after->kernels()[position]), options);
    worse[i] = again.verdict() > result.entries[i].kernel.verdict ? 1 : 0;
  });
  std::vector<size_t> regressions;
  for (size_t i = 0; i < worse.size(); ++i) {
    if (worse[i] != 0) regressions.push_back(i);
  }
  return regressions;
}

}  // namespace

void rest_on_launch(ptx::KernelEdit& edit, const check::Result& result, const check::Options& options) {
  edit.shapes = result.shapes;
  edit.grid = options.grid;
  edit.assumptions = diagnose::list_assumptions(result);
  for (const check::Assumption& assumption : result.assumptions) edit.preconditions.push_back(assumption.condition);
}

Rewritten optimize_module(const Workload& workload, const std::function<bool(const Job&)>& takes_any_launch) {
  std::vector<ptx::KernelEdit> edits(workload.jobs.size());
  Rewritten result{.entry_limits = std::vector<std::vector<std::string>>(edits.size())};
  result.entries = check_all(workload, [&](size_t job, const check::Result& plain, report::Entry& entry) {
    const bool is_general = takes_any_launch && takes_any_launch(workload.jobs[job]);
    const std::optional<check::Result> limited =
        plain.shape_is_guess || is_general ? std::nullopt : edit::limit_for_edits(plain);
    const check::Result& checked = limited ? *limited : plain;
    if (limited) entry.kernel.assumptions = diagnose::list_assumptions(checked);
    result.entry_limits[job] = checked.options.entry_limits;
    const check::Options& options = workload.jobs[job].options;
    edit::Plan plan = edit::Planner(checked).plan();
    if (is_general && plan.rests_on_launch)
      plan = {ordering::SyncPlan::unchanged(checked.subject->kernel), std::move(plan.idle)};
    edits[job] = translate(plan, checked, options);
    edits[job].kernel = workload.jobs[job].kernel;
    entry.edits = edit::describe_edits(checked.subject->kernel, plan);
    entry.edit_remark = remark_on(edits[job], checked);
  });
  const ptx::Module& module = workload.modules[0]->program.module();
  result.ptx = ptx::apply_edits(module, edits);
  // No two kernels share an edit, so taking back those of one leaves the others as they were checked.
  for (const size_t job : find_regressions(workload, edits, result)) {
    edits[job].edits.clear();
    result.entries[job].edits->clear();
    result.entries[job].edit_remark = "its edited form could not be proved again, so it is left alone";
  }
  result.ptx = ptx::apply_edits(module, edits);
  return result;
}

}  // namespace syncprove::driver
