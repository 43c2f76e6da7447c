#include "mlir/kernel_plan.h"

#include "mlir/lower.h"

namespace syncprove::plugin {
namespace {

using ProblemKind = values::Problem::Kind;

/// Any number from two up would do.
constexpr ir::Shape kAnonymousBlock{{64, 1, 1}};

struct Model {
  ThreadModel threads;
  ir::Shape block;
};

/// Each is sound by itself, and neither of those for an unknown size is always the stronger.
SmallVector<Model, 2> models_for(const KernelSource& source) {
  if (const std::optional<ir::Shape> shape = source.shape()) return {{ThreadModel::Exact, *shape}};
  SmallVector<Model, 2> models{{ThreadModel::Anonymous, kAnonymousBlock}};
  const auto* const unknown = llvm::find(source.extents, std::nullopt);
  if (llvm::count(source.extents, 1U) == 2 && unknown != source.extents.end()) {
    models.push_back({ThreadModel::Largest});
    models.back().block.extent[unknown - source.extents.begin()] = ir::kMaxThreads;
  }
  return models;
}

bool has_problem(const check::Analysis& analysis, ProblemKind kind) {
  return llvm::any_of(analysis.graph.problems, [&](const values::Problem& problem) { return problem.kind == kind; });
}

/// Tries one set of inputs. A full search for a fault would take most of the pass's time where there is none.
bool is_plainly_faulty(const KernelSource& source, ir::Shape block) {
  const check::Subject subject(lower_kernel(source, {}).kernel);
  return check::check_shape(subject, block, {}, {}, true).verdict() == check::Verdict::Faulty;
}

std::string reason_to_hold_back(const KernelSource& source, const check::Analysis& analysis) {
  if (has_problem(analysis, ProblemKind::MatchedBarriers)) return "its threads meet at different barriers";
  const bool is_suspect =
      has_problem(analysis, ProblemKind::DivergentBarrier) || has_problem(analysis, ProblemKind::ExitBeforeBarrier) ||
      llvm::any_of(analysis.conflicts,
                   [](const ordering::Conflict& conflict) { return conflict.space == ir::Space::Shared; });
  // A barrier that orders nothing may still be what hides a fault.
  return is_suspect && is_plainly_faulty(source, analysis.launch.block) ? "the kernel is faulty, so it is left alone"
                                                                        : "";
}

}  // namespace

driver::Lowered for_driver(const KernelSource& source) {
  const auto lower = [source] {
    ir::Kernel kernel = lower_kernel(source, {}).kernel;
    kernel.required_shape = source.shape();
    return kernel;
  };
  const auto drop_kernel_ends = [](report::Entry& entry) {
    for (diagnose::Finding& finding : entry.kernel.findings) {
      if (finding.locations.size() > 1)
        llvm::erase_if(finding.locations,
                       [](const diagnose::Location& place) { return place.input_line == kEndOfKernel; });
    }
  };
  return {.name = source.name, .language = diagnose::Language::Mlir, .lower = lower, .complete = drop_kernel_ends};
}

KernelPlan plan_kernel(const KernelSource& source, const llvm::DenseMap<Operation*, std::string>& pins,
                       PlanOptions options) {
  KernelPlan best;
  std::optional<uint64_t> best_gain;
  for (const Model& model : models_for(source)) {
    LoweredKernel lowered = lower_kernel(source, {model.threads, true, options.assume_no_alias});
    best.sync_ops = std::move(lowered.sync_ops);
    best.unfollowed.insert_range(lowered.unfollowed);
    if (best.sync_ops.empty()) break;
    for (const auto [op, point] : llvm::zip(best.sync_ops, lowered.kernel.sync_points)) {
      if (pins.contains(op)) point.pinned = pins.at(op);
    }
    // It has no obligations, and so no verdict. Its plain analysis shows the kernel's problems.
    check::Result result{.subject = std::make_unique<check::Subject>(lowered.kernel),
                         .options = {.assume_no_alias = true},
                         .shapes = {model.block}};
    const values::Launch launch{{model.block}};
    const check::Analysis& analysis =
        *result.analyses.emplace_back(std::make_unique<check::Analysis>(*result.subject, launch));
    if (model.threads == ThreadModel::Exact) best.held_back = reason_to_hold_back(source, analysis);
    // The largest block is bound to run past buffers that are meant for a smaller one.
    const bool overruns = model.threads != ThreadModel::Largest && has_problem(analysis, ProblemKind::OutOfBounds);
    check::EditBasis basis = overruns ? check::basis_for_idle_barriers(std::move(lowered.kernel))
                                      : check::analyse_strictly(std::move(lowered.kernel), {&launch, 1});
    // Where threads may miss a barrier, MLIR does not say what it orders.
    const auto may_be_missed = [](const auto& one) { return has_problem(*one, ProblemKind::ExitBeforeBarrier); };
    if (!best.held_back.empty() || may_be_missed(result.analyses[0]) || llvm::any_of(basis.analyses, may_be_missed))
      basis.allowance = check::Allowance::Nothing;
    const edit::Plan plan = edit::Planner(result, basis).plan();
    const uint64_t gain = edit::gain_of(*result.subject, plan);
    if (best_gain && gain <= *best_gain) continue;
    best_gain = gain;
    best.sync = plan.sync;
    best.edits = edit::describe_edits(result.subject->kernel, plan);
    best.rests_on_size = plan.rests_on_launch && model.threads == ThreadModel::Exact;
    if (options.explains) best.explanation = edit::explain(result, basis);
  }
  return best;
}

}  // namespace syncprove::plugin
