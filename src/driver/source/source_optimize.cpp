// One statement may be many instructions in many kernels, so it is edited only if the same edit to all of them keeps
// every ordering. The statements that each kernel's own best plan agrees on go first, and the rest are tried one by
// one.
#include <fmt/core.h>

#include "driver/lowering.h"
#include "driver/source/source_edits.h"
#include "support/error.h"
#include "support/parallel.h"

namespace syncprove::driver {
namespace {

using ordering::BarrierForm;
using ordering::SyncPlan;

constexpr uint32_t kMaxLoosening = 8;

struct Change {
  BarrierForm form = BarrierForm::Block;
  uint32_t loosening = 0;

  bool operator==(const Change&) const = default;
};

class SourceOptimizer {
 public:
  explicit SourceOptimizer(const SourceSurvey& survey) : survey_(survey), view_(survey.view) {
    SourceEdits edits;
    statements_ = view_.mark_sync_statements(true, edits);
    marked_.push_back(view_.build(edits, true));
    try {
      if (view_.has_asserts()) marked_.push_back(view_.build(edits, true, Asserts::Switched));
    } catch (const InputError&) {
      obstacle_ = "it does not compile to the same kernels with and without `NDEBUG`";
    }
    for (const SourceVariant& build : marked_) {
      find_copies(build, statements_);
      for (size_t i = 0; i < build.kernels.size(); ++i) kernels_.emplace_back(i, build.kernels[i]);
    }
    parallel_for(kernels_.size(), view_.jobs, [&](size_t i) { study(kernels_[i]); });
    uses_.resize(statements_.size());
    for (size_t i = 0; i < statements_.size(); ++i) find_uses(i);
  }

  Proposal propose(const std::set<size_t>& set_aside) {
    std::vector<size_t> order;
    for (size_t i = 0; i < uses_.size(); ++i) {
      const auto is_closed = [&](const auto& use) {
        return set_aside.contains(kernels_[use.first].index) || kernels_[use.first].is_frozen;
      };
      if (!uses_[i].empty() && std::none_of(uses_[i].begin(), uses_[i].end(), is_closed)) order.push_back(i);
    }
    std::stable_sort(order.begin(), order.end(), [&](size_t a, size_t b) { return weight_of(a) > weight_of(b); });
    changes_.assign(statements_.size(), {});
    for (Kernel& kernel : kernels_) kernel.plan = SyncPlan::unchanged(kernel.result.subject->kernel);
    for (const bool only_planned : {true, false}) {
      for (const BarrierForm form : {BarrierForm::None, BarrierForm::Warp}) {
        for (const size_t i : order) {
          if (!statements_[i].count && form < changes_[i].form && (!only_planned || is_planned(i, form)))
            attempt(i, {form});
        }
      }
    }
    for (const size_t i : order) {
      for (uint32_t by = 1; statements_[i].count && by <= kMaxLoosening && attempt(i, {BarrierForm::Block, by});) ++by;
    }
    return write_up();
  }

 private:
  /// One build of a kernel of the view.
  struct Kernel {
    Kernel(size_t in_view, const Job& marked) : index(in_view), job(&marked) {}

    size_t index;
    const Job* job;
    check::Result result;
    std::optional<edit::Planner> planner;
    edit::Plan best;
    std::vector<edit::Idle> idle;
    std::vector<uint64_t> weights;
    std::string held_back;   ///< Why only idle barriers may go
    bool is_frozen = false;  ///< Not even those
    SyncPlan plan;
  };

