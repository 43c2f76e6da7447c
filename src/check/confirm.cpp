#include "check/confirm.h"

#include <set>

#include "check/model_inputs.h"
#include "ir/closure.h"
#include "ir/passes.h"
#include "witness/block_watcher.h"
#include "witness/cluster_run.h"
#include "witness/trials.h"

namespace syncprove::check {
namespace {

using ordering::Conflict;
using values::Problem;

constexpr size_t kMaxTrials = 400;
constexpr size_t kTrialsBeforeModels = 10, kTrialsBeforeVariation = 12, kTrialsWithAllBuffers = 24;
/// These may also differ in what is stored.
constexpr size_t kTrialsOfEachKind = 4;
constexpr uint64_t kMaxStepsPerTrial = 4'000'000;
constexpr size_t kMaxLongRuns = 2;
constexpr uint64_t kPassesOfShortRun = 2;
constexpr uint64_t kMaxSteps = 24'000'000;
/// The search goes on past that for as long as its runs keep reaching something new.
constexpr uint64_t kStepsAfterProgress = 32'000'000, kMaxStepsWithProgress = 100'000'000;
constexpr size_t kTrialsOnGuess = 120;
/// Once there is an error, or for what could at most be a warning, the search is cut short.
constexpr size_t kTrialsForSecondary = 8;
constexpr uint64_t kMaxStepsForSecondary = 1'000'000;

/// Two addresses that both come from loaded data may be distinct by a precondition that PTX does not show, such as the
/// data being a permutation.
bool is_confirmable(const Conflict& conflict) {
  // A warning that rests on a reading of the ISA needs no run.
  return !conflict.data_dependent && conflict.excuse != Conflict::Excuse::SameValue &&
         conflict.excuse < Conflict::Excuse::WarpgroupWait;
}

bool is_about_barriers(const Problem& problem) {
  return problem.kind == Problem::Kind::DivergentBarrier || problem.kind == Problem::Kind::DivergentWarpBarrier ||
         problem.kind == Problem::Kind::MatchedBarriers || problem.kind == Problem::Kind::WarpMask;
}

bool is_about_bounds(const Problem& problem) {
  return problem.kind == Problem::Kind::OutOfBounds || problem.kind == Problem::Kind::PossibleOverrun;
}

/// Whether the address is computed from a byte of global memory, which may be a `bool`.
bool is_indexed_by_byte(const ir::Kernel& kernel, ir::ValueId access) {
  bool found = false;
  if (access == ir::kNone || !ir::is_access(kernel[access].op)) return false;
  ir::closure(kernel, {kernel[access].operands[0]}, [&](ir::ValueId id, auto& work) {
    const ir::Instruction& part = kernel[id];
    if (part.op == ir::Op::Element)
      found |= part.width == 8 && kernel[part.operands[0]].memory.space != ir::Space::Shared;
    if (part.op != ir::Op::Element && part.width > 1)
      work.insert(work.end(), part.operands.begin(), part.operands.end());
  });
  return found;
}

bool is_about_protocol(const Problem& problem) {
  return problem.kind >= Problem::Kind::Deadlock && problem.kind <= Problem::Kind::PeerExit;
}

/// A cell that changes unseen is a limit of the analysis, which no run can show.
bool is_fault(const ordering::Slip& slip) { return slip.kind != ordering::Slip::Kind::ChangedCell; }

bool is_held_by_product(const ir::Instruction& access) {
  return access.op == ir::Op::MatrixRead || access.op == ir::Op::OperandRead || access.op == ir::Op::TensorAccess ||
         (access.op == ir::Op::RegisterUse && access.detail != 0);
}

std::set<uint32_t> steering_parameters(const Subject& subject) {
  std::set<uint32_t> parameters;
  for (ir::ValueId id = 0; id < subject.kernel.instructions.size(); ++id) {
    const ir::Instruction& step = subject.kernel[id];
    if (step.op == ir::Op::Parameter && subject.slice.steers[id]) parameters.insert(step.index);
    // A structure may also be read as memory.
    if (step.op == ir::Op::AddressOf) parameters.insert(subject.kernel.variables[step.index].parameter);
  }
  return parameters;
}

/// Runs that agree in this differ only in their data.
std::vector<int64_t> steering_part(const witness::Inputs& inputs, const std::set<uint32_t>& parameters) {
  std::vector<int64_t> part{static_cast<int64_t>(inputs.fill)};
  part.insert(part.end(), inputs.grid.extent.begin(), inputs.grid.extent.end());
  part.insert(part.end(), inputs.block_index.begin(), inputs.block_index.end());
  for (const witness::Argument& argument : inputs.arguments) {
    if (parameters.contains(argument.use.parameter)) part.push_back(argument.value);
  }
  return part;
}

/// Also counts how often each access runs, which tells whether a run has got anywhere new.
class CountingWatcher : public witness::BlockWatcher {
 public:
  CountingWatcher(witness::Hazards& hazards, size_t instructions)
      : BlockWatcher(hazards), runs(instructions), last_steps_(instructions) {}

