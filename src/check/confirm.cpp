#include "check/confirm.h"

#include "witness/trials.h"

namespace syncprove::check {
namespace {

using ordering::Conflict;
using values::Problem;

constexpr size_t kMaxTrials = 400;
constexpr uint64_t kMaxStepsPerTrial = 4'000'000;
constexpr uint64_t kMaxSteps = 24'000'000;
/// Once there is an error, or for what could at most be a warning, the search is cut short.
constexpr size_t kTrialsForSecondary = 8;
/// A global conflict has no bearing on a proof, and most that are suspected are not real.
constexpr uint64_t kMaxStepsForSecondary = 1'000'000;

/// Two addresses that both come from loaded data may be distinct by a precondition that PTX does not show, such as the
/// data being a permutation.
bool is_confirmable(const Conflict& conflict) {
  return !conflict.data_dependent && conflict.excuse != Conflict::Excuse::SameValue;
}

bool is_about_barriers(const Problem& problem) {
  return problem.kind == Problem::Kind::DivergentBarrier || problem.kind == Problem::Kind::DivergentWarpBarrier ||
         problem.kind == Problem::Kind::MatchedBarriers;
}

class Search {
 public:
  Search(const Subject& subject, const Analysis& analysis)
      : subject_(subject),
        conflicts_(analysis.conflicts),
        problems_(analysis.graph.problems),
        watched_(subject.kernel.instructions.size()),
        barriers_in_doubt_(
            std::any_of(analysis.graph.problems.begin(), analysis.graph.problems.end(), is_about_barriers)) {
    result.of_conflict.resize(conflicts_.size());
    for (const Conflict& conflict : conflicts_) {
      if (!is_confirmable(conflict)) continue;
      watched_[conflict.first] = true;
      if (conflict.second != ir::kNone) watched_[conflict.second] = true;
    }
  }

  bool should_go_on(size_t trials) const {
    bool primary = barriers_in_doubt_ && !result.barrier_fault, secondary = false;
    for (size_t i = 0; i < conflicts_.size(); ++i) {
      const Conflict& conflict = conflicts_[i];
      if (!is_confirmable(conflict) || (result.of_conflict[i] && !result.of_conflict[i]->race.stores_agree())) continue;
      const bool could_be_error =
          conflict.kind != Conflict::Kind::InFlightAtExit && conflict.excuse == Conflict::Excuse::None;
      (could_be_error && conflict.space == ir::Space::Shared && !result.of_conflict[i] ? primary : secondary) = true;
    }
    if (primary && !found_error_) return trials < kMaxTrials && steps_ < kMaxSteps;
    return (primary || secondary) && trials < (found_error_ ? 1 : 3) * kTrialsForSecondary &&
           steps_ < kMaxStepsForSecondary;
  }

  /// Returns whether the run met the kernel's preconditions.
  bool attempt(const witness::Inputs& inputs) {
    witness::RaceDetector detector(subject_.kernel, watched_, inputs.block.threads());
    const witness::Outcome outcome =
        witness::run_block(subject_.kernel, subject_.flow, inputs, detector, kMaxStepsPerTrial);
    steps_ += outcome.steps;
    if (!outcome.is_valid()) return false;
    if (outcome.barrier_fault && !result.barrier_fault && was_suspected(*outcome.barrier_fault)) {
      result.barrier_fault = {inputs, *outcome.barrier_fault};
      found_error_ = true;
    }
    for (size_t i = 0; i < conflicts_.size(); ++i) {
      const auto race = is_confirmable(conflicts_[i]) ? find_race(conflicts_[i], detector, outcome) : std::nullopt;
      std::optional<Evidence>& evidence = result.of_conflict[i];
      if (!race || (evidence && (!evidence->race.stores_agree() || race->stores_agree()))) continue;
      evidence = {inputs, *race};
      found_error_ |=
          conflicts_[i].second != ir::kNone && conflicts_[i].excuse == Conflict::Excuse::None && !race->stores_agree();
    }
    return true;
  }

  Confirmation result;

 private:
  /// Barrier counts also come out unequal when barriers that do match are followed by an early return.
  bool was_suspected(const witness::BarrierFault& fault) const {
    const auto is_involved = [&](ir::SiteId site) {
      return site == subject_.kernel[fault.instructions[0]].site || site == subject_.kernel[fault.instructions[1]].site;
    };
    return fault.kind != witness::BarrierFault::Kind::UnequalCounts ||
           std::any_of(problems_.begin(), problems_.end(), [&](const Problem& problem) {
             return problem.kind == Problem::Kind::DivergentBarrier &&
                    std::any_of(problem.sites.begin(), problem.sites.end(), is_involved);
           });
  }

  static std::optional<witness::Race> find_race(const Conflict& conflict, const witness::RaceDetector& detector,
                                                const witness::Outcome& outcome) {
    if (conflict.kind == Conflict::Kind::InFlightAtExit) {
      const auto thread =
          outcome.end == witness::Outcome::End::Finished ? detector.abandons(conflict.first) : std::nullopt;
      return thread ? std::optional(witness::Race{{.thread = *thread}, {.thread = *thread}}) : std::nullopt;
    }
    const bool in_flight = conflict.kind == Conflict::Kind::AsyncHazard;
    auto found = detector.races().find({conflict.first, conflict.second, in_flight});
    // Between two barriers, the order of a run and that of the analysis need not agree.
    if (found == detector.races().end() && !in_flight)
      found = detector.races().find({conflict.second, conflict.first, false});
    if (found == detector.races().end() || found->second.first.place.space != conflict.space) return std::nullopt;
    return found->second;
  }

  const Subject& subject_;
  const std::vector<Conflict>& conflicts_;
  const std::vector<Problem>& problems_;
  std::vector<bool> watched_;
  bool barriers_in_doubt_;
  bool found_error_ = false;
  uint64_t steps_ = 0;
};

}  // namespace

Confirmation confirm(const Subject& subject, const Analysis& analysis, bool benign_only) {
  Search search(subject, analysis);
  if (!search.should_go_on(0) || subject.flow.irreducible_at != ir::kNone) return std::move(search.result);
  const witness::Trials trials(subject.kernel, analysis.launch);
  if (benign_only) {
    for (const witness::Inputs& inputs : trials.benign()) {
      if (search.attempt(inputs)) break;
    }
  } else {
    for (size_t index = 0; search.should_go_on(index); ++index) search.attempt(trials.nth(index));
  }
  return std::move(search.result);
}

}  // namespace syncprove::check
