// The source is compiled once, with a mark at every place where a statement could be added. A trial then puts its
// instructions at all copies of a mark in the PTX, which is what adding the statement would do.
#include <fmt/core.h>

#include "diagnose/report.h"
#include "driver/fix.h"
#include "driver/lowering.h"
#include "driver/source/source_edits.h"
#include "ir/thread_dependence.h"
#include "source/declarations.h"
#include "support/error.h"

namespace syncprove::driver {
namespace {

using edit::Repair;
using edit::Repairs;
using Kind = Repair::Kind;

/// It stays in the IR and touches no memory.
constexpr std::string_view kPlaceholder = "pmevent 0;";
constexpr std::string_view kTemporary = "value_to_store";

struct Place {
  size_t file = 0;
  source::Gap gap;
  /// Instead of the gap: an assignment that is cut in two at its operator.
  source::TokenRange assignment, operation;
};

bool may_run_on_host(const source::Tokens& tokens, source::TokenRange head) {
  for (size_t at = head.first; at < head.end; at = tokens.next(at)) {
    const std::string_view word = tokens[at].text;
    if (word == "__host__" || word.starts_with("conste") || word.find("HOST") != std::string_view::npos ||
        word.find("CONSTEXPR") != std::string_view::npos)
      return true;
  }
  return false;
}

/// The `=` or `+=` of `array[index] += value;`, if the value is read from the same array.
source::TokenRange assigning_operator(const source::Tokens& tokens, source::TokenRange statement) {
  size_t at = statement.first + 1;
  while (tokens[at] == "[" || tokens[at] == "." || tokens[at - 1] == ".") at = tokens.next(at);
  const size_t end = at + (tokens[at].is_any({"+", "-", "*", "|", "&", "^"}) ? 2 : 1);
  const bool assigns = tokens[statement.first + 1] == "[" && tokens[end - 1] == "=" &&
                       !tokens[end].is_any({"=", "{"}) && tokens.split(statement, true).size() == 1;
  for (size_t read = end; assigns && read < statement.end; ++read) {
    if (tokens[read] == tokens[statement.first].text) return {at, end};
  }
  return {};
}

class SourceFixer {
 public:
  explicit SourceFixer(const SourceSurvey& survey)
      : survey_(survey), view_(survey.view), reached_(view_.kernels.size()) {
    for (size_t kernel = 0; kernel < view_.kernels.size(); ++kernel) {
      if (is_patient(kernel)) add_places(survey.results[kernel]);
    }
    if (places_.empty()) return;
    SourceEdits edits;
    for (size_t i = 0; i < places_.size(); ++i)
      add_statements(places_[i], {mark("place", i, kPlaceholder)}, true, edits);
    waits_ = view_.mark_sync_statements(false, edits);
    marked_ = view_.build(edits, true);
    find_copies(marked_, waits_);
    index_copies();
  }

  Proposal propose(const std::set<size_t>& set_aside) {
    Proposal proposal{{}, std::vector<Proposal::Effect>(view_.kernels.size())};
    chosen_.clear();
    for (size_t kernel = 0; kernel < view_.kernels.size(); ++kernel) {
      Proposal::Effect& effect = proposal.effects[kernel];
      effect.remark = reason_not_to_fix(survey_.results[kernel]);
      if (is_patient(kernel) && !set_aside.contains(kernel)) mend(kernel, set_aside, effect);
    }
    std::sort(chosen_.begin(), chosen_.end());
    std::map<uint32_t, std::vector<std::string>> additions;
    std::map<uint32_t, int64_t> tightenings;
    for (const Repair& repair : chosen_) {
      repair.kind == Kind::TightenWait
          ? void(tightenings[repair.place] += repair.count)
          : additions[repair.place].push_back(statement_for(repair, diagnose::Language::Cuda));
      for (size_t kernel = 0; kernel < view_.kernels.size(); ++kernel) note(kernel, repair, proposal);
    }
    for (const auto& [place, statements] : additions) add_statements(places_[place], statements, false, proposal.edits);
    for (const auto& [place, by] : tightenings) {
      const SyncStatement& wait = waits_[place - places_.size()];
      proposal.edits[wait.file].push_back(wait.count->changed_by(view_.files[wait.file]->text, -by));
    }
    return proposal;
  }

