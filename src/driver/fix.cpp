#include "driver/fix.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "diagnose/report.h"
#include "driver/lowering.h"
#include "ir/print.h"
#include "ptx/linking.h"
#include "ptx/parser.h"

namespace syncprove::driver {
namespace {

using Action = ptx::SyncEdit::Action;
using Kind = edit::Repair::Kind;

/// Each repair goes to the first instruction on its line that it can apply to.
ptx::KernelEdit translate(const Job& job, const edit::Repairs& repairs, const check::Result& checked) {
  ptx::KernelEdit edit{job.kernel, {}, checked.shapes};
  const std::vector<ptx::Statement>& body = job.kernel->body;
  for (const edit::Repair& repair : repairs) {
    const auto found = std::find_if(body.begin(), body.end(), [&](const ptx::Statement& statement) {
      return statement.kind == ptx::Statement::Kind::Instruction && statement.ptx_line == repair.place &&
             (repair.kind != Kind::TightenWait || statement.text.find("wait_group") != std::string_view::npos);
    });
    if (found != body.end()) edit.edits.push_back(sync_edit(*found, repair));
  }
  return edit;
}

edit::RepairOutcome search(const Job& job, const check::Result& checked, uint64_t work) {
  // Each attempt reads the module again, which would otherwise take time quadratic in the number of its kernels.
  const ptx::Program program(
      ptx::parse(ptx::without_other_kernels(*job.program, *job.kernel), job.program->module().path));
  const Job alone{&program, program.find_function(job.kernel->name)};
  const auto rebuild = [&](const edit::Repairs& repairs) {
    return lower_edited(alone, ptx::apply_in_place(program.module(), translate(alone, repairs, checked)));
  };
  return edit::find_repairs({rebuild}, checked, checked.options, work);
}

}  // namespace

ptx::SyncEdit sync_edit(const ptx::Statement& statement, const edit::Repair& repair) {
  static constexpr std::array kActions{Action::SetCount,          Action::AddWaitForAll,  Action::AddWait,
                                       Action::AddProxyFence,     Action::AddWarpBarrier, Action::AddBarrier,
                                       Action::AddClusterBarrier, Action::AddDeviceFence, Action::AddGridWait};
  ptx::SyncEdit edit{statement.span.begin, kActions[static_cast<size_t>(repair.kind)], repair.count, repair.queue,
                     repair.reads_only};
  if (repair.kind == Kind::TightenWait)
    edit.count = statement.operands.empty() ? 0 : std::max<int64_t>(statement.operands[0].value - repair.count, 0);
  return edit;
}

std::string statement_for(const edit::Repair& repair, diagnose::Language language) {
  const bool is_cuda = language == diagnose::Language::Cuda;
  const auto [barrier, warp_barrier] = diagnose::barriers_in(language);
  if (repair.kind == Kind::Barrier || repair.kind == Kind::WarpBarrier)
    return fmt::format("{}{}", repair.kind == Kind::Barrier ? barrier : warp_barrier, is_cuda ? ";" : "");
  if (is_cuda && repair.kind == Kind::DeviceFence) return "__threadfence();";
  const std::string ptx(ptx::added_instructions(sync_edit({}, repair)));
  return is_cuda ? fmt::format(R"(asm volatile("{}" ::: "memory");)", ptx) : ptx;
}

std::string reason_not_to_fix(const check::Result& result) {
  if (result.verdict() == check::Verdict::Proved) return "it is proved already";
  if (!result.shape_is_guess) return {};
  return fmt::format("no edit may rest on a guessed shape; state it, as in `--block {}`",
                     ir::shape_flag(result.shapes[0]));
}

std::string remark_on_failure(const edit::RepairOutcome& outcome) {
  return "no added barrier or wait, no tighter wait and no fence was found to mend it: " + outcome.failure;
}

void advise_fix(const Job& job, const check::Result& result, diagnose::KernelReport& report) {
  const auto is_certain = [](const diagnose::Finding& finding) { return finding.severity != diagnose::Severity::Note; };
  if (std::none_of(report.findings.begin(), report.findings.end(), is_certain)) return;
  const edit::RepairOutcome outcome = search(job, result, edit::kRepairWorkForAdvice);
  const edit::Repairs& repairs = outcome.repairs;
  if (repairs.empty()) return;
  std::vector<std::string> steps;
  for (const edit::Repair& repair : repairs) {
    const edit::SyncNote note = edit::describe_repair(result.subject->kernel, repair);
    std::string step =
        repair.kind == Kind::TightenWait
            ? fmt::format("tighten the wait at {} from {} to {}", note.location.line_text(), note.count,
                          note.loosest_count)
            : fmt::format("add `{}` {}", statement_for(repair, diagnose::language_of(result.subject->kernel)),
                          edit::describe_place(result, repair));
    if (std::find(steps.begin(), steps.end(), step) == steps.end()) steps.push_back(std::move(step));
  }
  for (diagnose::Finding& finding : report.findings) {
    if (is_certain(finding))
      finding.help = fmt::format("{} (checked: with `syncprove fix`, {})", fmt::join(steps, ", and "),
                                 outcome.leaves_doubt ? "no run then shows the race, but `global` stays unproved"
                                                      : "the kernel is then proved");
  }
}

Rewritten fix_module(const Workload& workload) {
  const ptx::Module& module = workload.modules[0]->program.module();
  std::vector<ptx::KernelEdit> edits(workload.jobs.size());
  Rewritten result;
  result.entries = check_all(workload, [&](size_t index, const check::Result& checked, report::Entry& entry) {
    const Job& job = workload.jobs[index];
    entry.edits.emplace();
    entry.edit_remark = reason_not_to_fix(checked);
    if (!entry.edit_remark.empty()) return;
    const edit::RepairOutcome outcome = search(job, checked, edit::kRepairWork);
    entry.edit_remark = remark_on_failure(outcome);
    if (outcome.repairs.empty()) return;
    ptx::KernelEdit edit = translate(job, outcome.repairs, checked);
    rest_on_launch(edit, check::check_kernel(lower_edited(job, ptx::apply_in_place(module, edit)), job.options),
                   job.options);
    diagnose::KernelReport after =
        diagnose::report_on(check::check_kernel(lower_edited(job, ptx::apply_edits(module, {edit})), job.options));
    entry.edit_remark = "its edited form could not be proved again, so it is left alone";
    if (after.verdict != check::Verdict::Proved) return;
    after.file = entry.kernel.file;
    // The notes that remain would point into the new text.
    after.findings.clear();
    entry.kernel = std::move(after);
    for (const edit::Repair& repair : outcome.repairs)
      entry.edits->push_back(edit::describe_repair(checked.subject->kernel, repair));
    entry.edit_remark = "a launch that breaks the given shape or assumptions now fails";
    edits[index] = std::move(edit);
  });
  result.ptx = ptx::apply_edits(module, edits);
  return result;
}

}  // namespace syncprove::driver
