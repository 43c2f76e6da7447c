// One statement may be many instructions in many kernels, so it is edited only if the same edit to all of them keeps
// every ordering. The statements that each kernel's own best plan agrees on go first, and the rest are tried one by
// one.
#include <fmt/core.h>

#include "cli/input.h"
#include "cli/source_edits.h"
#include "support/parallel.h"

namespace syncprove::cli {
namespace {

using ordering::BarrierForm;
using ordering::SyncPlan;

constexpr uint32_t kMaxLoosening = 8;

struct Change {
  BarrierForm form = BarrierForm::Block;
  uint32_t loosening = 0;

  bool operator==(const Change&) const = default;
};

/// The compiler has seen only one arm of each `#if`, and another may need what this one does not.
bool has_conditional_code(const SourceFile& file, const source::Function& function) {
  const auto& directives = file.tokens.directives();
  return std::any_of(directives.begin(), directives.end(), [&](const source::Token& directive) {
    return directive.begin > file.tokens[function.body.first].begin &&
           directive.begin < file.tokens[function.body.end - 1].begin && source::is_conditional(directive);
  });
}

bool mentions(const source::Tokens& tokens, source::TokenRange range, const std::set<std::string_view>& names) {
  for (size_t at = range.first; at < range.end; ++at) {
    if (names.contains(tokens[at].text)) return true;
  }
  return false;
}

bool depends_on_architecture(const source::Tokens& tokens, size_t offset) {
  std::vector<bool> open;
  for (const source::Token& directive : tokens.directives()) {
    if (directive.begin >= offset || !source::is_conditional(directive)) continue;
    const std::string_view word = source::Tokens(directive.text.substr(1))[0].text;
    if (word.starts_with("if")) open.push_back(false);
    if (open.empty()) continue;
    if (directive.text.find("__CUDA_ARCH") != std::string_view::npos) open.back() = true;
    if (word == "endif") open.pop_back();
  }
  return std::find(open.begin(), open.end(), true) != open.end();
}

/// Adds the functions, macros and constants that another `#if` arm would change, or that use one of `names`.
void add_conditional_names(const SourceFile& file, std::set<std::string_view>& names) {
  const source::Tokens& tokens = file.tokens;
  const auto varies = [&](source::TokenRange range) {
    return mentions(tokens, range, names) || depends_on_architecture(tokens, tokens[range.first].begin);
  };
  for (const source::Token& directive : tokens.directives()) {
    const source::Tokens words(directive.text.substr(1));
    // A macro that stands in for an intrinsic on old targets means the same.
    if (words[0] == "define" && !words[1].text.starts_with("__") &&
        (mentions(words, {2, words.size()}, names) || depends_on_architecture(tokens, directive.begin)))
      names.insert(words[1].text);
  }
  size_t at = 0;
  const auto add_constants = [&](size_t end) {
    for (; at < end; ++at) {
      if (!tokens[at].is_name() || tokens[at + 1] != "=") continue;
      size_t last = at;
      while (last < end && tokens[last] != ";") ++last;
      if (varies({at, last})) names.insert(tokens[at].text);
    }
  };
  for (const source::Function& function : file.outline.functions) {
    add_constants(function.head.first);
    at = std::max(at, function.body.end);
    if (!has_conditional_code(file, function) && !varies(function.body)) continue;
    for (size_t word = function.head.first; word < function.head.end; word = tokens.next(word)) {
      if (tokens[word].is_name() && tokens[word + 1] == "(" && tokens[word] != "__launch_bounds__" &&
          tokens[word] != "__attribute__")
        names.insert(tokens[word].text);
    }
  }
  add_constants(tokens.size());
}

class SourceOptimizer {
 public:
  explicit SourceOptimizer(const SourceSurvey& survey)
      : survey_(survey), view_(survey.view), kernels_(view_.kernels.size()) {
    for (size_t known = SIZE_MAX; known != conditional_names_.size();) {
      known = conditional_names_.size();
      for (const auto& file : view_.files) add_conditional_names(*file, conditional_names_);
    }
    SourceEdits edits;
    statements_ = view_.mark_sync_statements(true, edits);
    marked_ = view_.build(edits, true);
    find_copies(marked_, statements_);
    parallel_for(kernels_.size(), view_.jobs, [&](size_t i) { study(i); });
    uses_.resize(statements_.size());
    for (size_t i = 0; i < statements_.size(); ++i) find_uses(i);
  }

