#include "check/global_runs.h"

#include <algorithm>

#include "ir/effects.h"
#include "witness/cluster_run.h"
#include "witness/grid_run.h"
#include "witness/trials.h"

namespace syncprove::check {
namespace {

using global::Proof;
using witness::Inputs;
using witness::Race;

constexpr uint64_t kStepsPerGridRun = 1'000'000, kStepsForGridRuns = 2'500'000;
constexpr size_t kMaxRuns = 20, kMaxCandidates = 300;
constexpr unsigned kMaxBlocks = 8;
constexpr int64_t kBufferOffset = 1 << 16, kSpareBuffers = int64_t{1} << 39;
constexpr uint64_t kLargestBuffer = uint64_t{1} << 32;

class GlobalSearch {
 public:
  GlobalSearch(const Subject& subject, const Analysis& analysis, const global::Races& races,
               std::span<const global::EarlyAccess> early)
      : result(races, early),
        kernel_(subject.kernel),
        flow_(subject.flow),
        analysis_(analysis),
        suspects_(races.suspects),
        early_(early),
        watched_(kernel_.instructions.size()) {
    for (const global::Suspect& suspect : suspects_) {
      if (suspect.proof != Proof::None) watched_[suspect.conflict.first] = watched_[suspect.conflict.second] = true;
    }
    // A run passes over a read-only load.
    for (const global::EarlyAccess& one : early) kernel_.instructions[one.access].memory.read_only = false;
  }

  bool wants(Proof proof) const {
    const auto is_shown = [](const auto& evidence) { return evidence.has_value(); };
    if (std::ranges::any_of(result.races, is_shown) || std::ranges::any_of(result.early, is_shown) ||
        result.steps > kStepsForGridRuns || runs_ == kMaxRuns)
      return false;
    return (proof == Proof::AnyLayout && !early_.empty()) ||
           std::ranges::any_of(suspects_, [&](const global::Suspect& one) { return one.proof == proof; });
  }

  /// Gives the launch a few blocks along each axis that the kernel reads.
  Inputs with_grid(Inputs inputs, uint32_t along_first) const {
    // A pointer that is only stored has been taken for a number.
    for (int64_t count = 0; auto& [use, value] : inputs.arguments) {
      const auto is_shared = [&, &use = use](const global::EarlyAccess& one) {
        return one.pointer ==
               ir::ParameterField{use.parameter, kernel_.parameters[use.parameter].bytes == 8 && one.pointer.second < 0
                                                     ? -1
                                                     : use.offset};
      };
      if (use.width == 64 && std::ranges::any_of(early_, is_shared) && !std::exchange(use.is_pointer, true))
        value = kSpareBuffers + ++count * 4 * static_cast<int64_t>(kLargestBuffer);
    }
    // Otherwise all buffers would hold the same data.
    for (int64_t count = 0; witness::Argument & argument : inputs.arguments)
      argument.value += argument.use.is_pointer && argument.value != 0 ? ++count * kBufferOffset : 0;
    const bool runs_several =
        !analysis_.graph.has_roles && std::ranges::none_of(kernel_.instructions, [](const ir::Instruction& step) {
          return global::is_builtin(step, ir::Builtin::BlockInCluster);
        });
    if (!runs_several) return inputs;
    const std::array<bool, 3>& is_read = is_axis_read_;
    const std::optional<ir::Shape>& given = analysis_.launch.grid;
    inputs.block_index = {};
    for (unsigned axis = 0; axis < 3; ++axis) {
      uint32_t count = !is_read[axis] && !given                                                ? 1
                       : inputs.blocks.threads() == 1 && std::ranges::count(is_read, true) < 3 ? along_first
                                                                                               : 2;
      if (given) count = given->threads() <= kMaxBlocks ? given->extent[axis] : std::min(given->extent[axis], 2U);
      inputs.blocks.extent[axis] = count;
      inputs.grid.extent[axis] = given ? given->extent[axis] : count * inputs.cluster.extent[axis];
    }
    return inputs;
  }