  void study(Kernel& kernel) const {
    const size_t index = kernel.index;
    check::Options options = kernel.job->options;
    options.entry_limits = survey_.results[index].options.entry_limits;
    kernel.result = check::check_kernel(lower_with_names(*kernel.job->program, *kernel.job->kernel), options);
    const check::Subject& subject = *kernel.result.subject;
    kernel.best = kernel.planner.emplace(kernel.result).plan();
    kernel.idle = kernel.planner->idle_barriers();
    kernel.weights = edit::sync_weights(subject.kernel, subject.flow);
    const check::Verdict verdict = std::max(kernel.result.verdict(), survey_.results[index].verdict());
    const std::string only_idle = "only barriers that have no memory effect beside them are removed";
    const LaunchGuard& guard = survey_.guards[index];
    const std::string& obstacle = obstacle_.empty() ? guard.pins.obstacle : obstacle_;
    kernel.is_frozen = verdict == check::Verdict::Faulty || !view_.is_selected(index) || !obstacle.empty();
    kernel.held_back = verdict == check::Verdict::Faulty     ? "it is faulty, so it is left alone"
                       : kernel.is_frozen                    ? obstacle + ", so it is left alone"
                       : kernel.result.shape_is_guess        ? "with no `--block`, " + only_idle
                       : verdict == check::Verdict::Unproved ? "it is unproved, so " + only_idle
                       : !kernel.planner->may_edit()
                           ? "its proof rests on assumptions that an edit cannot check, so " + only_idle
                       : !guard.obstacle.empty() ? fmt::format("{}; so {}", guard.obstacle, only_idle)
                                                 : "";
  }

  /// A statement with a copy that is no kernel's sync point is left with no uses, and so is one that is there for
  /// callers to come, or that another build may give one more kernel.
  void find_uses(size_t statement) {
    const source::Statement& text = statements_[statement].statement;
    const SourceFile& file = *view_.files[statements_[statement].file];
    if (source::is_optional(file.tokens, file.outline.functions[text.function], text.tokens)) return;
    for (const auto& [program, copy] : statements_[statement].copies) {
      bool is_found = false;
      for (size_t index = 0; index < kernels_.size(); ++index) {
        const std::vector<ir::SyncPoint>& points = kernels_[index].result.subject->kernel.sync_points;
        for (uint32_t point = 0; kernels_[index].job->program == program && point < points.size(); ++point) {
          if (points[point].origin != copy->span.begin) continue;
          uses_[statement][index].push_back(point);
          is_found = true;
        }
      }
      if (!is_found) return uses_[statement].clear();
    }
    std::set<const source::Function*> unseen =
        survey_.builds.kernels_naming(statements_[statement].file, file.outline.functions[text.function]);
    for (const auto& use : uses_[statement]) unseen.erase(survey_.guards[kernels_[use.first].index].function);
    if (!unseen.empty()) uses_[statement].clear();
  }

  uint64_t weight_of(size_t statement) const {
    uint64_t weight = 0;
    for (const auto& [index, points] : uses_[statement]) {
      for (const uint32_t point : points) weight += kernels_[index].weights[point];
    }
    return weight;
  }

  bool is_planned(size_t statement, BarrierForm form) const {
    for (const auto& [index, points] : uses_[statement]) {
      for (const uint32_t point : points) {
        if (kernels_[index].best.sync.choices[point].form > form) return false;
      }
    }
    return true;
  }

  bool may_change(const Kernel& kernel, uint32_t point, Change change) const {
    if (!kernel.held_back.empty()) return change.form == BarrierForm::None && kernel.idle[point] != edit::Idle::No;
    const std::vector<ir::Shape>& shapes = kernel.result.shapes;
    const bool has_whole_warps =
        std::all_of(shapes.begin(), shapes.end(), [](ir::Shape shape) { return shape.threads() % ir::kWarpSize == 0; });
    return kernel.planner->pinned(point).empty() &&
           (change.form != BarrierForm::Warp || (kernel.planner->can_narrow(point) && has_whole_warps));
  }

  /// Makes the change if it is safe. A wait is loosened only while it still completes some copy.
  bool attempt(size_t statement, Change change) {
    std::map<size_t, SyncPlan> plans;
    bool is_useful = false;
    for (const auto& [index, points] : uses_[statement]) {
      Kernel& kernel = kernels_[index];
      const ir::Kernel& code = kernel.result.subject->kernel;
      SyncPlan& plan = plans[index] = kernel.plan;
      for (const uint32_t point : points) {
        if (!may_change(kernel, point, change)) return false;
        plan.choices[point] = {change.form, code.sync_points[point].count + change.loosening};
        is_useful |= change.loosening == 0 && (kernel.planner->is_reached(point) || !kernel.held_back.empty());
      }
      if (!kernel.held_back.empty()) continue;
      const ordering::PlanTest test = kernel.planner->test(plan, true);
      if (!test.is_safe()) return false;
      for (const uint32_t point : points) is_useful |= test.wait_lands[point];
    }
    if (!is_useful) return false;
    for (auto& [index, plan] : plans) kernels_[index].plan = std::move(plan);
    changes_[statement] = change;
    return true;
  }