  void touch(const witness::Touch& touch) override {
    runs[touch.instruction] += std::exchange(last_steps_[touch.instruction], touch.step) != touch.step ? 1 : 0;
    BlockWatcher::touch(touch);
  }

  std::vector<uint32_t> runs;

 private:
  std::vector<uint64_t> last_steps_;
};

class Search {
 public:
  Search(const Subject& subject, const Analysis& analysis, std::vector<bool> is_accepted)
      : subject_(subject),
        is_accepted_(std::move(is_accepted)),
        conflicts_(analysis.conflicts),
        problems_(analysis.graph.problems),
        watched_(subject.kernel.instructions.size()),
        barriers_in_doubt_(
            std::any_of(analysis.graph.problems.begin(), analysis.graph.problems.end(), is_about_barriers)),
        is_specialised_(analysis.graph.has_roles || ir::has_specialised_operations(subject.kernel)),
        protocol_in_doubt_(std::ranges::any_of(analysis.slips, is_fault) ||
                           std::any_of(problems_.begin(), problems_.end(), is_about_protocol) ||
                           (analysis.graph.has_roles && barriers_in_doubt_)) {
    for (ir::ValueId id = 0; id < watched_.size(); ++id)
      watched_[id] = protocol_in_doubt_ || is_held_by_product(subject.kernel[id]);
    barriers_in_doubt_ &= !analysis.graph.has_roles;
    result.of_conflict.resize(conflicts_.size());
    for (const Conflict& conflict : conflicts_) {
      needs_plain_data_.push_back(
          is_confirmable(conflict) && conflict.space == ir::Space::Shared &&
          (is_indexed_by_byte(subject.kernel, conflict.first) || is_indexed_by_byte(subject.kernel, conflict.second)));
      if (!is_confirmable(conflict)) continue;
      watched_[conflict.first] = true;
      if (conflict.second != ir::kNone) watched_[conflict.second] = true;
    }
  }

  bool should_go_on(size_t trials) const {
    bool primary = (barriers_in_doubt_ && !result.barrier_fault) ||
                   (protocol_in_doubt_ && result.protocol_faults.empty() && !result.barrier_fault),
         secondary = result.overruns.empty() && std::ranges::any_of(problems_, is_about_bounds);
    for (size_t i = 0; i < conflicts_.size(); ++i) {
      const Conflict& conflict = conflicts_[i];
      const std::optional<Evidence>& known = result.of_conflict[i];
      const bool could_be_wider = known && conflict.kind == Conflict::Kind::Race && !known->race.crosses_warps() &&
                                  known->inputs.block.threads() > ir::kWarpSize;
      if (!is_confirmable(conflict) || is_accepted_[i] || (known && !known->race.stores_agree() && !could_be_wider))
        continue;
      const bool could_be_error =
          conflict.kind != Conflict::Kind::InFlightAtExit && conflict.excuse == Conflict::Excuse::None;
      (could_be_error && !known ? primary : secondary) = true;
    }
    if (primary && !found_error_) return trials < kMaxTrials && steps_ < step_limit_;
    return (primary || secondary) && trials < (found_error_ ? 1 : 3) * kTrialsForSecondary &&
           steps_ < kMaxStepsForSecondary;
  }

