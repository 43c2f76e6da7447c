#include "check/signs.h"

#include "check/layout.h"

namespace syncprove::check {
namespace {

/// Each may cost two analyses.
constexpr size_t kMostSizes = 4;

bool doubts_protocol(const Analysis& analysis) {
  return !analysis.is_faithful() ||
         std::ranges::count(analysis.graph.problems, values::Problem::Kind::Deadlock, &values::Problem::kind) > 0;
}

/// The parameters that count trips, and that the assumptions leave either sign.
std::vector<ir::ParameterField> find_sizes(const Subject& subject, const Analysis& general) {
  std::vector<ir::ParameterField> sizes;
  for (const SampledField& field : sampled_fields(subject, {})) {
    const auto has_one_sign = [&](const auto& source) {
      const ir::Instruction& step = subject.kernel[source.second];
      return step.op == ir::Op::Parameter && ir::ParameterField(step.index, step.immediate) == field.place &&
             (source.first->range.low > 0 || source.first->range.high <= 0);
    };
    if (field.counts_trips && field.width == 32 && !general.launch.parameters.contains(field.place) &&
        std::ranges::none_of(general.graph.sources, has_one_sign))
      sizes.push_back(field.place);
  }
  return sizes;
}

}  // namespace

Analyses analyse_each_sign(const Subject& subject, const values::Launch& launch, const Analysis& general,
                           const Options& options) {
  // Recorded values lead to a proof sooner.
  const auto has_values = [](const ir::Launch& sample) { return !sample.parameters.empty(); };
  if (!general.graph.has_roles || !doubts_protocol(general) || std::ranges::any_of(launch.samples, has_values))
    return {};
  const std::vector<ir::ParameterField> sizes = find_sizes(subject, general);
  if (sizes.empty() || sizes.size() > kMostSizes) return {};
  using Signs = std::map<ir::ParameterField, bool>;
  const auto attempt = [&](const Signs& signs) -> std::unique_ptr<Analysis> {
    if (!options.affords_more()) return nullptr;
    values::Launch narrower = launch;
    narrower.supposed_boxes = general.launch.supposed_boxes;
    narrower.is_positive = signs;
    auto analysis = run_analysis(subject, std::move(narrower), Wanted::IfFaithful);
    options.charge(*analysis);
    return analysis->graph.is_vacuous || !doubts_protocol(*analysis) ? std::move(analysis) : nullptr;
  };
  Signs needed;
  for (const ir::ParameterField& size : sizes) needed[size] = true;
  Analyses cases;
  if (cases.emplace_back(attempt(needed)) == nullptr) return {};
  for (const ir::ParameterField& size : sizes) {
    Signs fewer = needed;
    fewer.erase(size);
    if (auto wider = fewer.empty() ? nullptr : attempt(fewer)) {
      cases[0] = std::move(wider);
      needed = std::move(fewer);
    }
  }
  // The other cases go by the first size that is not positive.
  for (Signs signs; const auto& [size, is_positive] : needed) {
    signs[size] = false;
    if (cases.emplace_back(attempt(signs)) == nullptr) return {};
    signs[size] = true;
  }
  return cases;
}

}  // namespace syncprove::check
