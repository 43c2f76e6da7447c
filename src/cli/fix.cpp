#include "cli/fix.h"

#include "cli/input.h"
#include "edit/repair.h"
#include "ptx/parser.h"

namespace syncprove::cli {
namespace {

using Action = ptx::SyncEdit::Action;
using Kind = edit::Repair::Kind;

/// The first instruction on the repair's line that it can apply to, or null.
const ptx::Statement* statement_for(const ptx::Function& function, const edit::Repair& repair) {
  const auto found = std::find_if(function.body.begin(), function.body.end(), [&](const ptx::Statement& statement) {
    return statement.kind == ptx::Statement::Kind::Instruction && statement.ptx_line == repair.input_line &&
           (repair.kind != Kind::TightenWait || statement.text.starts_with("cp.async.wait_group"));
  });
  return found == function.body.end() ? nullptr : &*found;
}

std::vector<ptx::SyncEdit> translate(const ptx::Function& function, const std::vector<edit::Repair>& repairs) {
  std::vector<ptx::SyncEdit> edits;
  for (const auto& repair : repairs) {
    const ptx::Statement* statement = statement_for(function, repair);
    if (statement == nullptr) continue;
    const auto add = [&](Action action) { edits.push_back({statement->span.begin, action, repair.count}); };
    if (repair.kind == Kind::TightenWait) add(Action::SetCount);
    if (repair.kind == Kind::WarpBarrier) add(Action::AddWarpBarrier);
    if (repair.kind == Kind::Wait || repair.kind == Kind::WaitAndBarrier) add(Action::AddWait);
    if (repair.kind == Kind::Barrier || repair.kind == Kind::WaitAndBarrier) add(Action::AddBarrier);
  }
  return edits;
}

ir::Kernel lower_edited(const ptx::Program& program, const ptx::KernelEdit& edit, std::string text) {
  const ptx::Program edited(ptx::parse(std::move(text), program.module().path));
  return lower_with_names(edited, *edited.find_function(edit.kernel->name));
}

std::string reason_to_refuse(const check::KernelReport& report) {
  if (report.verdict == check::Verdict::Proved) return "it is proved already";
  return report.shape_is_guess ? "no edit may rest on a guessed shape; state it with `--block`" : "";
}

}  // namespace

Rewritten fix(const Workload& workload, const Request& request) {
  const ptx::Program& program = *workload.programs[0];
  std::vector<ptx::KernelEdit> edits(workload.jobs.size());
  Rewritten result;
  result.entries =
      check_all(workload.jobs, request, [&](size_t job, const check::Result& checked, report::Entry& entry) {
        entry.edits.emplace();
        entry.edit_remark = reason_to_refuse(checked.report);
        if (!entry.edit_remark.empty()) return;
        ptx::KernelEdit edit{workload.jobs[job].kernel, {}, checked.report.shapes};
        const auto rebuild = [&](const std::vector<edit::Repair>& repairs) {
          edit.edits = translate(*edit.kernel, repairs);
          return lower_edited(program, edit, ptx::apply_in_place(program.module(), edit));
        };
        const std::vector<edit::Repair> repairs = edit::find_repairs(rebuild, workload.jobs[job].options);
        entry.edit_remark = "no added barrier or wait, and no tighter wait, was found under which it is proved";
        if (repairs.empty()) return;
        rest_on_launch(edit, check::check_kernel(rebuild(repairs), workload.jobs[job].options),
                       workload.jobs[job].options);
        check::KernelReport after =
            check::check_kernel(lower_edited(program, edit, ptx::apply_edits(program.module(), {edit})),
                                workload.jobs[job].options)
                .report;
        if (after.verdict != check::Verdict::Proved) return;
        after.file = entry.kernel.file;
        // The notes that remain would point into the new text.
        after.findings.clear();
        entry.kernel = std::move(after);
        entry.edits = edit::describe_repairs(checked.subject->kernel, repairs);
        entry.edit_remark = "a launch that breaks the given shape or assumptions now fails";
        edits[job] = std::move(edit);
      });
  result.ptx = ptx::apply_edits(program.module(), edits);
  return result;
}

}  // namespace syncprove::cli