  bool has_found_error() const { return found_error_; }

  /// Returns whether the run met the kernel's preconditions.
  bool attempt(const witness::Inputs& inputs) {
    ++result.runs;
    if (is_specialised_) return attempt_in_cluster(inputs);
    witness::Hazards hazards(subject_.kernel, watched_, inputs.block.threads());
    CountingWatcher watcher(hazards, watched_.size());
    // Where loops keep running for ever, many short runs have a better chance than a few long ones.
    const uint64_t short_run = kPassesOfShortRun * subject_.kernel.instructions.size() * inputs.block.threads();
    const uint64_t most_steps = long_runs_ < kMaxLongRuns ? kMaxStepsPerTrial : std::min(short_run, kMaxStepsPerTrial);
    const witness::Outcome outcome = witness::run_block(subject_.kernel, subject_.flow, inputs, watcher, most_steps);
    steps_ += outcome.steps;
    long_runs_ += outcome.steps > most_steps ? 1 : 0;
    has_run_too_long |= inputs.fill == witness::Fill::Hash && outcome.steps > most_steps;
    note_overrun(inputs, outcome);
    if (!outcome.is_valid()) return false;
    // Variations of a run that does not end would not end either.
    if (outcome.steps <= most_steps) note_reach(inputs, watcher.runs);
    if (sought_.empty() && outcome.barrier_fault && !result.barrier_fault && was_suspected(*outcome.barrier_fault)) {
      result.barrier_fault = {inputs, *outcome.barrier_fault};
      found_error_ = true;
    }
    note_races(inputs, hazards, outcome);
    return true;
  }

  /// Odd arguments may break a precondition, but hardly one that stands in for a barrier between two warps whose
  /// addresses do not depend on any argument.
  void seek_missing_barriers(const witness::Trials& trials) {
    const ir::Kernel& kernel = subject_.kernel;
    const std::vector<bool> follows_arguments = ir::derived_values(
        kernel, ir::users_of(kernel), [&](ir::ValueId id) { return kernel[id].op == ir::Op::Parameter; },
        [&](ir::ValueId id) { return !ir::has_effect(kernel[id].op) && kernel[id].width > 1; });
    const auto is_fixed = [&](ir::ValueId id) {
      return ir::is_access(kernel[id].op) && !follows_arguments[kernel[id].operands[0]];
    };
    for (const Conflict& one : conflicts_) {
      sought_.push_back(one.kind == Conflict::Kind::Race && one.excuse == Conflict::Excuse::None && !one.at_once &&
                        one.space == ir::Space::Shared && is_confirmable(one) && is_fixed(one.first) &&
                        is_fixed(one.second));
    }
    if (std::ranges::count(sought_, true) == 0) return;
    const auto is_positive = [](const auto& argument) { return argument.value > 0 || argument.use.width <= 8; };
    const uint64_t most_steps = steps_ + kMaxStepsForSecondary;
    for (size_t index = 0; index < kTrialsOnGuess && steps_ < most_steps && !has_shown_sought(); ++index) {
      if (const witness::Inputs inputs = trials.nth(index); std::ranges::all_of(inputs.arguments, is_positive))
        attempt(inputs);
    }
  }

  Confirmation result;
  /// A run on hashed data has met the limit on steps. It may have taken those for trip counts.
  bool has_run_too_long = false;
  /// The runs that were the first to make some access, or to make it again.
  std::vector<witness::Inputs> pioneers;

