#include "check/analysis.h"

#include <fmt/core.h>

#include "ordering/coverage.h"
#include "ordering/same_value.h"
#include "ordering/scatter.h"
#include "ordering/thread_pairs.h"
#include "roles/scheduler.h"

namespace syncprove::check {

using values::Problem;

namespace {

/// A prefix sum holds all the conditions that it counts, each several times.
constexpr unsigned kMaxAtomSizeInSums = 4000;

/// A first phase of its own is not worth more than this.
constexpr uint64_t kMaxStepsToReconsider = 3'000'000;

/// Following what is stored takes a first phase of its own, so only kernels that can gain from it pay.
void reconsider_conflicts(const Subject& subject, Analysis& analysis) {
  if (analysis.graph.has_roles || analysis.conflicts.empty() || analysis.leads.is_partial ||
      analysis.graph.steps > kMaxStepsToReconsider)
    return;
  const bool has_scatter = ordering::suspects_scatter(subject.kernel, analysis.conflicts);
  // An edit keeps the order of such pairs anyway, and may rest on nothing that these arguments assume.
  const auto has_pairs = [&] {
    return !analysis.launch.is_strict &&
           ordering::suspects_thread_pairs(subject.kernel, analysis.graph, analysis.conflicts);
  };
  if (!has_scatter && !has_pairs()) return;
  const values::Slice slice(subject.kernel, subject.flow, true);
  domain::Algebra algebra(analysis.launch.block.threads(), kMaxAtomSizeInSums);
  domain::Solver solver(algebra);
  values::Transfers transfers;
  values::EventGraph graph = values::build_event_graph(subject.kernel, subject.flow, slice, analysis.launch, algebra,
                                                       solver, [&](values::Context& context) {
                                                         context.transfers = &(transfers = {});
                                                         return values::Interpreter(context).run();
                                                       });
  const std::vector<ordering::Conflict> before = analysis.conflicts;
  if (has_scatter) ordering::exclude_scatters(subject.kernel, graph, transfers, algebra, solver, analysis.conflicts);
  // What is shown of two threads holds whichever other warps there are.
  analysis.rests_on_all_threads = analysis.conflicts != before;
  if (has_pairs())
    ordering::examine_thread_pairs(subject.kernel, graph, transfers, algebra, solver, analysis.conflicts);
  analysis.graph.steps += analysis.work_of_second_look = graph.steps;
  if (analysis.conflicts != before) analysis.graph.reliances.insert(graph.reliances.begin(), graph.reliances.end());
}

/// Returns false past the limit on work.
bool find_slips(const Subject& subject, Analysis& analysis) {
  const ordering::SyncPlan plan = ordering::SyncPlan::unchanged(subject.kernel);
  ordering::PhaseCheck check = ordering::check_phases(subject.kernel, analysis.walker, plan);
  if (check.slips.empty()) analysis.trusting_slips = std::move(check.trusted);
  analysis.slips = std::move(check.slips);
  for (const ir::ValueId commit : check.unawaited)
    analysis.graph.problems.push_back({Problem::Kind::UnawaitedStage, {subject.kernel[commit].site}});
  for (const ordering::Slip& slip : check.slips_of_lanes)
    analysis.graph.reliances.insert({values::Premise::SamePhase, subject.kernel[slip.first].site});
  return check.finished;
}

/// The count that a box is inferred from may be the very mistake, so the box must bring all that is read.
void rely_on_boxes(const ir::Kernel& kernel, Analysis& analysis) {
  values::EventGraph& graph = analysis.graph;
  if (const auto pair = ordering::find_read_past_boxes(kernel, graph, analysis.algebra)) {
    graph.problems.push_back({Problem::Kind::UncoveredBox,
                              {kernel[(*pair)[0]].site, kernel[(*pair)[1]].site},
                              values::describe_missing_boxes(kernel, analysis.launch.boxes)});
    return;
  }
  for (const ir::Instruction& step : kernel.instructions) {
    const bool is_tensor = step.op == ir::Op::BulkCopy && ir::BulkCopy(step).is_tensor;
    const auto map = is_tensor ? ir::tensor_map_of(kernel, ir::BulkCopy(step)) : std::nullopt;
    if (map && graph.inferred_boxes.contains(*map))
      graph.reliances.insert({values::Premise::InferredBox, step.site,
                              fmt::format("{} through {}", graph.inferred_boxes.at(*map), values::map_name(*map))});
  }
}

/// An inferred box can support a proof. Any doubt may as well come from a wrong inference.
void settle_inferred_boxes(const Subject& subject, Analysis& analysis) {
  values::EventGraph& graph = analysis.graph;
  if (graph.inferred_boxes.empty()) return;
  const auto is_doubt = [](const ordering::Conflict& conflict) {
    return conflict.excuse == ordering::Conflict::Excuse::None;
  };
  if (graph.is_complete && !graph.is_cut_short && analysis.slips.empty() &&
      std::none_of(analysis.conflicts.begin(), analysis.conflicts.end(), is_doubt)) {
    rely_on_boxes(subject.kernel, analysis);
    return;
  }
  graph.problems = {{Problem::Kind::NotModelled,
                     {subject.kernel.site},
                     values::describe_missing_boxes(subject.kernel, analysis.launch.boxes)}};
  graph.is_complete = false;
  analysis.conflicts.clear();
  analysis.slips.clear();
  analysis.trusting_slips.clear();
}

/// A built map's box is read off the code, which does not tell whether a warp that publishes it runs the changes too.
void doubt_unfilled_drafts(const ir::Kernel& kernel, Analysis& analysis) {
  if (!ir::writes_tensor_maps(kernel)) return;
  std::map<ir::ValueId, uint32_t> warps;
  for (const values::Event& event : analysis.graph.events) {
    if (event.kind == values::Event::Kind::Access && kernel[event.instruction].op == ir::Op::Store)
      warps[event.instruction] |= analysis.algebra.possible_lanes(event.guard).warps();
  }
  for (const ir::Block& block : kernel.blocks) {
    ir::ValueId change = ir::kNone;
    for (const ir::ValueId id : block.body) {
      // After a barrier no box is read off, and the draft may well be another warp's.
      if (kernel[id].op == ir::Op::Barrier) change = ir::kNone;
      if (kernel[id].op != ir::Op::Store) continue;
      const auto field = static_cast<ir::MapField>(kernel[id].detail);
      if (field == ir::MapField::Whole && change != ir::kNone && (warps[id] & ~warps[change]) != 0) {
        analysis.graph.problems.push_back({Problem::Kind::NotModelled,
                                           {kernel[id].site},
                                           "a warp publishes a tensor map that none of its threads has filled in"});
      }
      const bool parts_them = field == ir::MapField::Whole || field == ir::MapField::None;
      change = parts_them ? ir::kNone : id;
    }
  }
}

void order(const Subject& subject, Analysis& analysis, bool only_if_faithful) {
  values::EventGraph& graph = analysis.graph;
  const bool phases_are_checked = find_slips(subject, analysis);
  if (phases_are_checked && only_if_faithful && !analysis.is_faithful()) return;
  auto found = ordering::find_conflicts(subject.kernel, subject.flow, analysis.launch.block, analysis.walker, nullptr,
                                        analysis.launch.is_strict ? nullptr : &analysis.leads);
  if (!found || !phases_are_checked) {
    graph.is_complete = false;
    graph.limit = "steps in ordering accesses";
    graph.problems.push_back({Problem::Kind::NotModelled,
                              {subject.kernel.site},
                              fmt::format("ordering its accesses takes more than the limit on work{}",
                                          found ? "" : ", which `--effort` raises")});
    return;
  }
  analysis.conflicts = std::move(*found);
  doubt_unfilled_drafts(subject.kernel, analysis);

  for (const ordering::Conflict& one : analysis.conflicts) {
    if (one.excuse != ordering::Conflict::Excuse::SameValue || one.space != ir::Space::Shared) continue;
    const ir::ValueId load =
        values::find_uniform_load(subject.kernel, std::span(subject.kernel[one.first].operands).subspan(2));
    if (load != ir::kNone) graph.reliances.insert({values::Premise::UniformLoads, subject.kernel[load].site});
  }
  reconsider_conflicts(subject, analysis);
}

}  // namespace

Analysis::Analysis(const Subject& subject, values::Launch fixed, Wanted wanted)
    : launch(std::move(fixed)),
      algebra(launch.block.threads()),
      solver(algebra),
      graph(roles::build_event_graph(subject.kernel, subject.flow, subject.slice, launch, algebra, solver)),
      walker(subject.kernel, graph, algebra, solver) {
  walker.queries().keeps_records = launch.keeps_queries;
  if (graph.is_complete && !launch.only_follows_values)
    order(subject, *this, wanted == Wanted::IfFaithful || (wanted == Wanted::IfFaithfulOrPlain && graph.rotates()));
  const auto is_doubt = [](const ordering::Conflict& one) { return one.excuse == ordering::Conflict::Excuse::None; };
  const auto is_at_exit = [](const ordering::Conflict& one) {
    return one.kind == ordering::Conflict::Kind::InFlightAtExit;
  };
  // No invariant brings a wait for a store that the kernel has left out.
  const auto is_of_prefetch = [&](const ordering::Conflict& one) {
    return is_doubt(one) && ir::queue_of(subject.kernel, subject.kernel[one.first]) != ir::Queue::Bulk;
  };
  doubts_only_exits =
      is_faithful() && std::ranges::any_of(conflicts, is_of_prefetch) &&
      std::ranges::all_of(conflicts, [&](const ordering::Conflict& one) { return !is_doubt(one) || is_at_exit(one); });
  settle_inferred_boxes(subject, *this);
}

bool Analysis::is_faithful() const {
  return graph.is_complete && !graph.is_cut_short && slips.empty() &&
         std::none_of(graph.problems.begin(), graph.problems.end(), [](const Problem& problem) {
           return problem.kind == Problem::Kind::NotModelled || problem.kind == Problem::Kind::DivergentBarrier;
         });
}

std::unique_ptr<Analysis> run_analysis(const Subject& subject, values::Launch launch, Wanted wanted) {
  auto rotating =
      std::make_unique<Analysis>(subject, launch, wanted == Wanted::Always ? Wanted::IfFaithfulOrPlain : wanted);
  const auto is_doubt = [](const ordering::Conflict& one) {
    return one.excuse == ordering::Conflict::Excuse::None && one.kind != ordering::Conflict::Kind::InFlightAtExit;
  };
  const auto rests_on_place = [](const Problem& one) {
    return one.kind == Problem::Kind::OutOfBounds || one.kind == Problem::Kind::PossibleOverrun ||
           one.kind == Problem::Kind::TensorMisuse || one.kind == Problem::Kind::MisalignedCopy;
  };
  if (!rotating->graph.rotates()) return rotating;
  const std::vector<Problem>& problems = rotating->graph.problems;
  const bool is_clear =
      std::ranges::none_of(rotating->conflicts, is_doubt) && std::ranges::none_of(problems, rests_on_place);
  if (rotating->is_faithful() && is_clear) return rotating;
  launch.rotates_rings = false;
  auto plain = std::make_unique<Analysis>(subject, launch, wanted);
  if (plain->graph.limit.empty()) return plain;
  if (rotating->is_faithful() || wanted == Wanted::IfFaithful) return rotating;
  return std::make_unique<Analysis>(subject, rotating->launch, wanted);
}

}  // namespace syncprove::check