  /// By suspect.
  std::vector<std::optional<Race>> run(const Inputs& inputs) {
    ++runs_;
    std::vector<std::optional<Race>> found(suspects_.size());
    if (analysis_.graph.has_roles || (ir::has_specialised_operations(kernel_) && early_.empty() &&
                                      std::ranges::none_of(suspects_, &global::Suspect::is_between_blocks))) {
      Inputs one = inputs;
      one.blocks = {};
      const witness::ClusterRun run(kernel_, flow_, one, watched_, kStepsPerGridRun);
      result.steps += run.outcome.steps;
      for (size_t i = 0; i < found.size() && run.outcome.is_valid(); ++i)
        found[i] = suspects_[i].is_between_blocks ? std::nullopt : find(run.hazards.races(), suspects_[i]);
      if (run.outcome.is_valid()) confirm_early(one, run.early, run.made);
      return found;
    }
    const witness::GridRun run(kernel_, flow_, inputs, watched_, kStepsPerGridRun);
    result.steps += run.outcome.steps;
    if (!run.outcome.is_valid()) return found;
    for (size_t i = 0; i < found.size(); ++i)
      found[i] = find(suspects_[i].is_between_blocks ? run.between_blocks : run.in_blocks, suspects_[i]);
    confirm_early(inputs, run.early, run.made);
    return found;
  }

  GlobalEvidence result;

 private:
  using Touches = std::map<ir::ValueId, witness::Touch>;

  /// An address that is computed from a pointer need not lead to its buffer, as `table[end - begin]` shows.
  static bool leads_to(const Inputs& inputs, ir::ParameterField pointer, uint64_t address) {
    return std::ranges::any_of(inputs.arguments, [&](const witness::Argument& argument) {
      const auto& [use, value] = argument;
      return use.is_pointer && use.parameter == pointer.first && (pointer.second < 0 || use.offset == pointer.second) &&
             domain::magnitude(static_cast<int64_t>(address - static_cast<uint64_t>(value))) < kLargestBuffer;
    });
  }

  void confirm_early(const Inputs& inputs, const Touches& early, const Touches& made) {
    for (size_t i = 0; i < early_.size(); ++i) {
      const Touches& touches = early_[i].is_non_coherent ? made : early;
      const auto found = touches.find(early_[i].access);
      if (found != touches.end() && leads_to(inputs, early_[i].pointer, found->second.place.address))
        result.early[i] = {inputs, found->second.thread};
    }
  }

  static std::optional<Race> find(const witness::Races& races, const global::Suspect& suspect) {
    const ordering::Conflict& conflict = suspect.conflict;
    const bool in_flight = conflict.kind == ordering::Conflict::Kind::AsyncHazard;
    for (const auto& key : {std::tuple(conflict.first, conflict.second, in_flight),
                            std::tuple(conflict.second, conflict.first, in_flight)}) {
      const auto found = races.find(key);
      if (suspect.proof != Proof::None && found != races.end() &&
          found->second.first.place.space == ir::Space::Global && !found->second.stores_agree())
        return found->second;
    }
    return std::nullopt;
  }