 private:
  void note_reach(const witness::Inputs& inputs, const std::vector<uint32_t>& runs) {
    bool is_new = false;
    most_runs_.resize(runs.size());
    for (size_t id = 0; id < runs.size(); ++id) {
      is_new |= std::min(runs[id], 2U) > most_runs_[id];
      most_runs_[id] = std::max(most_runs_[id], runs[id]);
    }
    if (!is_new && !pioneers.empty()) return;
    pioneers.push_back(inputs);
    step_limit_ = std::clamp(steps_ + kStepsAfterProgress, step_limit_, kMaxStepsWithProgress);
  }

  bool has_shown_sought() const {
    for (size_t i = 0; i < sought_.size(); ++i) {
      const std::optional<Evidence>& known = result.of_conflict[i];
      if (sought_[i] && known && !known->race.stores_agree()) return true;
    }
    return false;
  }

  bool attempt_in_cluster(const witness::Inputs& inputs) {
    const witness::ClusterRun run(subject_.kernel, subject_.flow, inputs, watched_, kMaxStepsPerTrial);
    steps_ += run.outcome.steps;
    note_overrun(inputs, run.outcome);
    has_run_too_long |= inputs.fill == witness::Fill::Hash && run.outcome.steps >= kMaxStepsPerTrial;
    if (!run.outcome.is_valid()) return false;
    note_races(inputs, run.hazards, run.outcome);
    const auto& fault = run.outcome.barrier_fault;
    if (sought_.empty() && fault && fault->kind >= witness::BarrierFault::Kind::MeetingStuck && !result.barrier_fault &&
        was_suspected(*fault)) {
      result.barrier_fault = {inputs, *fault};
      found_error_ = true;
    }
    if ((!protocol_in_doubt_ && !barriers_in_doubt_) || !sought_.empty() || !result.protocol_faults.empty())
      return true;
    for (const witness::ProtocolFault& fault : run.rendezvous.faults)
      result.protocol_faults.emplace_back(inputs, fault);
    if (result.protocol_faults.empty()) return true;
    found_error_ = true;
    for (const auto& [pair, race] : run.hazards.races()) {
      const bool is_plain = race.in_flight || race.first.thread / ir::kWarpSize != race.second.thread / ir::kWarpSize;
      if (!is_plain || (race.first.place.space != ir::Space::Shared && race.first.place.space != ir::Space::Tensor) ||
          race.stores_agree() ||
          (subject_.kernel[race.first.instruction].memory.strength != ir::Strength::Weak &&
           subject_.kernel[race.second.instruction].memory.strength != ir::Strength::Weak))
        continue;
      result.further_races.emplace_back(
          Conflict{.space = race.first.place.space, .first = race.first.instruction, .second = race.second.instruction},
          Evidence{inputs, race});
    }
    return true;
  }

  void note_overrun(const witness::Inputs& inputs, const witness::Outcome& outcome) {
    for (size_t i = 0; outcome.overrun && sought_.empty() && i < problems_.size(); ++i) {
      if (is_about_bounds(problems_[i]) && problems_[i].sites[0] == subject_.kernel[outcome.overrun->instruction].site)
        result.overruns.try_emplace(i, Overrun{inputs, *outcome.overrun});
    }
  }

  /// Whether the race is as grave as the conflict says.
  bool shows(size_t index, const witness::Race& race, const witness::Inputs& inputs) const {
    if (!sought_.empty() && (!sought_[index] || !race.crosses_warps())) return false;
    if (needs_plain_data_[index] && inputs.fill != witness::Fill::Zero && inputs.fill != witness::Fill::Ones)
      return false;
    const Conflict& conflict = conflicts_[index];
    if (conflict.kind != Conflict::Kind::Race || conflict.excuse != Conflict::Excuse::None) return true;
    const auto is_volatile = [&](ir::ValueId id) {
      return subject_.kernel[id].memory.strength == ir::Strength::Volatile;
    };
    return !witness::are_atomic(subject_.kernel, race.first, race.second) &&
           (race.crosses_warps() || !is_volatile(conflict.first) || !is_volatile(conflict.second));
  }