 private:
  struct Reach {
    uint32_t line = 0;       ///< Of one copy
    bool is_uniform = true;  ///< All threads reach each copy together, whatever the launch
  };

  bool is_patient(size_t kernel) const {
    return view_.is_selected(kernel) && reason_not_to_fix(survey_.results[kernel]).empty();
  }

  /// Every gap of the functions that the kernel has code from.
  void add_places(const check::Result& result) {
    const std::vector<diagnose::Finding> findings = diagnose::report_on(result).findings;
    const ir::Kernel& kernel = result.subject->kernel;
    std::map<std::string, std::set<uint32_t>> lines;
    for (ir::SiteId site = 0; site < kernel.sites.size(); ++site) {
      for (const diagnose::Frame& frame : diagnose::locate(kernel, site).frames) lines[frame.file].insert(frame.line);
    }
    for (const auto& [name, numbers] : lines) {
      const std::optional<size_t> index = view_.file_named(name);
      if (!index) continue;
      const SourceFile& file = *view_.files[*index];
      const auto is_used = [&, &used = numbers](size_t id) {
        const source::Function& function = file.outline.functions[id];
        const auto line = used.lower_bound(file.tokens[function.body.first].line);
        return line != used.end() && *line <= file.tokens[function.body.end - 1].line &&
               !may_run_on_host(file.tokens, function.head) &&
               (source::is_kernel(file.tokens, function) ||
                file.tokens.text(function.body).find("__device__") == std::string_view::npos);
      };
      for (const source::Gap& gap : file.outline.gaps) {
        if (is_used(gap.function) && known_.emplace(*index, gap.after).second) places_.push_back({*index, gap});
      }
      for (const source::Statement& statement : file.outline.statements) {
        const std::pair line(name, file.tokens[statement.tokens.first].line);
        const auto is_involved = [&](const diagnose::Finding& finding) {
          return std::any_of(finding.locations.begin(), finding.locations.end(),
                             [&](const auto& at) { return at.identity() == line; });
        };
        const source::TokenRange operation = assigning_operator(file.tokens, statement.tokens);
        if (operation.size() > 0 && is_used(statement.function) && std::ranges::any_of(findings, is_involved) &&
            known_.emplace(*index, operation.first).second)
          places_.push_back({*index, {}, statement.tokens, operation});
      }
    }
  }

  void add_statements(const Place& place, const std::vector<std::string>& statements, bool keeps_lines,
                      SourceEdits& edits) const {
    const source::Tokens& tokens = view_.files[place.file]->tokens;
    std::vector<source::Replacement>& own = edits[place.file];
    std::string joined;
    for (const std::string& statement : statements) joined += " " + statement;
    if (place.assignment.size() > 0) {
      // The target moves to the end, and the value stays where it is.
      const source::TokenRange target{place.assignment.first, place.operation.end};
      own.push_back(source::replace(tokens, target, fmt::format("{{ const auto {} =", kTemporary)));
      own.push_back(source::replace(tokens, {place.assignment.end - 1, place.assignment.end},
                                    fmt::format(";{} {} {}; }}", joined, tokens.text(target), kTemporary)));
      return;
    }
    const auto at = [&](const source::Gap& gap, const std::vector<std::string>& lines, const std::string& text) {
      return keeps_lines ? source::Replacement{tokens[gap.after].end(), tokens[gap.after].end(), text}
                         : source::insert(tokens, gap, lines);
    };
    if (const source::TokenRange loop = place.gap.loop; loop.size() > 0) {
      own.push_back({tokens[place.gap.after].end(), tokens[place.gap.after].end(), " {"});
      // The brace goes before whatever is added after the loop.
      own.insert(own.begin(), at({loop.end - 1, loop.first}, {"}"}, " }"));
    }
    own.push_back(at(place.gap, statements, joined));
  }