  ir::Kernel kernel_;
  const ir::ControlFlow& flow_;
  const Analysis& analysis_;
  const std::vector<global::Suspect>& suspects_;
  std::span<const global::EarlyAccess> early_;
  std::vector<bool> watched_;
  size_t runs_ = 0;
  const std::array<bool, 3> is_axis_read_ = global::Uniformity(kernel_, flow_).is_axis_read;
};

ir::Launch launch_of(const Inputs& inputs) {
  ir::Launch launch{inputs.block, inputs.grid};
  for (const auto& [use, value] : inputs.arguments) launch.parameters[{use.parameter, use.offset}] = {use.width, value};
  return launch;
}

std::array<unsigned, 4> threads_of(const Race& race) {
  return {race.first.block, race.first.thread, race.second.block, race.second.thread};
}

}  // namespace

bool meets(const ir::Launch& launch, std::span<const ir::Precondition> conditions) {
  return std::ranges::all_of(conditions, [&](const ir::Precondition& condition) {
    std::vector<int64_t> values;
    for (const ir::Instruction& step : condition.program) {
      std::vector<int64_t> operands;
      for (const ir::ValueId operand : step.operands) operands.push_back(values[operand]);
      const auto given = launch.parameters.find({step.index, step.immediate});
      std::optional<int64_t> value;
      if (step.op == ir::Op::Constant) value = step.immediate;
      if (step.op == ir::Op::Parameter && given != launch.parameters.end())
        value = ir::wrap(given->second.value, step.width);
      if (global::is_builtin(step, ir::Builtin::BlockSize)) value = launch.block.extent[step.index];
      if (global::is_builtin(step, ir::Builtin::GridSize) && launch.grid) value = launch.grid->extent[step.index];
      if (ir::is_arithmetic(step.op)) value = ir::evaluate(step, operands);
      if (!value) return false;
      values.push_back(*value);
    }
    return values.back() != 0;
  });
}

GlobalEvidence seek_global_faults(const Subject& subject, const Analysis& analysis,
                                  const std::vector<Assumption>& assumptions, const global::Races& races,
                                  std::span<const global::EarlyAccess> early) {
  const auto has_proof = [](const global::Suspect& suspect) { return suspect.proof != Proof::None; };
  if (early.empty() && std::ranges::none_of(races.suspects, has_proof)) return {races, early};
  GlobalSearch search(subject, analysis, races, early);
  const witness::Trials trials(subject.kernel, analysis.launch);
  std::vector<ir::Precondition> conditions;
  for (std::string unknown_name; const std::string& text : races.conditions) {
    if (const auto parsed = parse_assumption(subject.kernel, text, unknown_name))
      conditions.push_back(parsed->condition);
  }
  for (const Assumption& assumption : assumptions) conditions.push_back(assumption.condition);
  if (search.wants(Proof::SameThreads)) {
    const Inputs inputs = search.with_grid(trials.unrelated(0), 2);
    const auto first = search.run(inputs);
    const bool any = std::ranges::any_of(first, [](const auto& race) { return race.has_value(); });
    const auto second = any ? search.run(search.with_grid(trials.unrelated(1), 2)) : first;
    for (size_t i = 0; i < first.size(); ++i) {
      if (first[i] && second[i] && threads_of(*first[i]) == threads_of(*second[i]))
        search.result.races[i] = {inputs, *first[i]};
    }
  }
  const int64_t threads = analysis.launch.block.threads();
  std::vector<Inputs> candidates = trials.near_samples();
  candidates.insert(candidates.end(), {trials.uniform(3, witness::Fill::Iota), trials.uniform(8),
                                       trials.uniform(2 * threads), trials.uniform(4 * threads, witness::Fill::Iota)});
  // Enough work for every block, with one argument that may be a shift or a mode.
  const Inputs large = trials.uniform(4 * threads), small = trials.uniform(3);
  for (size_t i = 0; i < large.arguments.size(); ++i) {
    if (large.arguments[i].value != small.arguments[i].value)
      candidates.emplace_back(large).arguments[i] = small.arguments[i];
  }
  for (size_t i = 0; i < kMaxCandidates && search.wants(Proof::AnyLayout); ++i) {
    const Inputs inputs = search.with_grid(
        i < candidates.size() ? candidates[i] : trials.nth(i - candidates.size() + 4), i % 2 == 0 ? 2 : 3);
    if (!meets(launch_of(inputs), conditions)) continue;
    const auto found = search.run(inputs);
    for (size_t k = 0; k < found.size(); ++k) {
      if (found[k] && races.suspects[k].proof == Proof::AnyLayout) search.result.races[k] = {inputs, *found[k]};
    }
  }
  return std::move(search.result);
}

}  // namespace syncprove::check
