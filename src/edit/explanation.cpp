#include "edit/explanation.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "diagnose/describe.h"
#include "edit/entry_limits.h"
#include "ir/print.h"
#include "witness/trials.h"

namespace syncprove::edit {
namespace {

using ordering::BarrierForm;
using ordering::Clause;
using Status = SyncNote::Status;

/// Enough steps to show a ring go round.
constexpr size_t kWantedSteps = 8;
/// What cannot be edited is tried only to name the accesses that need it, which is not worth a long wait.
constexpr uint64_t kMaxWorkOnPinned = 500'000;

std::string counted(uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

SyncNote note_for(const ir::Kernel& kernel, uint32_t point) {
  const ir::SyncPoint& sync = kernel.sync_points[point];
  return {.kind = sync.kind,
          .location = diagnose::locate(kernel, sync.site),
          .count = sync.count,
          .loosest_count = sync.count};
}

const char* removal_reason(Idle idle) {
  switch (idle) {
    case Idle::NothingBefore: return "nothing touches memory between it and the previous barrier or the entry";
    case Idle::NothingAfter: return "nothing touches memory between it and the next barrier or the exit";
    default:
      return "any two accesses round it touch different bytes, belong to one thread, or are ordered by another barrier";
  }
}

/// Adds the clause's accesses to the note, and returns words for them.
std::string cite(const ir::Kernel& kernel, const Clause& clause, SyncNote& note) {
  // A clause about the phases of a barrier names no threads.
  const auto is_meeting = [&](ir::ValueId id) {
    return id != ir::kNone && kernel[id].op != ir::Op::BulkCopy && ir::is_rendezvous(kernel[id]);
  };
  const bool has_threads = !is_meeting(clause.first) && !is_meeting(clause.second);
  const auto add = [&](ir::ValueId access, unsigned thread) {
    const std::string noun = diagnose::access_noun(kernel[access]);
    note.accesses.push_back(diagnose::locate(kernel, kernel[access].site,
                                             has_threads ? fmt::format("{} by thread {}", noun, thread) : noun));
    return fmt::format("the {} at {}", noun, note.accesses.back().line_text());
  };
  const std::string first = add(clause.first, clause.threads[0]);
  if (clause.second == ir::kNone) return first + " and the kernel's exit";
  const std::string second = add(clause.second, clause.threads[1]);
  const bool publishes = kernel[clause.first].op == ir::Op::Fence || kernel[clause.second].op == ir::Op::Fence;
  return fmt::format("{} and {}, in {}{}", first, second, diagnose::object_text(kernel, clause.first, clause.space),
                     clause.may_only_alias ? " (their pointers may overlap; `--assume-noalias` says they do not)"
                     : publishes           ? " (which another block may be waiting for)"
                                           : "");
}

class Explainer {
 public:
  Explainer(const check::Result& result, const check::EditBasis& basis)
      : result_(result), kernel_(result.subject->kernel), planner_(result, basis), plan_(planner_.plan_for_guess()) {}

  Explanation run() {
    Explanation explanation{.timeline = trace(), .roles = map_roles(result_), .summary = summarize()};
    for (uint32_t point = 0; point < kernel_.sync_points.size(); ++point) {
      SyncNote note = note_for(kernel_, point);
      if (note.kind == ir::SyncPoint::Kind::Wait) note.meaning = meaning_of(point, explanation.timeline);
      if (!is_pinned(point)) judge(point, note);
      explanation.notes.push_back(std::move(note));
    }
    const uint64_t limit = planner_.work() + kMaxWorkOnPinned;
    for (uint32_t point = 0; point < kernel_.sync_points.size(); ++point) {
      if (!is_pinned(point)) continue;
      SyncNote& note = explanation.notes[point];
      const bool is_dead = planner_.can_test() && !planner_.is_reached(point);
      if (is_dead || planner_.work() <= limit) judge(point, note);
      if (!is_dead && note.status != Status::Needed) overrule(note, Status::Needed, planner_.pinned(point));
    }
    return explanation;
  }

 private:
  bool is_pinned(uint32_t point) const { return !planner_.pinned(point).empty() && plan_.idle[point] == Idle::No; }

  static void overrule(SyncNote& note, Status status, std::string reason) {
    note = {note.kind, status, note.location, std::move(reason), {}, note.count, note.count, note.meaning};
  }

  void judge(uint32_t point, SyncNote& note) {
    if (plan_.sync.choices[point].form == BarrierForm::None) {
      note.status = Status::Redundant;
      note.reason = removal_reason(plan_.idle[point]);
    } else if (!planner_.can_test()) {
      note.reason = "the kernel's orderings are not known";
    } else if (!planner_.is_reached(point)) {
      note.reason = "no thread reaches it under these assumptions";
    } else {
      note.kind == ir::SyncPoint::Kind::Barrier ? judge_barrier(point, note) : judge_wait(point, note);
    }
    if (note.status != Status::Needed && note.status != Status::Unknown && plan_.idle[point] == Idle::No &&
        !planner_.may_edit())
      overrule(note, Status::Unknown,
               result_.verdict_in_block() == check::Verdict::Proved
                   ? "it may be spare, but only under assumptions that an edit cannot check"
                   : "it may be spare, but the kernel is not proved");
  }

  void judge_barrier(uint32_t point, SyncNote& note) {
    const bool narrows = plan_.sync.choices[point].form == BarrierForm::Warp;
    std::optional<Clause> clause = narrows ? std::nullopt : planner_.weaken_alone(point, BarrierForm::Warp);
    if (!clause) clause = planner_.weaken_alone(point, BarrierForm::None);
    if (!clause) {
      note.status = Status::Redundant;
      note.reason = fmt::format("{}; but it cannot go together with all the others that can", removal_reason(Idle::No));
    } else if (clause->first == ir::kNone) {
      note.reason = "finding out takes more than the limit on work";
    } else if (clause->form == BarrierForm::Warp && planner_.can_narrow(point) && planner_.may_edit()) {
      note.status = Status::Narrowable;
      note.reason = fmt::format("it orders only lanes of one warp, such as for {}", cite(kernel_, *clause, note));
    } else {
      note.status = Status::Needed;
      note.reason = fmt::format("it orders {}", cite(kernel_, *clause, note));
    }
  }

  void judge_wait(uint32_t point, SyncNote& note) {
    const Planner::Loosest loosest = planner_.loosen(ordering::SyncPlan::unchanged(kernel_), point);
    note.loosest_count = loosest.count;
    note.status = loosest.count > note.count ? Status::TooStrict : loosest.limit ? Status::Needed : Status::Redundant;
    if (!loosest.limit) {
      note.reason = loosest.count > note.count
                        ? fmt::format("nothing depends on it: with {} it completes no copy", loosest.count)
                        : "it completes no copy";
    } else if (loosest.limit->first == ir::kNone) {
      note.reason = "trying a looser count takes more than the limit on work";
    } else {
      note.reason = fmt::format("{} is the loosest safe count: {} would not order {}", loosest.count, loosest.count + 1,
                                cite(kernel_, *loosest.limit, note));
    }
  }

  std::optional<Timeline> trace() const {
    const auto is_wait = [](const ir::SyncPoint& point) { return point.kind == ir::SyncPoint::Kind::Wait; };
    if (result_.analyses.empty() || std::none_of(kernel_.sync_points.begin(), kernel_.sync_points.end(), is_wait))
      return std::nullopt;
    const witness::Trials trials(kernel_, result_.analyses.back()->launch);
    Timeline timeline;
    for (const int64_t size : {8, 32, 256, 1024, 4096}) {
      witness::PipelineTrace trace = witness::trace_pipeline(kernel_, result_.subject->flow, trials.uniform(size));
      if (trace.stage_of_tile.size() > timeline.trace.stage_of_tile.size()) timeline.trace = std::move(trace);
      if (timeline.trace.stage_of_tile.size() >= kWantedSteps) break;
    }
    for (const witness::PipelineTrace::Step& step : timeline.trace.steps) {
      timeline.waits.push_back(step.wait == ir::kNone ? diagnose::Location()
                                                      : diagnose::locate(kernel_, kernel_[step.wait].site));
    }
    return timeline.trace.stages == 0 ? std::nullopt : std::optional(std::move(timeline));
  }

  std::string meaning_of(uint32_t point, const std::optional<Timeline>& timeline) const {
    const ir::SyncPoint& wait = kernel_.sync_points[point];
    const uint32_t count = wait.count;
    const char* name = wait.reads_only ? "wait_group.read" : "wait_group";
    const char* outcome = wait.reads_only                   ? "read shared memory, but may not have landed"
                          : wait.queue == ir::Queue::Matrix ? "finished"
                                                            : "landed";
    if (count == 0) return fmt::format("`{} 0`: every committed group has {}", name, outcome);
    const std::string flying = count == 1 ? "the newest group" : fmt::format("the {} newest groups", count);
    std::string landed = fmt::format("all older ones have {}", outcome);
    for (size_t step = 1; timeline && step < std::min(timeline->trace.steps.size(), kWantedSteps / 2 + 1); ++step) {
      const witness::PipelineTrace::Step& after = timeline->trace.steps[step];
      if (kernel_[after.wait].index != point || after.read.empty()) continue;
      const int64_t lead = after.newest_landed - *after.read.rbegin();
      landed = lead < 0    ? "tile k, which is read next, has NOT landed"
               : lead == 0 ? "tile k has landed"
                           : fmt::format("tiles up to k+{} have landed", lead);
    }
    return fmt::format("`{} {}`: {} may still be in flight; {}", name, count, flying, landed);
  }

  std::string summarize() const {
    std::array<uint64_t, 5> totals{};
    for (const SyncNote& note : describe_edits(kernel_, plan_)) ++totals[static_cast<size_t>(note.status)];
    std::vector<std::string> parts;
    for (const auto& [status, verb, noun] :
         {std::tuple(Status::Redundant, "remove", "barrier"), std::tuple(Status::Narrowable, "narrow", "barrier"),
          std::tuple(Status::TooStrict, "loosen", "wait")}) {
      if (const uint64_t total = totals[static_cast<size_t>(status)])
        parts.push_back(fmt::format("{} {}", verb, counted(total, noun)));
    }
    if (parts.empty()) return "`opt` would change nothing";
    const bool needs_shape = result_.shape_is_guess && plan_.rests_on_launch;
    return fmt::format("`opt{}` would {}", needs_shape ? " --block " + ir::shape_flag(result_.shapes[0]) : "",
                       fmt::join(parts, ", "));
  }

  const check::Result& result_;
  const ir::Kernel& kernel_;
  Planner planner_;
  Plan plan_;
};

}  // namespace

Explanation explain(const check::Result& result) {
  const std::optional<check::Result> limited = limit_for_edits(result);
  if (!limited) return explain(result, result.edit_basis());
  Explanation explanation = explain(*limited, limited->edit_basis());
  explanation.summary +=
      fmt::format(", and check at entry that `{}`", fmt::join(limited->options.entry_limits, " && "));
  return explanation;
}

Explanation explain(const check::Result& result, const check::EditBasis& basis) {
  return Explainer(result, basis).run();
}

std::vector<SyncNote> describe_edits(const ir::Kernel& kernel, const Plan& plan) {
  std::vector<SyncNote> notes;
  for (uint32_t point = 0; point < kernel.sync_points.size(); ++point) {
    const ordering::SyncPlan::Choice choice = plan.sync.choices[point];
    if (choice == ordering::SyncPlan::Choice{BarrierForm::Block, kernel.sync_points[point].count}) continue;
    SyncNote& note = notes.emplace_back(note_for(kernel, point));
    note.loosest_count = choice.count;
    note.status = note.kind == ir::SyncPoint::Kind::Wait ? Status::TooStrict
                  : choice.form == BarrierForm::Warp     ? Status::Narrowable
                                                         : Status::Redundant;
    note.reason = note.kind == ir::SyncPoint::Kind::Wait
                      ? fmt::format("nothing needs the newest {} yet", counted(choice.count, "group"))
                  : choice.form == BarrierForm::Warp ? "the accesses that rely on it belong to lanes of one warp"
                                                     : removal_reason(plan.idle[point]);
  }
  return notes;
}

}  // namespace syncprove::edit
