#include <fmt/format.h>

#include "check/boxes.h"
#include "check/checker.h"
#include "check/ring_lengths.h"
#include "check/signs.h"
#include "check/standing.h"
#include "check/unwritten.h"
#include "values/elections.h"

namespace syncprove::check {
namespace {

/// Over the analyses of all other elections.
constexpr size_t kMaxEventsOfElections = 465'000;
/// The same, where another warning already keeps the kernel from being proved.
constexpr size_t kMaxEventsBesideWarnings = 60'000;
constexpr int kMaxRoundsOfSteadyLoads = 2;

std::unique_ptr<Analysis> analyse_once(const Subject& subject, const values::Launch& launch, const Options& options) {
  auto analysis = run_analysis(subject, launch);
  options.charge(*analysis);
  return analysis;
}

/// A volatile load that is in no race gives every thread the same. So where there are doubts, such loads are taken for
/// plain ones, for as long as no conflict names them. Null if that clears nothing.
std::unique_ptr<Analysis> with_steady_loads(const Subject& subject, const Analysis& first, const Options& options) {
  const ir::Kernel& kernel = subject.kernel;
  const auto count_doubts = [&](const Analysis& analysis) {
    return std::ranges::count_if(analysis.graph.problems,
                                 [&](const values::Problem& one) { return stays_open(subject, one); }) +
           std::ranges::count_if(analysis.conflicts, [](const ordering::Conflict& one) {
             return one.excuse != ordering::Conflict::Excuse::SameValue;
           });
  };
  values::Launch launch = first.launch;
  launch.only_follows_values = false;
  for (ir::ValueId id = 0; id < kernel.instructions.size(); ++id) {
    const ir::Memory& memory = kernel[id].memory;
    const bool is_candidate = memory.strength == ir::Strength::Volatile || memory.strength == ir::Strength::Relaxed;
    if (kernel[id].op == ir::Op::Load && memory.space == ir::Space::Shared && is_candidate &&
        subject.slice.contains(id))
      launch.steady_loads.insert(kernel[id].site);
  }
  for (int round = 0; round < kMaxRoundsOfSteadyLoads && !launch.steady_loads.empty() && count_doubts(first) > 0;
       ++round) {
    if (!options.affords_more()) break;
    auto analysis = analyse_once(subject, launch, options);
    size_t racing = 0;
    for (const ordering::Conflict& one : analysis->conflicts) {
      for (const ir::ValueId id : {one.first, one.second})
        racing += id != ir::kNone ? launch.steady_loads.erase(kernel[id].site) : 0;
    }
    if (racing == 0)
      return analysis->is_faithful() && !analysis->leads.is_partial && count_doubts(*analysis) < count_doubts(first)
                 ? std::move(analysis)
                 : nullptr;
  }
  return nullptr;
}

/// Where invariants are missing, a prefetch may seem to run past the end of its loop.
std::unique_ptr<Analysis> analyse_launch(const Subject& subject, values::Launch launch, const Options& options) {
  auto quick = analyse_once(subject, launch, options);
  if (auto steady = quick->graph.has_roles ? nullptr : with_steady_loads(subject, *quick, options)) return steady;
  if (!quick->graph.has_roles || !quick->doubts_only_exits || !options.affords_more()) return quick;
  launch.thorough = true;
  auto thorough = analyse_once(subject, launch, options);
  const auto is_serious = [](const ordering::Conflict& one) { return one.excuse == ordering::Conflict::Excuse::None; };
  return std::move(thorough->is_faithful() && std::ranges::none_of(thorough->conflicts, is_serious) ? thorough : quick);
}

void add_analyses(const Subject& subject, values::Launch launch, const std::vector<Assumption>& assumptions,
                  const Options& options, Analyses& analyses) {
  if (subject.kernel.required_cluster) launch.cluster = subject.kernel.required_cluster;
  const auto split = std::ranges::find_if(assumptions, [&](const Assumption& assumption) {
    return assumption.power_of_two &&
           !launch.parameters.contains({assumption.power_of_two->parameter, assumption.power_of_two->offset});
  });
  const ir::ParameterUse* use = split != assumptions.end() && split->power_of_two ? &*split->power_of_two : nullptr;
  for (unsigned exponent = 0; exponent < (use != nullptr ? use->width - 1 : 1); ++exponent) {
    if (use != nullptr) launch.parameters[{use->parameter, use->offset}] = {use->width, int64_t{1} << exponent};
    auto analysis = analyse_launch(subject, launch, options);
    const bool may_retry = !analysis->graph.has_roles || analysis->is_faithful() || options.affords_more();
    if (std::unique_ptr<Analysis> with_boxes = may_retry ? share_out_boxes(subject, *analysis) : nullptr)
      options.charge(*(analysis = std::move(with_boxes)));
    Analyses cases = may_retry ? analyse_each_length(subject, *analysis) : Analyses();
    for (const auto& one : cases) options.charge(*one);
    if (cases.empty()) cases = analyse_each_sign(subject, launch, *analysis, options);
    if (cases.empty()) cases.push_back(std::move(analysis));
    for (std::unique_ptr<Analysis>& one : cases) {
      if (!one->graph.is_vacuous) analyses.push_back(std::move(one));
    }
  }
}

/// Whether an analysis suspects nothing that another does not.
bool is_no_worse(const Analysis& other, const Analysis& known) {
  const auto is_known = [&](const ordering::Conflict& conflict) {
    return std::any_of(known.conflicts.begin(), known.conflicts.end(), [&](const ordering::Conflict& same) {
      return std::tie(same.kind, same.excuse, same.first, same.second) ==
             std::tie(conflict.kind, conflict.excuse, conflict.first, conflict.second);
    });
  };
  return other.graph.problems == known.graph.problems && other.slips.empty() && !other.graph.is_vacuous &&
         (other.trusting_slips.empty() || !known.trusting_slips.empty()) &&
         std::all_of(other.conflicts.begin(), other.conflicts.end(), is_known);
}

/// Whether something is amiss that no `--allow` could accept.
bool has_doubt(const std::vector<Obligation>& obligations) {
  return std::ranges::any_of(obligations, [](const Obligation& one) {
    return one.status == Status::Refuted ||
           (one.status == Status::Open && one.property == Property::Shared && one.waiver.empty());
  });
}

/// The conflicts that `--allow` accepts whatever a run may show.
std::vector<bool> find_accepted(const Subject& subject, const Analysis& analysis, const Options& options) {
  std::vector<bool> accepted;
  accepted.reserve(analysis.conflicts.size());
  for (const ordering::Conflict& one : analysis.conflicts) {
    const Obligation unshown = of_conflict(subject.kernel, one, std::nullopt);
    accepted.push_back(unshown.waiver == "race" && unshown.is_common && options.allows(unshown));
  }
  return accepted;
}

/// The analyses so far take elections to choose the lowest lane. This adds enough to stand for every lane.
void try_other_elections(const Subject& subject, const Options& options, ShapeResult& result) {
  constexpr std::string_view kRule = "elected-lane";
  const auto elects = [](const auto& analysis) { return analysis->graph.elects; };
  const auto leave_open = [&](std::optional<unsigned> lane, bool is_echo) {
    result.obligations.push_back(
        {.subject = Election{lane}, .waiver = kRule, .is_certain = true, .is_common = true, .is_echo = is_echo});
  };
  if (std::none_of(result.analyses.begin(), result.analyses.end(), elects)) return;
  if (options.allows({.waiver = kRule, .is_common = true})) return leave_open(std::nullopt, false);
  if (has_doubt(result.obligations)) return leave_open(std::nullopt, true);
  const bool has_warning = std::ranges::any_of(result.obligations, [&](const Obligation& one) {
    return one.status == Status::Open && one.property == Property::Shared && !options.allows(one);
  });
  for (size_t i = 0, count = result.analyses.size(); i < count; ++i) {
    Analysis& lowest = *result.analyses[i];
    values::Launch launch = lowest.launch;
    const auto others = values::other_elections(subject.kernel, subject.flow, subject.slice, launch.block, lowest.graph,
                                                lowest.algebra);
    if (!others) return leave_open(std::nullopt, false);
    const size_t events = lowest.graph.events.size() * others->size();
    if (events > kMaxEventsOfElections) return leave_open(std::nullopt, false);
    if (has_warning && events > kMaxEventsBesideWarnings) return leave_open(std::nullopt, true);
    for (const unsigned lane : *others) {
      launch.elected = lane;
      if (!options.affords_more()) return leave_open(std::nullopt, false);
      auto other = analyse_once(subject, launch, options);
      if (!is_no_worse(*other, lowest)) return leave_open(launch.elected, false);
      for (const values::Reliance& reliance : other->graph.reliances) {
        if (!lowest.graph.reliances.contains(reliance)) result.obligations.push_back({reliance, Status::Assumed});
      }
      result.analyses.push_back(std::move(other));
    }
  }
}

}  // namespace

values::Launch launch_for(ir::Shape shape, const std::vector<Assumption>& assumptions, const Options& options) {
  values::Launch launch{{shape, options.grid, options.cluster, options.boxes, options.dynamic_shared_bytes}};
  launch.effort = std::max(options.effort, 1U);
  launch.keeps_queries = options.keeps_queries;
  launch.only_follows_values = options.only_follows_values;
  for (const Assumption& assumption : assumptions) {
    if (const auto& fixed = assumption.fixes)
      launch.parameters[{fixed->first.parameter, fixed->first.offset}] = {fixed->first.width, fixed->second};
  }
  return launch;
}

Analyses analyse(const Subject& subject, ir::Shape shape, const std::vector<Assumption>& assumptions,
                 const Options& options) {
  const values::Launch stated = launch_for(shape, assumptions, options);
  Analyses analyses;
  for (const ir::Launch& one : options.cases) {
    if (one.block != shape) continue;
    values::Launch launch = stated;
    static_cast<ir::Launch&>(launch) = one;
    launch.parameters.insert(stated.parameters.begin(), stated.parameters.end());
    std::ranges::copy_if(options.recorded, std::back_inserter(launch.samples),
                         [&](const ir::Launch& sample) { return sample.block == shape; });
    add_analyses(subject, std::move(launch), assumptions, options, analyses);
  }
  if (std::ranges::count(options.cases, shape, &ir::Launch::block) == 0)
    add_analyses(subject, stated, assumptions, options, analyses);
  return analyses;
}

bool only_warns(const std::vector<Obligation>& obligations, bool or_unmodelled) {
  return std::ranges::all_of(obligations, [&](const Obligation& one) {
    const auto* problem = std::get_if<values::Problem>(&one.subject);
    const bool is_unmodelled = std::holds_alternative<Coverage>(one.subject) ||
                               (problem != nullptr && problem->kind == values::Problem::Kind::NotModelled);
    return one.status != Status::Refuted && (one.status != Status::Open || one.property == Property::Global ||
                                             !one.waiver.empty() || one.is_echo || (or_unmodelled && is_unmodelled));
  });
}

ShapeResult check_shape(const Subject& subject, ir::Shape shape, const std::vector<Assumption>& assumptions,
                        const Options& options, bool shape_is_guess) {
  return judge_shape(subject, shape, analyse(subject, shape, assumptions, options), options, shape_is_guess);
}

ShapeResult judge_shape(const Subject& subject, ir::Shape shape, Analyses analyses, const Options& options,
                        bool shape_is_guess) {
  ShapeResult result{shape, std::move(analyses)};
  std::vector<Obligation>& obligations = result.obligations;
  if (result.analyses.empty()) obligations.push_back({Feasibility()});
  for (const auto& analysis : result.analyses) {
    const Confirmation confirmation =
        options.seeks_faults
            ? confirm(subject, *analysis, shape_is_guess, find_accepted(subject, *analysis, options))
            : Confirmation{.of_conflict = std::vector<std::optional<Evidence>>(analysis->conflicts.size())};
    analysis->witness_runs += confirmation.runs;
    std::ranges::move(obligations_of(subject, *analysis, confirmation), std::back_inserter(obligations));
    const auto is_race = [](const ordering::Conflict& one) {
      return one.space == ir::Space::Shared && one.excuse != ordering::Conflict::Excuse::SameValue;
    };
    // With a wrong guess, most kernels read what no thread has written.
    if (options.seeks_unwritten_reads && options.seeks_faults && !shape_is_guess && !has_doubt(obligations) &&
        std::ranges::none_of(analysis->conflicts, is_race))
      std::ranges::move(find_unwritten_reads(subject, *analysis), std::back_inserter(obligations));
  }
  try_other_elections(subject, options, result);
  for (Obligation& one : obligations) {
    one.shape = shape;
    if (one.status == Status::Open && one.property == Property::Shared && options.allows(one))
      one.status = Status::Assumed;
    // An overrun is the mark of a wrong guess.
    if (shape_is_guess && one.status == Status::Refuted && std::holds_alternative<Bounds>(one.subject))
      one.status = Status::Open;
  }
  return result;
}

}  // namespace syncprove::check
