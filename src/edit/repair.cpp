#include "edit/repair.h"

#include <fmt/core.h>

#include "check/standing.h"
#include "diagnose/report.h"
#include "edit/repair_limits.h"
#include "edit/repair_moves.h"
#include "ir/effects.h"

namespace syncprove::edit {
namespace {

using ordering::Conflict;
using Kind = Repair::Kind;
using Line = std::pair<std::string, uint32_t>;

constexpr size_t kProblemScore = 1'000'000;
/// A wait that leaves a plain race behind has still made progress, and so has a barrier that leaves a missing fence.
constexpr size_t kHazardScore = 9, kRaceScore = 3, kFenceScore = 1;
/// A search that cannot afford this many trials is not begun.
constexpr uint64_t kLeastTrials = 6;
/// How many conflicts offer their moves at once, while a repair is being made cheaper.
constexpr size_t kBreadth = 4;
constexpr uint32_t kLoosestWait = 8;
constexpr const char* kTooMuchWork = "the search takes more than the limit on work";
constexpr uint64_t kWorkToMakeCheaper = 12'000'000;
/// What rebuilding an instruction and following it costs, in steps of the ordering analysis.
constexpr uint64_t kWorkPerInstruction = 30, kWorkPerTrial = 20'000;

struct Rating {
  size_t score = 0;  ///< Of what is still wrong
  uint64_t cost = 0;
  bool is_surely_unproved = false;
  bool leaves_doubt = false;
};

struct Trial : Rating {
  std::unique_ptr<check::Subject> subject;
  std::vector<Fault> faults;
};

Repairs with(Repairs repairs, const Repairs& more) {
  for (Repair repair : more) {
    const auto same = std::find_if(repairs.begin(), repairs.end(), [&](const Repair& old) {
      return old.kind == repair.kind && old.place == repair.place && old.queue == repair.queue;
    });
    if (same != repairs.end()) {
      repair.count += repair.kind == Kind::TightenWait ? same->count : 0;
      repairs.erase(same);
    }
    repairs.push_back(repair);
  }
  std::sort(repairs.begin(), repairs.end());
  return repairs;
}

Repairs without(Repairs repairs, const Repair& a, const Repair& b) {
  std::erase_if(repairs, [&](const Repair& repair) { return repair == a || repair == b; });
  return repairs;
}

bool is_peer_exit(const ordering::Slip& slip) { return slip.kind == ordering::Slip::Kind::PeerExit; }

ir::ValueId instruction_at(const ir::Kernel& kernel, ir::SiteId site) {
  const auto found = std::ranges::find_if(
      kernel.instructions, [&](const ir::Instruction& step) { return step.site == site && ir::has_effect(step.op); });
  return found == kernel.instructions.end() ? ir::kNone : static_cast<ir::ValueId>(found - kernel.instructions.begin());
}

bool is_race_between_blocks(const check::Obligation& one) {
  const auto* ordering = std::get_if<check::Ordering>(&one.subject);
  return ordering != nullptr && ordering->is_between_blocks && one.status == check::Status::Refuted;
}

/// Whether it is open for a reason that no repair could remove: an unknown kind of wait, or a loaded address.
bool is_beyond_proof(const check::Obligation& one) {
  const auto* ordering = std::get_if<check::Ordering>(&one.subject);
  return one.property == check::Property::Global && one.status == check::Status::Open &&
         (ordering != nullptr ? ordering->conflict.data_dependent
                              : std::holds_alternative<values::Problem>(one.subject));
}

uint64_t work_of(const check::Subject& subject, const check::Analysis& analysis) {
  return analysis.walker.work() + analysis.solver.work() + analysis.work_of_second_look + kWorkPerTrial +
         kWorkPerInstruction * (subject.kernel.instructions.size() + analysis.graph.events.size());
}

class RepairSearch {
 public:
  RepairSearch(const RepairTarget& target, const check::Result& before, check::Options options, uint64_t work)
      : target_(target),
        before_(before),
        options_(std::move(options)),
        work_left_(work),
        handovers_(find_handovers(*before.subject)) {
    options_.suggest_assumptions = false;
    options_.blocks = before.shapes;
    options_.checks_global = has_global_fault_ = before.verdicts().global == check::Verdict::Faulty;
    note_errors(diagnose::report_on(before));
  }

