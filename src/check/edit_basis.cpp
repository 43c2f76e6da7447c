#include "check/edit_basis.h"

#include <algorithm>

#include "ir/origins.h"
#include "ir/passes.h"

namespace syncprove::check {
namespace {

using ordering::Conflict;
using values::Problem;

/// The planner holds all 32 analyses at once.
constexpr size_t kMaxEventsPerElection = 15'000;

void distrust_global_loads(ir::Kernel& kernel) {
  const ir::PointerOrigins origins(kernel);
  for (ir::Instruction& step : kernel.instructions)
    step.memory.may_change |= step.op == ir::Op::Load && !step.memory.read_only && origins.of_access(step) != 0;
}

/// Returns whether any load was newly found to be in a possible race.
bool distrust_racing_loads(ir::Kernel& kernel, const EditBasis& basis) {
  bool changed = false;
  for (const auto& analysis : basis.analyses) {
    for (const Conflict& conflict : analysis->conflicts) {
      for (const ir::ValueId id : {conflict.first, conflict.second}) {
        if (id != ir::kNone && kernel[id].op == ir::Op::Load && conflict.kind != Conflict::Kind::MissingFence)
          changed |=
              !std::exchange(kernel.instructions[id].memory.may_change, true) && basis.subject->slice.contains(id);
      }
    }
  }
  return changed;
}

bool is_reliable(const Analysis& analysis) {
  const auto may_hang = [](const Problem& problem) {
    return problem.kind == Problem::Kind::WarpMask || problem.kind == Problem::Kind::DivergentWarpBarrier;
  };
  const values::EventGraph& graph = analysis.graph;
  return analysis.is_faithful() && !graph.is_vacuous && graph.inferred_boxes.empty() &&
         std::ranges::none_of(graph.problems, may_hang);
}

}  // namespace

bool EditBasis::is_race_free() const {
  return std::ranges::all_of(analyses, [](const auto& analysis) {
    return std::ranges::none_of(analysis->conflicts, [](const Conflict& conflict) {
      return conflict.space == ir::Space::Shared && conflict.kind != Conflict::Kind::MissingFence &&
             conflict.excuse != Conflict::Excuse::SameValue;
    });
  });
}

std::vector<values::Launch> launches_for_edits(std::span<const std::unique_ptr<Analysis>> analyses) {
  const bool tries_others = std::ranges::any_of(analyses, [](const auto& one) { return one->launch.elected != 0; });
  std::vector<values::Launch> launches;
  for (const auto& analysis : analyses) {
    if (analysis->launch.elected != 0) continue;
    const unsigned elections = tries_others && analysis->graph.elects ? ir::kWarpSize : 1;
    if (elections > 1 && analysis->graph.events.size() > kMaxEventsPerElection) return {};
    for (unsigned lane = 0; lane < elections; ++lane) launches.emplace_back(analysis->launch).elected = lane;
  }
  return launches;
}

EditBasis analyse_strictly(ir::Kernel kernel, std::span<const values::Launch> launches) {
  // A race on bytes that nobody uses is harmless, but a sanitizer would report one that an edit has added.
  ir::widen_loads(kernel);
  distrust_global_loads(kernel);
  EditBasis basis;
  do {
    basis.analyses.clear();
    basis.subject = std::make_unique<Subject>(kernel);
    for (values::Launch launch : launches) {
      launch.is_strict = true;
      basis.analyses.push_back(run_analysis(*basis.subject, launch));
      if (!is_reliable(*basis.analyses.back())) return basis_for_idle_barriers(std::move(kernel));
    }
  } while (distrust_racing_loads(kernel, basis));
  basis.allowance = launches.empty() ? Allowance::IdleBarriers : Allowance::Everything;
  return basis;
}

EditBasis basis_for_idle_barriers(ir::Kernel kernel) {
  for (ir::Instruction& step : kernel.instructions)
    step.memory.may_change =
        step.op == ir::Op::Load && !step.memory.read_only && step.memory.space != ir::Space::Constant;
  return {std::make_unique<Subject>(std::move(kernel)), {}, Allowance::IdleBarriers};
}

}  // namespace syncprove::check