  Proposal propose(const std::set<size_t>& set_aside) {
    std::vector<size_t> order;
    for (size_t i = 0; i < uses_.size(); ++i) {
      const auto is_closed = [&](const auto& use) {
        return set_aside.contains(use.first) || kernels_[use.first].is_frozen;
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
  struct Kernel {
    check::Result result;
    std::optional<edit::Planner> planner;
    edit::Plan best;
    std::vector<edit::Idle> idle;
    std::vector<uint64_t> weights;
    std::string held_back;   ///< Why only idle barriers may go
    bool is_frozen = false;  ///< Not even those
    SyncPlan plan;
  };

  void study(size_t index) {
    Kernel& kernel = kernels_[index];
    const Job& job = marked_.kernels[index];
    kernel.result = check::check_kernel(lower_with_names(*job.program, *job.kernel), job.options);
    const check::Subject& subject = *kernel.result.subject;
    kernel.best = kernel.planner.emplace(kernel.result).plan();
    kernel.idle = kernel.planner->idle_barriers();
    kernel.weights = edit::sync_weights(subject.kernel, subject.flow);
    const check::Verdict verdict = std::max(kernel.result.verdict(), survey_.results[index].verdict());
    const std::string only_idle = "only barriers that have no memory effect beside them are removed";
    const LaunchGuard& guard = survey_.guards[index];
    kernel.is_frozen =
        verdict == check::Verdict::Faulty || !view_.is_selected(index) || has_conditional_code_in(subject.kernel);
    kernel.held_back =
        verdict == check::Verdict::Faulty ? "it is faulty, so it is left alone"
        : kernel.is_frozen ? "it has code under `#if`, whose other arms may need its barriers, so it is left alone"
        : kernel.result.shape_is_guess        ? "with no `--block`, " + only_idle
        : verdict == check::Verdict::Unproved ? "it is unproved, so " + only_idle
        : !kernel.planner->may_edit() ? "its proof rests on assumptions that an edit cannot check, so " + only_idle
        : !guard.obstacle.empty()     ? fmt::format("{}; so {}", guard.obstacle, only_idle)
                                      : "";
  }

  /// In any of the project's functions that the kernel has code from, or in what those name: a helper may leave no
  /// instruction.
  bool has_conditional_code_in(const ir::Kernel& kernel) const {
    std::set<std::pair<std::string, uint32_t>> lines;
    for (ir::SiteId site = 0; site < kernel.sites.size(); ++site) {
      for (const diagnose::Frame& frame : diagnose::locate(kernel, site).frames) {
        if (!frame.is_library()) lines.emplace(frame.file, frame.line);
      }
    }
    return std::any_of(lines.begin(), lines.end(), [&](const auto& line) {
      const std::optional<size_t> file = view_.file_named(line.first);
      const source::Function* function = file ? view_.files[*file]->function_at(line.second) : nullptr;
      return function != nullptr && (has_conditional_code(*view_.files[*file], *function) ||
                                     mentions(view_.files[*file]->tokens, function->body, conditional_names_));
    });
  }

  /// A statement with a copy that is no kernel's sync point is left with no uses.
  void find_uses(size_t statement) {
    for (const auto& [program, copy] : statements_[statement].copies) {
      bool is_found = false;
      for (size_t index = 0; index < kernels_.size(); ++index) {
        const std::vector<ir::SyncPoint>& points = kernels_[index].result.subject->kernel.sync_points;
        for (uint32_t point = 0; marked_.kernels[index].program == program && point < points.size(); ++point) {
          if (points[point].origin != copy->span.begin) continue;
          uses_[statement][index].push_back(point);
          is_found = true;
        }
      }
      if (!is_found) return uses_[statement].clear();
    }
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
    for (size_t index = 0; index < kernels_.size(); ++index) {
      const Kernel& kernel = kernels_[index];
      const ir::Kernel& code = kernel.result.subject->kernel;
      Proposal::Effect& effect = proposal.effects.emplace_back();
      effect.notes = edit::describe_edits(code, {kernel.plan, std::vector<edit::Idle>(code.sync_points.size())});
      effect.is_touched = !effect.notes.empty();
      effect.remark = kernel.held_back;
      effect.wait_counts.emplace();
      bool rests_on_launch = false;
      for (size_t point = 0; point < code.sync_points.size(); ++point) {
        const SyncPlan::Choice choice = kernel.plan.choices[point];
        if (code.sync_points[point].kind == ir::SyncPoint::Kind::Wait) effect.wait_counts->insert(choice.count);
        rests_on_launch |= kernel.idle[point] == edit::Idle::No &&
                           choice != SyncPlan::Choice{BarrierForm::Block, code.sync_points[point].count};
      }
      if (rests_on_launch) {
        survey_.guards[index].add_to(view_, proposal.edits);
        effect.remark = "a launch that breaks the given shape or assumptions now traps";
      } else if (!effect.is_touched && effect.remark.empty() && kernel.best.sync != kernel.plan) {
        effect.remark =
            "`opt -o` can edit its PTX, but those edits do not hold for every copy of a statement, or lie in a macro "
            "or library";
      }
    }
    return proposal;
  }

  const SourceSurvey& survey_;
  const SourceView& view_;
  std::vector<SyncStatement> statements_;
  SourceVariant marked_;
  std::set<std::string_view> conditional_names_;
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

}  // namespace syncprove::cli