  RepairOutcome run() {
    if (std::string cause = why_hopeless(); !cause.empty()) return {{}, std::move(cause)};
    std::optional<Repairs> found = complete({}, UINT64_MAX, false);
    if (!found) return {{}, work_left_ == 0 ? kTooMuchWork : obstacle_};
    best_ = std::move(*found);
    work_left_ = std::min(work_left_, kWorkToMakeCheaper);
    // Spare repairs go even if that passes the limit.
    for (const Repair& repair : Repairs(best_)) accept(without(best_, repair, repair));
    while (work_left_ > 0 && make_cheaper()) {
    }
    return {best_, {}, rate(best_).leaves_doubt};
  }

 private:
  /// A run may miss a race in global memory, so one that was once seen is remembered until it is no longer suspected.
  void note_errors(const diagnose::KernelReport& report) {
    for (const diagnose::Finding& finding : report.findings) {
      for (size_t i = 1; finding.severity == diagnose::Severity::Error && i < finding.locations.size(); ++i) {
        for (size_t j = 0; j < std::min<size_t>(i, 2); ++j) {
          if (seen_races_.insert(std::minmax(finding.locations[i].identity(), finding.locations[j].identity())).second)
            ratings_.clear();
        }
      }
    }
  }

  bool matters(const ir::Kernel& kernel, const Conflict& conflict) const {
    if (conflict.excuse == Conflict::Excuse::SameValue || conflict.at_once) return false;
    if (conflict.space != ir::Space::Global || conflict.second == ir::kNone) return true;
    const Line first = diagnose::locate(kernel, kernel[conflict.first].site).identity();
    const Line second = diagnose::locate(kernel, kernel[conflict.second].site).identity();
    return seen_races_.contains(std::minmax(first, second));
  }

  std::string why_hopeless() const {
    if (std::string cause = why_not_to_order(before_); !cause.empty()) return cause;
    for (const auto& analysis : before_.analyses) {
      const ir::Kernel& kernel = before_.subject->kernel;
      const auto is_unmodelled = [](const values::Problem& one) {
        return one.kind == values::Problem::Kind::NotModelled || one.kind == values::Problem::Kind::DivergentBarrier;
      };
      const values::EventGraph& graph = analysis->graph;
      if (!graph.is_complete || graph.is_cut_short || std::ranges::any_of(graph.problems, is_unmodelled) ||
          !std::ranges::all_of(analysis->slips, is_peer_exit))
        return first_cause(diagnose::report_on(before_));
      if (work_of(*before_.subject, *analysis) * kLeastTrials > work_left_) return kTooMuchWork;
      for (const Conflict& conflict : analysis->conflicts) {
        if (conflict.at_once && conflict.space == ir::Space::Shared && conflict.excuse == Conflict::Excuse::None &&
            options_.allowed_rules.empty())
          return fmt::format("two threads may write the same bytes in one instruction, at {}",
                             line_of(kernel, conflict.first));
      }
    }
    return before_.analyses.empty() ? first_cause(diagnose::report_on(before_)) : "";
  }

  static std::string line_of(const ir::Kernel& kernel, ir::ValueId access) {
    return diagnose::locate(kernel, kernel[access].site).line_text();
  }

  static std::string first_cause(const diagnose::KernelReport& report) {
    if (!report.unproved.empty()) return report.unproved[0];
    return fmt::format("{}, at {}", report.findings[0].message, report.findings[0].locations[0].line_text());
  }