  void note_races(const witness::Inputs& inputs, const witness::Hazards& hazards, const witness::Outcome& outcome) {
    for (size_t i = 0; i < conflicts_.size(); ++i) {
      const auto race = is_confirmable(conflicts_[i]) ? find_race(conflicts_[i], hazards, outcome) : std::nullopt;
      std::optional<Evidence>& evidence = result.of_conflict[i];
      if (!race || !shows(i, *race, inputs) || (evidence && race->weight() <= evidence->race.weight())) continue;
      evidence = {inputs, *race};
      found_error_ |=
          conflicts_[i].second != ir::kNone && conflicts_[i].excuse == Conflict::Excuse::None && !race->stores_agree();
    }
  }

  /// Barrier counts also come out unequal when barriers that do match are followed by an early return.
  bool was_suspected(const witness::BarrierFault& fault) const {
    const auto is_involved = [&](ir::SiteId site) {
      return site == subject_.kernel[fault.instructions[0]].site || site == subject_.kernel[fault.instructions[1]].site;
    };
    const bool is_at_meeting = fault.kind >= witness::BarrierFault::Kind::MeetingStuck;
    return (fault.kind != witness::BarrierFault::Kind::UnequalCounts && !is_at_meeting) ||
           std::any_of(problems_.begin(), problems_.end(), [&](const Problem& problem) {
             return problem.kind == (is_at_meeting ? Problem::Kind::WarpMask : Problem::Kind::DivergentBarrier) &&
                    std::any_of(problem.sites.begin(), problem.sites.end(), is_involved);
           });
  }

  std::optional<witness::Race> find_race(const Conflict& conflict, const witness::Hazards& hazards,
                                         const witness::Outcome& outcome) const {
    if (conflict.kind == Conflict::Kind::InFlightAtExit) {
      const auto thread =
          outcome.end == witness::Outcome::End::Finished ? hazards.abandons(conflict.first) : std::nullopt;
      return thread ? std::optional(witness::Race{{.thread = *thread}, {.thread = *thread}}) : std::nullopt;
    }
    return is_specialised_ ? find_like_pair(conflict, hazards) : find_pair(conflict, hazards);
  }

  static std::optional<witness::Race> find_pair(const Conflict& conflict, const witness::Hazards& hazards) {
    const bool in_flight = conflict.kind == Conflict::Kind::AsyncHazard;
    std::optional<witness::Race> best;
    // Between two barriers, the order of a run and that of the analysis need not agree.
    for (const auto& [first, second] :
         {std::pair(conflict.first, conflict.second), std::pair(conflict.second, conflict.first)}) {
      const auto found = hazards.races().find({first, second, in_flight});
      if (found != hazards.races().end() && found->second.first.place.space == conflict.space &&
          (!best || found->second.weight() > best->weight()))
        best = found->second;
      if (in_flight) break;
    }
    return best;
  }

  /// Among roles the run may take the two in either order. The analysis names only the first product of a batch.
  std::optional<witness::Race> find_like_pair(const Conflict& conflict, const witness::Hazards& hazards) const {
    const ir::Kernel& kernel = subject_.kernel;
    const auto is_like = [&](const witness::Touch& touch, ir::ValueId suspect) {
      const ir::Instruction &first = kernel[touch.instruction], &second = kernel[suspect];
      return touch.instruction == suspect ||
             (is_held_by_product(first) && first.op == second.op && is_held_by_product(second) &&
              (first.op != ir::Op::TensorAccess || first.detail == second.detail));
    };
    const bool is_about_fence = conflict.kind == Conflict::Kind::MissingFence;
    for (const bool swapped : {false, true}) {
      for (const auto& [pair, race] : is_about_fence ? hazards.unfenced() : hazards.races()) {
        if (race.first.place.space == conflict.space && is_like(swapped ? race.second : race.first, conflict.first) &&
            is_like(swapped ? race.first : race.second, conflict.second))
          return race;
      }
    }
    return std::nullopt;
  }