  Proposal write_up() const {
    Proposal proposal;
    for (size_t i = 0; i < statements_.size(); ++i) {
      const SyncStatement& sync = statements_[i];
      const source::Tokens& tokens = view_.files[sync.file]->tokens;
      if (changes_[i] == Change()) continue;
      proposal.edits[sync.file].push_back(sync.count ? sync.count->changed_by(tokens.text(), changes_[i].loosening)
                                          : changes_[i].form == BarrierForm::None
                                              ? source::erase(tokens, sync.statement)
                                              : source::replace(tokens, sync.statement.tokens, "__syncwarp();"));
    }
    proposal.effects.resize(view_.kernels.size());
    for (size_t i = 0; i < kernels_.size(); ++i)
      i < view_.kernels.size() ? describe(kernels_[i], proposal.effects[i]) : describe_switched(kernels_[i], proposal);
    for (const Kernel& kernel : kernels_) {
      if (!rests_on_launch(kernel)) continue;
      survey_.guards[kernel.index].add_to(view_, proposal.edits);
      proposal.effects[kernel.index].remark = "a launch that breaks the given shape or assumptions now traps";
    }
    for (size_t index = 0; index < view_.kernels.size(); ++index) {
      if (proposal.effects[index].is_touched) survey_.guards[index].add_pins_to(view_, proposal.edits);
    }
    return proposal;
  }

  static bool rests_on_launch(const Kernel& kernel) {
    const SyncPlan unchanged = SyncPlan::unchanged(kernel.result.subject->kernel);
    for (size_t point = 0; point < kernel.idle.size(); ++point) {
      if (kernel.idle[point] == edit::Idle::No && kernel.plan.choices[point] != unchanged.choices[point]) return true;
    }
    return false;
  }

  static void describe(const Kernel& kernel, Proposal::Effect& effect) {
    const ir::Kernel& code = kernel.result.subject->kernel;
    effect.notes = edit::describe_edits(code, {kernel.plan, std::vector<edit::Idle>(code.sync_points.size())});
    effect.is_touched = !effect.notes.empty();
    effect.remark = kernel.held_back;
    std::set<uint32_t>& counts = effect.wait_counts.emplace();
    for (size_t point = 0; point < code.sync_points.size(); ++point) {
      if (code.sync_points[point].kind == ir::SyncPoint::Kind::Wait) counts.insert(kernel.plan.choices[point].count);
    }
    if (!effect.is_touched && effect.remark.empty() && kernel.best.sync != kernel.plan)
      effect.remark =
          "`opt -o` can edit its PTX, but those edits do not hold for every copy of a statement and every build, or "
          "lie in a macro, a library or a helper's option";
  }

  static void describe_switched(const Kernel& kernel, Proposal& proposal) {
    Proposal::Effect& effect = proposal.effects[kernel.index];
    effect.is_touched |= kernel.plan != SyncPlan::unchanged(kernel.result.subject->kernel);
    if (!kernel.held_back.empty() && effect.remark.find(kernel.held_back) == std::string::npos)
      effect.remark = "with `NDEBUG` switched, " + kernel.held_back;
  }

  const SourceSurvey& survey_;
  const SourceView& view_;
  std::vector<SyncStatement> statements_;
  std::vector<SourceVariant> marked_;  ///< As given, and with `NDEBUG` switched if that may matter
  std::string obstacle_;               ///< Why no kernel may be edited
  std::vector<Kernel> kernels_;
  std::vector<std::map<size_t, std::vector<uint32_t>>> uses_;  ///< By statement and kernel: the sync points
  std::vector<Change> changes_;                                ///< By statement
};

}  // namespace

SourcePlanner plan_source_optimization(const SourceSurvey& survey) {
  return [optimizer = std::make_shared<SourceOptimizer>(survey)](const std::set<size_t>& set_aside) {
    return optimizer->propose(set_aside);
  };
}

}  // namespace syncprove::driver