  void index_copies() {
    for (const auto& program : marked_.programs) {
      for (const auto& [offset, place] : find_marks(*program->module().text, "place")) {
        const auto [function, statement] = statement_after(program->module(), offset);
        if (program->is_shared(*function)) exposed_.insert(place);
        copies_[program.get()][statement] = place;
      }
    }
    for (uint32_t i = 0; i < places_.size(); ++i) {
      const SourceFile& file = *view_.files[places_[i].file];
      const size_t token = places_[i].assignment.size() > 0 ? places_[i].assignment.first : places_[i].gap.after;
      const source::Function* function = file.function_at(file.tokens[token].line);
      if (function == nullptr) continue;
      std::set<const source::Function*> unseen = survey_.builds.kernels_naming(places_[i].file, *function);
      for (const LaunchGuard& guard : survey_.guards) unseen.erase(guard.function);
      if (!unseen.empty()) exposed_.insert(i);
    }
    for (size_t i = 0; i < waits_.size(); ++i) {
      for (const auto& [program, statement] : waits_[i].copies) copies_[program][statement] = places_.size() + i;
    }
    for (size_t index = 0; index < view_.kernels.size(); ++index) {
      const std::map<uint32_t, uint32_t> lines = lines_of(index);
      if (lines.empty()) continue;
      const check::Subject subject(rebuild(index, {}));
      const ir::ThreadDependence dependence(subject.kernel, subject.flow);
      for (ir::BlockId block = 0; block < subject.kernel.blocks.size(); ++block) {
        for (const ir::ValueId id : subject.kernel.blocks[block].body) {
          const auto place = lines.find(subject.kernel.sites[subject.kernel[id].site].input_line);
          if (place != lines.end())
            reached_[index].try_emplace(place->second, Reach{place->first}).first->second.is_uniform &=
                dependence.of_block[block] == 0;
        }
      }
    }
  }

  std::map<uint32_t, uint32_t> lines_of(size_t kernel) {
    std::map<uint32_t, uint32_t> lines;
    for (const auto& [statement, place] : copies_[marked_.kernels[kernel].program]) lines[statement->ptx_line] = place;
    return lines;
  }

  ir::Kernel rebuild(size_t kernel, const Repairs& repairs) {
    const Job& job = marked_.kernels[kernel];
    ptx::KernelEdit edit{job.kernel, {}, {ir::Shape{{ir::kWarpSize, 1, 1}}}};
    for (const auto& [statement, place] : copies_[job.program]) {
      Repair tightening{Kind::TightenWait};
      for (const Repair& repair : repairs) {
        if (repair.place != place) continue;
        repair.kind == Kind::TightenWait ? void(tightening.count += repair.count)
                                         : edit.edits.push_back(sync_edit(*statement, repair));
      }
      if (tightening.count > 0) edit.edits.push_back(sync_edit(*statement, tightening));
    }
    return lower_edited(job, ptx::apply_in_place(job.program->module(), edit));
  }

  bool is_shared(uint32_t place) const {
    return exposed_.contains(place) ||
           std::count_if(reached_.begin(), reached_.end(), [&](const auto& own) { return own.contains(place); }) > 1;
  }

  static bool is_barrier(const Repair& repair) {
    return repair.kind == Kind::Barrier || repair.kind == Kind::WarpBarrier;
  }

  /// Whether the repair leaves the barriers of a kernel that it was not made for in order.
  bool is_harmless(size_t kernel, const Repair& repair) {
    const auto [known, is_new] = harmless_.try_emplace({kernel, repair});
    if (!is_new) return known->second;
    const auto problems = [&](const Repairs& repairs) {
      size_t count = 0;
      for (const auto& analysis : check::check_kernel(rebuild(kernel, repairs), view_.kernels[kernel].options).analyses)
        count += analysis->is_faithful() ? analysis->graph.problems.size() : repairs.size() * ir::kMaxThreads;
      return count;
    };
    return known->second = problems({repair}) <= problems({});
  }

  bool permits(size_t patient, const Repair& repair, const std::set<size_t>& set_aside) {
    if (exposed_.contains(repair.place)) return false;
    for (size_t kernel = 0; kernel < reached_.size(); ++kernel) {
      const auto reach = reached_[kernel].find(repair.place);
      if (reach == reached_[kernel].end()) continue;
      const diagnose::KernelReport report = diagnose::report_on(survey_.results[kernel]);
      const bool has_whole_warps = std::all_of(report.shapes.begin(), report.shapes.end(),
                                               [](ir::Shape shape) { return shape.threads() % ir::kWarpSize == 0; });
      if (set_aside.contains(kernel) || (repair.kind == Kind::WarpBarrier && !has_whole_warps)) return false;
      if (is_barrier(repair) && !reach->second.is_uniform && !survey_.guards[kernel].obstacle.empty()) return false;
      if (is_barrier(repair) && kernel != patient && !is_harmless(kernel, repair)) return false;
    }
    if (repair.kind != Kind::TightenWait) return true;
    const auto& copies = waits_[repair.place - places_.size()].copies;
    return std::all_of(copies.begin(), copies.end(), [&](const auto& copy) {
      return !copy.second->operands.empty() && copy.second->operands[0].value >= repair.count;
    });
  }