  Trial analyse(const Repairs& repairs) {
    ir::Kernel kernel = target_.rebuild(repairs);
    std::vector<ir::Precondition> conditions;
    for (const check::Assumption& assumption : before_.assumptions) conditions.push_back(assumption.condition);
    ir::assume_on_entry(kernel, conditions);
    Trial trial{{}, std::make_unique<check::Subject>(std::move(kernel))};
    const check::Subject& subject = *trial.subject;
    trial.cost = sync_cost(subject);
    if (!std::ranges::includes(find_handovers(subject), handovers_)) {
      trial.score += kProblemScore;
      trial.is_surely_unproved = true;
    }
    size_t skipped_barriers = 0;
    for (const ir::Shape shape : options_.blocks) {
      const auto analyses = check::analyse(subject, shape, before_.assumptions, options_);
      trial.score += analyses.empty() ? kProblemScore : 0;
      for (const auto& analysis : analyses) {
        work_left_ -= std::min(work_left_, work_of(subject, *analysis));
        trial.score += analysis->slips.size() * kProblemScore;
        for (const ordering::Slip& slip : analysis->slips) {
          if (is_peer_exit(slip))
            trial.faults.push_back(
                {{.first = slip.first, .exit_site = subject.kernel.blocks.back().exit_site}, Kind::ClusterBarrier});
        }
        for (const values::Problem& problem : analysis->graph.problems) {
          if (const ir::ValueId visit = problem.kind == values::Problem::Kind::PeerExit
                                            ? instruction_at(subject.kernel, problem.sites[0])
                                            : ir::kNone;
              visit != ir::kNone)
            trial.faults.push_back(
                {{.first = visit, .exit_site = subject.kernel.blocks.back().exit_site}, Kind::ClusterBarrier});
          skipped_barriers += problem.kind == values::Problem::Kind::ExitBeforeBarrier ? 1 : 0;
          trial.score += check::stays_open(subject, problem) ? kProblemScore : 0;
        }
        for (const Conflict& conflict : analysis->conflicts) {
          if (!matters(subject.kernel, conflict)) continue;
          const bool is_plain = conflict.kind == Conflict::Kind::Race;
          trial.score += is_plain                                        ? kRaceScore
                         : conflict.kind == Conflict::Kind::MissingFence ? kFenceScore
                                                                         : kHazardScore;
          trial.is_surely_unproved |= conflict.excuse == Conflict::Excuse::None &&
                                      conflict.kind != Conflict::Kind::InFlightAtExit && options_.allowed_rules.empty();
          trial.faults.push_back({conflict});
        }
      }
    }
    if (has_global_fault_) add_global_faults(repairs, trial);
    // A barrier that some threads never reach is legal, but the last resort.
    trial.cost += skipped_barriers;
    ratings_[repairs] = trial;
    return trial;
  }

  /// Each link that is added to a chain between blocks leaves a later one to be found missing.
  void add_global_faults(const Repairs& repairs, Trial& trial) {
    const check::Result result = check::check_kernel(target_.rebuild(repairs), options_);
    for (const auto& analysis : result.analyses)
      work_left_ -= std::min(work_left_, 2 * work_of(*result.subject, *analysis));
    for (const check::Obligation& one : result.obligations) {
      const auto* ordering = std::get_if<check::Ordering>(&one.subject);
      const bool is_shown = one.status == check::Status::Refuted;
      if (const auto* dependence = std::get_if<check::Dependence>(&one.subject)) {
        trial.score += kRaceScore;
        trial.faults.push_back({{.second = dependence->access.access}, Kind::GridWait});
      } else if (one.property != check::Property::Global || ordering == nullptr || one.status < check::Status::Open) {
        continue;
      } else if (!ordering->is_between_blocks && (is_shown || matters(result.subject->kernel, ordering->conflict))) {
        trial.score += ordering->conflict.kind == Conflict::Kind::Race ? kRaceScore : kHazardScore;
        trial.faults.push_back({ordering->conflict});
      } else if (is_shown && ordering->race && ordering->race->signal != ir::kNone) {
        const witness::Race& race = *ordering->race;
        const bool is_writer = race.missing < witness::Link::Acquire,
                   lacks_fence = race.missing == witness::Link::Release || race.missing == witness::Link::Acquire;
        trial.score += kHazardScore - static_cast<size_t>(race.missing);
        trial.faults.push_back({{.first = is_writer ? race.first.instruction : race.signal,
                                 .second = is_writer ? race.signal : race.second.instruction},
                                lacks_fence ? Kind::DeviceFence : Kind::Barrier});
      } else if (ordering->is_between_blocks) {
        // Of two repairs that end the error, one that also gives a proof is the better.
        trial.score += is_shown ? kHazardScore : kFenceScore;
        trial.leaves_doubt |= matters(result.subject->kernel, ordering->conflict);
      }
      trial.is_surely_unproved |= is_shown;
    }
    // Any edit may hide a race from the runs, by changing their timing. So their silence counts only for fences, in a
    // protocol that cannot be proved.
    if (trial.leaves_doubt && std::ranges::any_of(before_.obligations, is_race_between_blocks) &&
        (std::ranges::none_of(result.obligations, is_beyond_proof) ||
         std::ranges::any_of(repairs, [](const Repair& one) { return one.kind != Kind::DeviceFence; }))) {
      trial.is_surely_unproved = true;
      obstacle_ = "no fence or barrier is shown to order the blocks";
    }
  }

  Rating rate(const Repairs& repairs) {
    const auto known = ratings_.find(repairs);
    return known != ratings_.end() ? known->second : analyse(repairs);
  }

