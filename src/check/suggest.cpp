#include "check/suggest.h"

#include <fmt/core.h>

#include "ir/print.h"

namespace syncprove::check {
namespace {

/// Each candidate costs a whole analysis.
constexpr size_t kMaxInstructions = 1500;
constexpr size_t kMaxParameters = 4;
constexpr uint64_t kWorkPerEvent = 30;
constexpr uint64_t kMaxWork = 300'000;

std::vector<std::string> candidates_for(const std::string& name, const std::optional<int64_t>& failing,
                                        uint32_t threads) {
  std::vector<std::string> texts;
  if (failing) texts.push_back(fmt::format("{} != {}", name, *failing));
  if (failing && *failing < threads) texts.push_back(fmt::format("{} > {}", name, *failing));
  // A condition that the failing value meets cannot help.
  if (!failing || *failing < 0) texts.push_back(fmt::format("{} >= 0", name));
  if (!failing || *failing < threads) texts.push_back(fmt::format("{} >= {}", name, threads));
  if (failing && *failing > 1) texts.push_back(fmt::format("{} < {}", name, *failing));
  for (const uint32_t multiple : {4U, 32U, threads}) {
    if (!failing || *failing % multiple != 0) texts.push_back(fmt::format("{} % {} == 0", name, multiple));
  }
  if (!failing || *failing > threads) texts.push_back(fmt::format("{} <= {}", name, threads));
  return texts;
}

/// The first of those that weigh most, among the obligations that a condition might settle.
const Obligation* find_gravest(const std::vector<Obligation>& obligations) {
  const Obligation* gravest = nullptr;
  for (const Obligation& one : obligations) {
    const bool counts =
        one.status == Status::Refuted || (one.status == Status::Open && one.property == Property::Shared);
    if (!counts || one.is_echo || std::holds_alternative<Coverage>(one.subject) ||
        std::holds_alternative<Feasibility>(one.subject))
      continue;
    if (gravest == nullptr || std::pair(one.status, one.is_certain) > std::pair(gravest->status, gravest->is_certain))
      gravest = &one;
  }
  return gravest;
}

bool is_clean(const Analysis& analysis) {
  const auto is_doubt = [](const ordering::Conflict& conflict) {
    return conflict.kind != ordering::Conflict::Kind::InFlightAtExit &&
           conflict.excuse != ordering::Conflict::Excuse::SameValue;
  };
  const auto is_problem = [](const values::Problem& problem) {
    return problem.kind != values::Problem::Kind::ExitBeforeBarrier &&
           problem.kind != values::Problem::Kind::PossibleOverrun;
  };
  const auto uses_memory = [](const values::Event& event) { return event.kind == values::Event::Kind::Access; };
  return analysis.slips.empty() && std::none_of(analysis.conflicts.begin(), analysis.conflicts.end(), is_doubt) &&
         std::none_of(analysis.graph.problems.begin(), analysis.graph.problems.end(), is_problem) &&
         std::any_of(analysis.graph.events.begin(), analysis.graph.events.end(), uses_memory);
}

}  // namespace

std::optional<std::set<ir::SiteId>> try_assumptions(const Result& result, const Options& options,
                                                    const std::vector<std::string>& texts, uint64_t& work) {
  ir::Kernel kernel = result.subject->kernel;
  std::vector<Assumption> assumptions = result.assumptions;
  std::vector<ir::Precondition> conditions;
  for (std::string unknown_name; const std::string& text : texts) {
    auto assumption = parse_assumption(kernel, text, unknown_name);
    if (!assumption) return std::nullopt;
    conditions.push_back(assumption->condition);
    assumptions.push_back(std::move(*assumption));
  }
  ir::assume_on_entry(kernel, conditions);
  const Subject subject(std::move(kernel));
  std::set<ir::SiteId> running;
  for (const ir::Shape shape : result.shapes) {
    Analyses analyses = analyse(subject, shape, assumptions, options);
    for (const auto& analysis : analyses) {
      work += analysis->graph.steps + analysis->walker.work() + kWorkPerEvent * analysis->graph.events.size() +
              subject.kernel.instructions.size();
      for (const values::Event& event : analysis->graph.events) {
        if (event.instruction != ir::kNone) running.insert(subject.kernel[event.instruction].site);
      }
    }
    if (analyses.empty() || !std::ranges::all_of(analyses, [](const auto& analysis) { return is_clean(*analysis); }) ||
        judge_shape(subject, shape, std::move(analyses), options, false).verdict() != Verdict::Proved)
      return std::nullopt;
  }
  return running;
}

std::optional<std::string> suggest_assumption(const Result& result, const Options& options) {
  const ir::Kernel& kernel = result.subject->kernel;
  const Obligation* gravest = find_gravest(result.obligations);
  std::vector<ir::ParameterUse> uses = ir::parameter_uses(kernel);
  std::erase_if(
      uses, [&](const ir::ParameterUse& use) { return use.is_pointer || kernel.parameters[use.parameter].is_float; });
  if (kernel.instructions.size() > kMaxInstructions || uses.size() > kMaxParameters ||
      !kernel.unsupported_reasons.empty() || gravest == nullptr || result.analyses.size() != result.shapes.size() ||
      result.analyses[0]->walker.work() + result.analyses[0]->work_of_second_look > kMaxWork) {
    return std::nullopt;
  }
  uint64_t work = 0;
  const std::optional<witness::Inputs>& witness = gravest->witness;
  for (const ir::ParameterUse& use : uses) {
    std::optional<int64_t> failing;
    for (size_t i = 0; witness && i < witness->arguments.size(); ++i) {
      const witness::Argument& argument = witness->arguments[i];
      if (argument.use.parameter == use.parameter && argument.use.offset == use.offset) failing = argument.value;
    }
    for (const std::string& text :
         candidates_for(ir::parameter_name(kernel, use), failing, result.shapes[0].threads())) {
      if (work >= 2 * kMaxWork || !options.affords_more()) return std::nullopt;
      if (try_assumptions(result, options, {text}, work)) return text;
    }
  }
  return std::nullopt;
}

}  // namespace syncprove::check