  void mend(size_t kernel, const std::set<size_t>& set_aside, Proposal::Effect& effect) {
    effect.remark = "none of its statements is in a file that may be edited";
    if (reached_[kernel].empty()) return;
    bool was_vetoed = false;
    const edit::RepairTarget target{[&](Repairs repairs) {
                                      repairs.insert(repairs.end(), chosen_.begin(), chosen_.end());
                                      return rebuild(kernel, repairs);
                                    },
                                    lines_of(kernel),
                                    [&](const Repair& repair) {
                                      const bool is_permitted = permits(kernel, repair, set_aside);
                                      was_vetoed |= !is_permitted && is_shared(repair.place);
                                      return is_permitted;
                                    }};
    const check::Options& options = view_.kernels[kernel].options;
    const check::Result before = check::check_kernel(target.rebuild({}), options);
    if (before.verdict() != check::Verdict::Proved) {
      const edit::RepairOutcome outcome = edit::find_repairs(target, before, options, edit::kRepairWork);
      effect.remark = remark_on_failure(outcome) +
                      (was_vetoed ? "; some places were ruled out by other kernels that share them" : "");
      if (outcome.repairs.empty()) return;
      chosen_.insert(chosen_.end(), outcome.repairs.begin(), outcome.repairs.end());
    }
    effect.must_be_proved = true;
    effect.remark.clear();
  }

  void note(size_t kernel, Repair repair, Proposal& proposal) {
    const auto reach = reached_[kernel].find(repair.place);
    if (reach == reached_[kernel].end()) return;
    Proposal::Effect& effect = proposal.effects[kernel];
    effect.is_touched = true;
    const bool fits_every_build = repair.kind == Kind::Barrier && is_unconditional(places_[repair.place]);
    repair.place = reach->second.line;
    effect.notes.push_back(edit::describe_repair(rebuild(kernel, {}), repair));
    // With another shape, some threads might skip the new barrier.
    if (is_barrier(repair) && !reach->second.is_uniform) survey_.guards[kernel].add_to(view_, proposal.edits);
    if (!fits_every_build) survey_.guards[kernel].add_pins_to(view_, proposal.edits);
  }

  /// Whether all threads pass it, whatever the template arguments and macros: no branch or `return` comes before it.
  bool is_unconditional(const Place& place) const {
    const SourceFile& file = *view_.files[place.file];
    const source::Function& function = file.outline.functions[place.gap.function];
    if (place.assignment.size() > 0 || place.gap.loop.size() > 0 || !source::is_kernel(file.tokens, function))
      return false;
    size_t at = function.body.first + 1;
    while (at <= place.gap.after) at = file.tokens.next(at);
    return at == place.gap.after + 1 &&
           std::ranges::count(source::names_in(file.tokens, {function.body.first, at}), "return") == 0;
  }

  const SourceSurvey& survey_;
  const SourceView& view_;
  std::vector<Place> places_;
  std::set<std::pair<size_t, size_t>> known_;
  std::vector<SyncStatement> waits_;  ///< Numbered after the places
  SourceVariant marked_;
  std::map<const ptx::Program*, std::map<const ptx::Statement*, uint32_t>> copies_;
  std::set<uint32_t> exposed_;                      ///< Code that is out of view may run these
  std::vector<std::map<uint32_t, Reach>> reached_;  ///< By kernel and place
  std::map<std::pair<size_t, Repair>, bool> harmless_;
  Repairs chosen_;
};

}  // namespace

SourcePlanner plan_source_fix(const SourceSurvey& survey) {
  return [fixer = std::make_shared<SourceFixer>(survey)](const std::set<size_t>& set_aside) {
    return fixer->propose(set_aside);
  };
}

}  // namespace syncprove::driver
