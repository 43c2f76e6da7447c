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

/// Returns whether any load was newly found to be in a possible race.
bool distrust_racing_loads(ir::Kernel& kernel, const check::Subject& subject, const check::Analysis& analysis) {
  bool changed = false;
  for (const ordering::Conflict& conflict : analysis.conflicts) {
    for (const ir::ValueId id : {conflict.first, conflict.second}) {
      if (id == ir::kNone || kernel[id].op != ir::Op::Load || !subject.slice.contains(id)) continue;
      changed |= std::exchange(kernel.instructions[id].memory.strength, ir::Strength::Volatile) == ir::Strength::Weak;
    }
  }
  return changed;
}

/// `Proved` here tells the planner that the analysis can be relied on, not that it found no conflict.
check::Result analyse_for_edits(ir::Kernel kernel, const Model& model) {
  check::Result result;
  do {
    result.analyses.clear();
    result.subject = std::make_unique<check::Subject>(kernel);
    result.analyses.push_back(std::make_unique<check::Analysis>(*result.subject, values::Launch{model.block}));
  } while (distrust_racing_loads(kernel, *result.subject, *result.analyses[0]));
  // The largest block is bound to run past buffers that are meant for a smaller one.
  const bool overruns =
      model.threads != ThreadModel::Largest && has_problem(*result.analyses[0], ProblemKind::OutOfBounds);
  result.report.shapes = {model.block};
  result.report.verdict =
      overruns || result.analyses[0]->graph.is_vacuous ? check::Verdict::Unproved : check::Verdict::Proved;
  return result;
}

/// Tries one set of inputs. A full search for a fault would take most of the pass's time where there is none.
bool is_plainly_faulty(const KernelSource& source, ir::Shape block) {
  const check::Subject subject(lower_kernel(source, {}).kernel);
  return check::check_shape(subject, block, {}, {}, true).verdict == check::Verdict::Faulty;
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

void reword_for_mlir(check::Finding& finding) {
  if (finding.help.find("__syncthreads") != std::string::npos)
    finding.help = "put a `gpu.barrier` between them, where every thread reaches it";
  if (finding.rule == "divergent-barrier" && finding.severity == check::Severity::Error)
    finding.message = "not all threads of the block reach this barrier";
  if (finding.locations.size() > 1)
    llvm::erase_if(finding.locations, [](const check::Location& place) { return place.input_line == kEndOfKernel; });
}

uint64_t gain_of(const check::Result& result, const edit::Plan& plan) {
  const std::vector<uint64_t> weights = edit::sync_weights(result.subject->kernel, result.subject->flow);
  const ordering::SyncPlan unchanged = ordering::SyncPlan::unchanged(result.subject->kernel);
  uint64_t gain = 0;
  for (size_t point = 0; point < weights.size(); ++point)
    gain += plan.sync.choices[point] == unchanged.choices[point] ? 0 : weights[point];
  return gain;
}

}  // namespace

check::KernelReport check_source(const KernelSource& source, std::set<std::string> allowed_rules) {
  ir::Kernel kernel = lower_kernel(source, {}).kernel;
  kernel.required_shape = source.shape();
  const check::Options options{.allowed_rules = std::move(allowed_rules), .suggest_assumptions = false};
  check::KernelReport report = check::check_kernel(std::move(kernel), options).report;
  for (check::Finding& finding : report.findings) reword_for_mlir(finding);
  return report;
}

KernelPlan plan_kernel(const KernelSource& source, const llvm::DenseMap<Operation*, std::string>& pins,
                       PlanOptions options) {
  const check::Options engine_options{.assume_no_alias = true};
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
    check::Result result = analyse_for_edits(std::move(lowered.kernel), model);
    if (model.threads == ThreadModel::Exact) best.held_back = reason_to_hold_back(source, *result.analyses[0]);
    // Where threads may miss a barrier, MLIR does not say what it orders.
    if (!best.held_back.empty() || has_problem(*result.analyses[0], ProblemKind::ExitBeforeBarrier))
      result.report.verdict = check::Verdict::Faulty;
    const edit::Plan plan = edit::Planner(result, engine_options).plan();
    const uint64_t gain = gain_of(result, plan);
    if (best_gain && gain <= *best_gain) continue;
    best_gain = gain;
    best.sync = plan.sync;
    best.edits = edit::describe_edits(result.subject->kernel, plan);
    best.rests_on_size = plan.rests_on_launch && model.threads == ThreadModel::Exact;
    if (options.explains) best.explanation = edit::explain(result, engine_options);
  }
  return best;
}

}  // namespace syncprove::plugin
