#include "check/standing.h"

#include <algorithm>

#include "ir/thread_dependence.h"

namespace syncprove::check {
namespace {

using ordering::Conflict;
using values::Problem;
using Excuse = Conflict::Excuse;

/// Whether the threads that miss a barrier do more than return early: they leave its loop, or rejoin the others.
bool is_skipped_on_purpose(const Subject& subject, ir::SiteId site) {
  const ir::Kernel& kernel = subject.kernel;
  const ir::ControlFlow& flow = subject.flow;
  const ir::ThreadDependence dependence(kernel, flow);
  std::vector<ir::BlockId> work;
  for (ir::BlockId block = 0; block < kernel.blocks.size(); ++block) {
    const std::vector<ir::ValueId>& body = kernel.blocks[block].body;
    if (std::any_of(body.begin(), body.end(), [&](ir::ValueId id) { return kernel[id].site == site; }))
      work.push_back(block);
  }
  for (std::vector<bool> seen(kernel.blocks.size()); !work.empty();) {
    const ir::BlockId block = work.back();
    work.pop_back();
    for (const ir::BlockId branch : flow.controllers[block]) {
      if (seen[branch]) continue;
      seen[branch] = true;
      work.push_back(branch);
      const ir::BlockId join = flow.post_dominator[branch];
      const bool rejoins = join < kernel.blocks.size() && subject.slice.reaches_effect[join];
      if (dependence.of_value[kernel.blocks[branch].condition] != 0 && (rejoins || flow.loop_depth[branch] > 0))
        return true;
    }
  }
  return false;
}

Obligation of_problem(const Subject& subject, const Problem& problem) {
  const auto warning = [&](std::string_view waiver) { return Obligation{problem, Status::Open, waiver, true}; };
  const auto common = [&](std::string_view waiver) {
    return Obligation{.subject = problem, .waiver = waiver, .is_certain = true, .is_common = true};
  };
  switch (problem.kind) {
    case Problem::Kind::ExitBeforeBarrier:
      // The proof gives the threads that have left no ordering from the barrier.
      if (!is_skipped_on_purpose(subject, problem.sites[0])) return {problem, Status::Discharged};
      return warning("divergent-barrier");
    case Problem::Kind::MatchedBarriers: return common("divergent-barrier");
    case Problem::Kind::CounterWrap: return common("counter-wrap");
    case Problem::Kind::NarrowScope:
    case Problem::Kind::NarrowWait: return common("cluster-scope");
    case Problem::Kind::UnawaitedStage: return warning("copy-in-flight-at-exit");
    case Problem::Kind::UnfencedRegisters: return warning("register-hazard");
    case Problem::Kind::LooseInit: return common("mbarrier-misuse");
    case Problem::Kind::DoubleArrival: return common("deadlock");
    case Problem::Kind::ForeignLanes:
    case Problem::Kind::FixedColumns: return common("tensor-memory-misuse");
    case Problem::Kind::OutOfBounds: return {Bounds{problem}};
    case Problem::Kind::PossibleOverrun:
      return {values::Reliance{values::Premise::InBounds, problem.sites[0]}, Status::Assumed};
    default: return {problem};
  }
}

/// Compilers read past an array where they drop the result, and a run makes up its data.
Obligation of_overrun(const ir::Kernel& kernel, const Problem& problem, const Overrun& overrun) {
  const bool is_error = kernel[overrun.touch.instruction].op != ir::Op::Load && !problem.hangs_on_data;
  return {Bounds{problem, overrun.touch}, is_error ? Status::Refuted : Status::Open, is_error ? "" : "out-of-bounds",
          true, overrun.inputs};
}

bool is_common(const ir::Kernel& kernel, const Conflict& conflict) {
  if (conflict.kind == Conflict::Kind::InFlightAtExit)
    return kernel[conflict.first].op == ir::Op::AsyncCopy ||
           ir::queue_of(kernel, kernel[conflict.first]) == ir::Queue::Bulk;
  constexpr std::array kShipped{Excuse::AcrossShuffle, Excuse::WarpWide,     Excuse::InOneLoop,  Excuse::WarpgroupWait,
                                Excuse::LateFence,     Excuse::UnfencedCopy, Excuse::TensorOrder};
  return std::ranges::count(kShipped, conflict.excuse) > 0;
}

}  // namespace

Obligation of_conflict(const ir::Kernel& kernel, const Conflict& conflict, const std::optional<Evidence>& evidence) {
  Obligation result{Ordering{conflict, evidence ? std::optional(evidence->race) : std::nullopt}};
  result.is_certain = evidence.has_value();
  result.is_common = is_common(kernel, conflict);
  result.hangs_on_indices = conflict.data_dependent && conflict.kind == Conflict::Kind::Race &&
                            conflict.space == ir::Space::Shared && kernel[conflict.first].op == ir::Op::Store &&
                            kernel[conflict.second].op == ir::Op::Store;
  if (evidence) result.witness = evidence->inputs;
  if (conflict.space == ir::Space::Global) result.property = Property::Global;
  if (conflict.kind == Conflict::Kind::InFlightAtExit) {
    result.waiver = "copy-in-flight-at-exit";
  } else if (conflict.excuse == Excuse::SameValue) {
    result.status = Status::Discharged;
  } else if (conflict.excuse >= Excuse::WarpgroupWait || (conflict.excuse == Excuse::Overwritten && !evidence)) {
    // These rest on a reading of the ISA, and need no run.
    result.waiver = conflict.excuse == Excuse::WarpgroupWait ? "warpgroup-wait"
                    : conflict.excuse == Excuse::TensorOrder ? "async-hazard"
                                                             : "proxy-fence";
    result.is_certain = true;
  } else if (conflict.excuse != Excuse::None && conflict.excuse != Excuse::Overwritten) {
    result.waiver = "race";
  } else if (evidence && evidence->race.stores_agree() && !evidence->race.in_flight &&
             conflict.kind != Conflict::Kind::MissingFence) {
    result.waiver = "same-value-write";
  } else if (evidence) {
    result.status = Status::Refuted;
  }
  return result;
}

bool stays_open(const Subject& subject, const Problem& problem) {
  return of_problem(subject, problem).status == Status::Open;
}

std::vector<Obligation> obligations_of(const Subject& subject, const Analysis& analysis,
                                       const Confirmation& confirmation) {
  const values::EventGraph& graph = analysis.graph;
  std::vector<Obligation> all;
  all.push_back({Coverage(), graph.is_complete && !graph.is_cut_short && !analysis.leads.is_partial ? Status::Discharged
                                                                                                    : Status::Open});
  if (const auto& fault = confirmation.barrier_fault)
    all.push_back({fault->second, Status::Refuted, {}, true, fault->first});
  for (const auto& [inputs, fault] : confirmation.protocol_faults)
    all.push_back({fault, Status::Refuted, {}, true, inputs});
  for (const auto& [conflict, evidence] : confirmation.further_races)
    all.push_back(of_conflict(subject.kernel, conflict, evidence));
  for (ordering::Slip slip : analysis.trusting_slips) {
    const auto warn = [&](ordering::Trust trust, std::string_view waiver) {
      slip.trust = trust;
      all.push_back({.subject = Phasing{slip}, .waiver = waiver, .is_certain = true, .is_common = true});
    };
    const ordering::Trust needed = slip.trust;
    if (needed.in_products) warn({.in_products = true}, slip.is_of_commit ? "async-hazard" : "warpgroup-wait");
    if (needed.in_fence) warn({.in_fence = true}, "mbarrier-misuse");
    if (needed.in_lanes) warn({.in_lanes = true}, "race");
  }
  // Once a run has shown the barriers in disorder, what the analysis suspects of them is most likely an echo.
  const bool is_in_disorder = !confirmation.protocol_faults.empty();
  for (const ordering::Slip& slip : analysis.slips)
    all.emplace_back(Obligation{Phasing{slip}}).is_echo = is_in_disorder;
  bool is_modelled = !is_in_disorder;
  for (size_t i = 0; i < graph.problems.size(); ++i) {
    const Problem& problem = graph.problems[i];
    const auto overrun = confirmation.overruns.find(i);
    all.push_back(overrun != confirmation.overruns.end() ? of_overrun(subject.kernel, problem, overrun->second)
                                                         : of_problem(subject, problem));
    all.back().is_echo =
        is_in_disorder && problem.kind != Problem::Kind::NotModelled && all.back().status == Status::Open;
    is_modelled &= problem.kind != Problem::Kind::NotModelled;
  }
  for (size_t i = 0; i < analysis.conflicts.size(); ++i) {
    all.push_back(of_conflict(subject.kernel, analysis.conflicts[i], confirmation.of_conflict[i]));
    // What is not modelled may well be what orders the two accesses.
    all.back().is_echo = !is_modelled && !confirmation.of_conflict[i];
  }
  for (const values::Reliance& reliance : graph.reliances) all.push_back({reliance, Status::Assumed});
  return all;
}

}  // namespace syncprove::check
