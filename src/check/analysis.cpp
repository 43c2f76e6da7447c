#include "check/analysis.h"

#include "ordering/same_value.h"
#include "ordering/scatter.h"
#include "values/interpreter.h"

namespace syncprove::check {

using values::Problem;

namespace {

/// A prefix sum holds all the conditions that it counts, each several times.
constexpr unsigned kMaxAtomSizeInSums = 4000;

/// Following values between threads takes a first phase of its own, so only kernels that can gain from it pay.
void reconsider_scatters(const Subject& subject, Analysis& analysis) {
  if (!ordering::suspects_scatter(subject.kernel, analysis.conflicts)) return;
  const values::Slice slice(subject.kernel, subject.flow, true);
  domain::Algebra algebra(analysis.launch.block.threads(), kMaxAtomSizeInSums);
  domain::Solver solver(algebra);
  values::Transfers transfers;
  const values::EventGraph graph =
      values::build_event_graph(subject.kernel, subject.flow, slice, analysis.launch, algebra, solver, &transfers);
  const size_t before = analysis.conflicts.size();
  ordering::exclude_scatters(subject.kernel, graph, transfers, algebra, solver, analysis.conflicts);
  if (analysis.conflicts.size() < before) analysis.graph.reliance.add(graph.reliance);
}

}  // namespace

Analysis::Analysis(const Subject& subject, values::Launch fixed)
    : launch(std::move(fixed)),
      algebra(launch.block.threads()),
      solver(algebra),
      graph(values::build_event_graph(subject.kernel, subject.flow, subject.slice, launch, algebra, solver)),
      walker(subject.kernel, graph, algebra, solver) {
  if (!graph.is_complete) return;
  if (auto found = ordering::find_conflicts(subject.kernel, subject.flow, launch.block, walker)) {
    conflicts = std::move(*found);
    reconsider_scatters(subject, *this);
    graph.reliance.uniform_loads |= std::any_of(conflicts.begin(), conflicts.end(), [&](const ordering::Conflict& one) {
      return one.excuse == ordering::Conflict::Excuse::SameValue && one.space == ir::Space::Shared &&
             ordering::stores_global_data(subject.kernel, one.first);
    });
  } else {
    graph.is_complete = false;
    graph.problems.push_back(
        {Problem::Kind::NotModelled, {subject.kernel.site}, "ordering its accesses takes more than the limit on work"});
  }
}

bool Analysis::is_faithful() const {
  return graph.is_complete && std::none_of(graph.problems.begin(), graph.problems.end(), [](const Problem& problem) {
           return problem.kind == Problem::Kind::NotModelled || problem.kind == Problem::Kind::DivergentBarrier;
         });
}

}  // namespace syncprove::check
