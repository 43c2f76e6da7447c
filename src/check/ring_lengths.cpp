#include "check/ring_lengths.h"

namespace syncprove::check {
namespace {

constexpr int64_t kMostLengths = 16;

}  // namespace

std::vector<std::unique_ptr<Analysis>> analyse_each_length(const Subject& subject, const Analysis& general) {
  std::vector<std::unique_ptr<Analysis>> analyses;
  if (!general.graph.has_roles || general.is_faithful()) return analyses;
  const auto has_few_values = [&](const auto& source) {
    const auto& [symbol, id] = source;
    const ir::Instruction& step = subject.kernel[id];
    return step.op == ir::Op::Parameter && step.width == 32 && symbol->range.within({-kMostLengths, kMostLengths});
  };
  // Each precondition narrows the parameter to a newer symbol.
  const auto& sources = general.graph.sources;
  const auto length = std::find_if(sources.rbegin(), sources.rend(), has_few_values);
  if (length == sources.rend()) return analyses;
  const ir::Instruction& parameter = subject.kernel[length->second];
  values::Launch launch = general.launch;
  for (int64_t value = length->first->range.low; value <= length->first->range.high; ++value) {
    launch.parameters[{parameter.index, parameter.immediate}] = {parameter.width, value};
    analyses.push_back(run_analysis(subject, launch));
  }
  return analyses;
}

}  // namespace syncprove::check
