#include <fmt/format.h>

#include "check/checker.h"
#include "check/describe.h"

namespace syncprove::check {
namespace {

using values::Problem;

constexpr size_t kMaxLocations = 6;
/// Each of the 32 analyses is kept, for the edits.
constexpr size_t kMaxEventsPerElection = 15'000;

size_t common_locations(const Finding& known, const Finding& finding) {
  return std::count_if(finding.locations.begin(), finding.locations.end(), [&](const Location& location) {
    return std::any_of(known.locations.begin(), known.locations.end(),
                       [&](const Location& other) { return other.identity() == location.identity(); });
  });
}

std::string place_text(const Location& location) {
  const Frame* frame = location.user_frame();
  return frame != nullptr ? fmt::format("{}:{}", frame->file, frame->line) : location.line_text();
}

void add_once(std::vector<std::string>& texts, std::string text) {
  if (std::find(texts.begin(), texts.end(), text) == texts.end()) texts.push_back(std::move(text));
}

void collect(const Subject& subject, const Analysis& analysis, bool shape_is_guess, std::vector<Finding>& findings,
             ShapeResult& result) {
  const Confirmation confirmation = confirm(subject, analysis, shape_is_guess);
  if (const auto& fault = confirmation.barrier_fault)
    findings.push_back(describe_barrier_fault(subject, fault->first, fault->second));
  for (const auto& [inputs, fault] : confirmation.protocol_faults)
    findings.push_back(describe_protocol_fault(subject.kernel, inputs, fault));
  for (const auto& [conflict, evidence] : confirmation.further_races) {
    if (auto finding = describe_conflict(subject, conflict, evidence)) findings.push_back(std::move(*finding));
  }
  for (const ordering::Slip& slip : analysis.trusting_slips)
    findings.push_back(describe_slip(subject.kernel, slip, true));
  // Once a run has shown the barriers in disorder, what the analysis suspects of them is most likely an echo.
  const bool is_in_disorder = !confirmation.protocol_faults.empty();
  for (const ordering::Slip& slip : analysis.slips) {
    if (!is_in_disorder) findings.push_back(describe_slip(subject.kernel, slip, false));
  }
  bool is_modelled = !is_in_disorder;
  std::set<std::string> causes;
  for (const Problem& problem : analysis.graph.problems) {
    if (problem.kind != Problem::Kind::NotModelled) {
      if (!is_in_disorder) findings.push_back(describe_problem(subject, problem));
    } else if (is_modelled = false; causes.insert(problem.reason).second) {
      add_once(result.reasons,
               fmt::format("{}, at {}", problem.reason, place_text(locate(subject.kernel, problem.sites[0]))));
    }
  }
  for (size_t i = 0; i < analysis.conflicts.size(); ++i) {
    // What is not modelled may well be what orders the two accesses.
    if (!is_modelled && !confirmation.of_conflict[i]) continue;
    if (auto finding = describe_conflict(subject, analysis.conflicts[i], confirmation.of_conflict[i]))
      findings.push_back(std::move(*finding));
  }
  result.reliance.add(analysis.graph.reliance);
}

/// Where invariants are missing, a prefetch may seem to run past the end of its loop.
std::unique_ptr<Analysis> analyse_launch(const Subject& subject, values::Launch launch) {
  auto quick = std::make_unique<Analysis>(subject, launch);
  if (!quick->graph.has_roles || !quick->doubts_only_exits) return quick;
  launch.thorough = true;
  auto thorough = std::make_unique<Analysis>(subject, launch);
  const auto is_serious = [](const ordering::Conflict& one) { return one.excuse == ordering::Conflict::Excuse::None; };
  return std::move(thorough->is_faithful() && std::ranges::none_of(thorough->conflicts, is_serious) ? thorough : quick);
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

/// The analyses so far take elections to choose the lowest lane. This adds those for every other lane.
void try_other_elections(const Subject& subject, const Options& options, std::vector<Finding>& findings,
                         ShapeResult& result) {
  const auto elects = [](const auto& analysis) { return analysis->graph.elects; };
  if (std::none_of(result.analyses.begin(), result.analyses.end(), elects)) return;
  if (options.allowed_rules.contains("elected-lane"))
    return add_once(result.allowed, "`elect.sync` chooses the lowest lane (`--allow elected-lane`)");
  const auto is_doubt = [](const Finding& finding) { return !finding.is_advice && !finding.is_allowable; };
  if (!result.reasons.empty() || std::any_of(findings.begin(), findings.end(), is_doubt)) return;
  for (size_t i = 0, count = result.analyses.size(); i < count; ++i) {
    if (result.analyses[i]->graph.events.size() > kMaxEventsPerElection)
      return findings.push_back(describe_elected_lane(subject.kernel, std::nullopt));
    for (values::Launch launch = result.analyses[i]->launch; ++launch.elected < ir::kWarpSize;) {
      auto other = std::make_unique<Analysis>(subject, launch);
      if (!is_no_worse(*other, *result.analyses[i]))
        return findings.push_back(describe_elected_lane(subject.kernel, launch.elected));
      result.reliance.add(other->graph.reliance);
      result.analyses.push_back(std::move(other));
    }
  }
}

}  // namespace

void add_finding(std::vector<Finding>& findings, Finding finding) {
  for (Finding& known : findings) {
    const size_t common = common_locations(known, finding);
    const bool related = known.rule == finding.rule && known.variable == finding.variable && common > 0;
    const bool outranks = known.severity > finding.severity && common == finding.locations.size();
    // After an error, mere suspicions about the same variable are most likely its echoes.
    const bool is_echo =
        known.severity == Severity::Error && finding.severity == Severity::Note && (related || finding.is_advice);
    if (outranks || is_echo) return;
    if (!related || known.severity != finding.severity || known.is_advice != finding.is_advice) continue;
    for (Location& location : finding.locations) {
      if (known.locations.size() < kMaxLocations && common_locations(known, {.locations = {location}}) == 0)
        known.locations.push_back(std::move(location));
    }
    return;
  }
  findings.push_back(std::move(finding));
}

values::Launch launch_for(ir::Shape shape, const std::vector<Assumption>& assumptions, const Options& options) {
  values::Launch launch{.block = shape, .grid = options.grid, .cluster = options.cluster, .boxes = options.boxes};
  for (const Assumption& assumption : assumptions) {
    if (const auto& fixed = assumption.fixes)
      launch.parameters[{fixed->first.parameter, fixed->first.offset}] = {fixed->first.width, fixed->second};
  }
  return launch;
}

std::vector<std::unique_ptr<Analysis>> analyse(const Subject& subject, ir::Shape shape,
                                               const std::vector<Assumption>& assumptions, const Options& options) {
  values::Launch launch = launch_for(shape, assumptions, options);
  if (subject.kernel.required_cluster) launch.cluster = subject.kernel.required_cluster;
  const auto split = std::find_if(assumptions.begin(), assumptions.end(), [&](const Assumption& assumption) {
    return assumption.power_of_two &&
           !launch.parameters.contains({assumption.power_of_two->parameter, assumption.power_of_two->offset});
  });
  const std::optional<ir::ParameterUse> use = split == assumptions.end() ? std::nullopt : split->power_of_two;
  std::vector<std::unique_ptr<Analysis>> analyses;
  for (unsigned exponent = 0; exponent < (use ? use->width - 1 : 1); ++exponent) {
    if (use) launch.parameters[{use->parameter, use->offset}] = {use->width, int64_t{1} << exponent};
    auto analysis = analyse_launch(subject, launch);
    if (!analysis->graph.is_vacuous) analyses.push_back(std::move(analysis));
  }
  return analyses;
}

ShapeResult check_shape(const Subject& subject, ir::Shape shape, const std::vector<Assumption>& assumptions,
                        const Options& options, bool shape_is_guess) {
  ShapeResult result{shape, analyse(subject, shape, assumptions, options)};
  if (result.analyses.empty()) {
    result.reasons.push_back(
        fmt::format("with a block of {} it always traps, or its assumptions contradict each other", shape_text(shape)));
  }
  std::vector<Finding> findings;
  for (const auto& analysis : result.analyses) collect(subject, *analysis, shape_is_guess, findings, result);
  try_other_elections(subject, options, findings, result);
  std::stable_sort(findings.begin(), findings.end(), [](const Finding& a, const Finding& b) {
    return std::pair(a.severity, !a.is_advice) > std::pair(b.severity, !b.is_advice);
  });
  // Allowed findings go first, so that none of them can absorb one that is not allowed.
  for (Finding& finding : findings) {
    if (!finding.is_allowable || !options.allowed_rules.contains(finding.rule)) {
      add_finding(result.findings, std::move(finding));
    } else if (!finding.is_advice) {
      add_once(result.allowed, fmt::format("it is harmless that {}, at {} (`--allow {}`)", finding.message,
                                           place_text(finding.locations[0]), finding.rule));
    }
  }
  for (const Finding& finding : result.findings) {
    if (finding.severity == Severity::Error) result.verdict = Verdict::Faulty;
    if (finding.severity == Severity::Error || finding.is_advice) continue;
    add_once(result.reasons,
             fmt::format("{}, at {}{}", finding.message, place_text(finding.locations[0]),
                         finding.is_allowable ? fmt::format("; `--allow {}` accepts that", finding.rule) : ""));
  }
  if (result.verdict != Verdict::Faulty && !result.reasons.empty()) result.verdict = Verdict::Unproved;
  return result;
}

}  // namespace syncprove::check