  const Subject& subject_;
  const std::vector<bool> is_accepted_;
  const std::vector<Conflict>& conflicts_;
  const std::vector<Problem>& problems_;
  std::vector<bool> watched_;
  std::vector<bool> needs_plain_data_;  ///< By conflict: only zeros and ones are surely valid
  std::vector<uint32_t> most_runs_;     ///< By instruction
  std::vector<bool> sought_;            ///< By conflict, once only those count
  bool barriers_in_doubt_;
  bool is_specialised_;
  bool protocol_in_doubt_;
  bool found_error_ = false;
  uint64_t steps_ = 0, step_limit_ = kMaxSteps;
  size_t long_runs_ = 0;
};

}  // namespace

Confirmation confirm(const Subject& subject, Analysis& analysis, bool benign_only, std::vector<bool> is_accepted) {
  Search search(subject, analysis, std::move(is_accepted));
  // A run would stop where the analysis did, or show faults of inputs that a flag is yet to rule out.
  const bool lacks_flags = analysis.graph.has_roles && !analysis.graph.is_complete;
  if (lacks_flags || !search.should_go_on(0) || subject.flow.irreducible_at != ir::kNone)
    return std::move(search.result);
  const witness::Trials trials(subject.kernel, analysis.launch);
  // Without their boxes no run gets past a tensor copy, and odd inputs that avoid them all are mostly not meant.
  const auto lacks_box = [&](const auto& map) { return !analysis.launch.boxes.of(map); };
  if (benign_only || (analysis.graph.has_roles && std::ranges::any_of(ir::tensor_maps_of(subject.kernel), lacks_box))) {
    for (const witness::Inputs& inputs : trials.benign()) {
      if (search.attempt(inputs)) break;
    }
    if (benign_only && !analysis.graph.has_roles) search.seek_missing_barriers(trials);
  } else {
    for (const witness::Inputs& inputs : trials.near_samples()) {
      if (search.should_go_on(0)) search.attempt(inputs);
    }
    const std::set<uint32_t> steers = steering_parameters(subject);
    std::set<std::vector<int64_t>> tried;
    for (size_t index = 0; search.should_go_on(index); ++index) {
      // Ordinary values make the plainer witness, so they come first.
      if (index == kTrialsBeforeModels && !search.has_found_error()) {
        for (const witness::Inputs& inputs :
             inputs_from_models(subject.kernel, analysis, trials.uniform(analysis.launch.block.threads()))) {
          if (search.should_go_on(index)) search.attempt(inputs);
        }
        for (const int64_t trips : {1, 4}) {
          const witness::Inputs inputs =
              trials.without_optional_buffers(trials.uniform(trips * analysis.launch.block.threads()), steers);
          if (inputs.leaves_out_buffers && search.should_go_on(index)) search.attempt(inputs);
        }
      }
      witness::Inputs inputs = trials.nth(index, search.has_run_too_long);
      if (index >= kTrialsWithAllBuffers && index % 2 == 1)
        inputs = trials.without_optional_buffers(std::move(inputs), steers);
      if (tried.insert(steering_part(inputs, steers)).second || index < kTrialsOfEachKind) search.attempt(inputs);
      if (index < kTrialsBeforeVariation || search.pioneers.empty() || search.has_found_error()) continue;
      // The latest have got furthest.
      const size_t count = search.pioneers.size(), back = index % 2 == 0 ? 0 : index / 2 % count;
      const witness::Inputs varied = trials.vary(search.pioneers[count - 1 - back], steers, index);
      if (search.should_go_on(index) && tried.insert(steering_part(varied, steers)).second) search.attempt(varied);
    }
  }
  return std::move(search.result);
}

}  // namespace syncprove::check
