#include "check/model_inputs.h"

#include <set>

namespace syncprove::check {
namespace {

constexpr uint64_t kMaxWorkOnModels = 400'000;
constexpr int64_t kMaxGridHeight = 65535;

bool is_grid_number(const ir::Instruction& input) {
  const auto which = static_cast<ir::Builtin>(input.detail);
  return input.op == ir::Op::Builtin && (which == ir::Builtin::BlockIndex || which == ir::Builtin::GridSize);
}

/// Null for anything but an integer parameter that a run is given as a whole.
template <class Inputs>
auto argument_for(const ir::Kernel& kernel, Inputs& inputs, const ir::Instruction& input) {
  const auto found = std::ranges::find_if(inputs.arguments, [&](const witness::Argument& one) {
    return input.op == ir::Op::Parameter && one.use.parameter == input.index && one.use.offset == input.immediate &&
           one.use.width == input.width && !one.use.is_pointer && !kernel.parameters[input.index].is_float;
  });
  return found != inputs.arguments.end() ? &*found : nullptr;
}

/// Nothing if no launch can be like that.
std::optional<witness::Inputs> apply_model(const ir::Kernel& kernel, const Analysis& analysis,
                                           const domain::Model& model, witness::Inputs inputs) {
  std::array<bool, 3> is_sized{};
  for (const auto& [symbol, value] : model) {
    const ir::Instruction& input = kernel[analysis.graph.sources.at(symbol)];
    if (witness::Argument* argument = argument_for(kernel, inputs, input)) {
      argument->value = value;
    } else if (static_cast<ir::Builtin>(input.detail) == ir::Builtin::BlockIndex) {
      inputs.block_index[input.index] = value;
    } else {
      inputs.grid.extent[input.index] = value;
      is_sized[input.index] = true;
    }
  }
  for (unsigned axis = 0; axis < 3; ++axis) {
    uint32_t& size = inputs.grid.extent[axis];
    if (!is_sized[axis] && !analysis.launch.grid) size = std::max(size, inputs.block_index[axis] + 1);
    if (inputs.block_index[axis] >= size || (axis > 0 && size > kMaxGridHeight)) return std::nullopt;
  }
  return inputs;
}

}  // namespace

std::vector<witness::Inputs> inputs_from_models(const ir::Kernel& kernel, Analysis& analysis,
                                                const witness::Inputs& plain) {
  domain::Model preferred;
  for (const auto& [symbol, source] : analysis.graph.sources) {
    const ir::Instruction& input = kernel[source];
    // A byte may be a `bool`, and in a cluster the symbols count clusters.
    if (const witness::Argument* argument = argument_for(kernel, plain, input);
        argument != nullptr && input.width > 8) {
      preferred.emplace_back(symbol, argument->value);
    } else if (is_grid_number(input) && plain.cluster.threads() == 1) {
      preferred.emplace_back(symbol, symbol->range.low);
    }
  }

  std::vector<domain::Scenario> scenarios = analysis.leads.scenarios;
  domain::Solver solver(analysis.algebra);
  for (const domain::Conditions& path : analysis.graph.doubtful_paths) {
    const domain::LaneMask lanes = solver.possible_lanes(path);
    if (!lanes.empty()) scenarios.push_back({{domain::Party{path}}, {lanes.front(), lanes.front()}});
  }
  std::vector<witness::Inputs> all;
  std::set<std::vector<int64_t>> seen;
  for (size_t i = 0; i < scenarios.size() && !preferred.empty() && solver.work() < kMaxWorkOnModels; ++i) {
    const auto model = domain::find_model(analysis.algebra, solver, std::move(scenarios[i]), preferred);
    if (!model || model->empty()) continue;
    std::vector<int64_t> key;
    for (const auto& [symbol, value] : *model) key.insert(key.end(), {symbol->id, value});
    if (auto inputs = seen.insert(key).second ? apply_model(kernel, analysis, *model, plain) : std::nullopt)
      all.push_back(std::move(*inputs));
  }
  return all;
}

}  // namespace syncprove::check