  bool is_mended(const Repairs& repairs) {
    if (rate(repairs).is_surely_unproved) return false;
    const diagnose::KernelReport report = diagnose::report_on(check::check_kernel(target_.rebuild(repairs), options_));
    if (report.verdict == check::Verdict::Proved) return true;
    obstacle_ = first_cause(report);
    note_errors(report);
    return false;
  }

  /// The move that leaves the fewest conflicts, or with `is_thrifty` the one that pays least for each that it removes.
  std::optional<Repairs> step(const Repairs& repairs, uint64_t bound, bool is_thrifty) {
    const Trial now = analyse(repairs);
    std::optional<std::pair<std::pair<double, double>, Repairs>> best;
    size_t tried = 0;
    for (const Fault& fault : now.faults) {
      for (const Move& move : moves_against(fault, *now.subject, target_)) {
        const bool is_settled =
            best && !is_thrifty && best->first.first == 0 && static_cast<double>(move.least_cost) >= best->first.second;
        if (work_left_ == 0 || now.cost + move.least_cost >= bound || is_settled) break;
        Repairs more = with(repairs, move.repairs);
        const Rating then = rate(more);
        if (then.score >= now.score || then.cost >= bound) continue;
        const double left = static_cast<double>(then.score),
                     paid = static_cast<double>(then.cost) - static_cast<double>(now.cost);
        const auto rank =
            is_thrifty ? std::pair(paid / static_cast<double>(now.score - then.score), left) : std::pair(left, paid);
        if (!best || rank < best->first) best = {rank, std::move(more)};
      }
      if (bound == UINT64_MAX ? best.has_value() : ++tried == kBreadth) break;
    }
    if (best) return best->second;
    if (!now.faults.empty() && now.faults[0].conflict.first != ir::kNone &&
        (now.is_surely_unproved || obstacle_.empty())) {
      const Conflict& stuck = now.faults[0].conflict;
      const ir::Kernel& kernel = now.subject->kernel;
      const std::string first = line_of(kernel, stuck.first),
                        second = stuck.second == ir::kNone ? "the exit" : line_of(kernel, stuck.second);
      obstacle_ = fmt::format("no place between {} that all the threads reach will do",
                              first == second ? "the accesses of " + first : first + " and " + second);
    }
    return std::nullopt;
  }

  /// Adds to the repairs until the kernel is proved, at a cost below `bound`.
  std::optional<Repairs> complete(Repairs repairs, uint64_t bound, bool is_thrifty) {
    while (!is_mended(repairs)) {
      std::optional<Repairs> more = work_left_ > 0 ? step(repairs, bound, is_thrifty) : std::nullopt;
      if (!more) return std::nullopt;
      repairs = std::move(*more);
    }
    return repairs;
  }

  bool accept(const std::optional<Repairs>& repairs) {
    if (!repairs || rate(*repairs).cost >= rate(best_).cost || !is_mended(*repairs)) return false;
    best_ = *repairs;
    return true;
  }

  bool loosen(const Repair& repair) {
    if (repair.kind != Kind::Wait && repair.kind != Kind::WaitForAll) return false;
    const Repair looser{Kind::Wait, repair.place, repair.count + 1, repair.queue, repair.reads_only};
    return looser.count <= kLoosestWait && accept(with(without(best_, repair, repair), {looser}));
  }

  bool make_cheaper() {
    const Repairs repairs = best_;
    for (size_t distance = 0; distance < repairs.size(); ++distance) {
      for (size_t i = 0; i + distance < repairs.size() && work_left_ > 0; ++i) {
        const Repairs rest = without(repairs, repairs[i], repairs[i + distance]);
        const uint64_t bound = rate(best_).cost;
        if ((distance == 0 && loosen(repairs[i])) || accept(complete(rest, bound, true)) ||
            accept(complete(rest, bound, false)))
          return true;
      }
    }
    return false;
  }

  const RepairTarget& target_;
  const check::Result& before_;
  check::Options options_;
  uint64_t work_left_;
  bool has_global_fault_ = false;
  std::set<std::pair<uint32_t, uint32_t>> handovers_;
  std::set<std::pair<Line, Line>> seen_races_;
  std::map<Repairs, Rating> ratings_;
  Repairs best_;
  std::string obstacle_;
};

}  // namespace

RepairOutcome find_repairs(const RepairTarget& target, const check::Result& before, check::Options options,
                           uint64_t work) {
  return RepairSearch(target, before, std::move(options), work).run();
}

}  // namespace syncprove::edit
