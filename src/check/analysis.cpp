#include "check/analysis.h"

#include "values/interpreter.h"

namespace syncprove::check {

using values::Problem;

Analysis::Analysis(const Subject& subject, values::Launch fixed)
    : launch(std::move(fixed)),
      algebra(launch.block.threads()),
      solver(algebra),
      graph(values::build_event_graph(subject.kernel, subject.flow, subject.slice, launch, algebra, solver)),
      walker(subject.kernel, graph, algebra, solver) {
  if (!graph.is_complete) return;
  if (auto found = ordering::find_conflicts(subject.kernel, subject.flow, walker)) {
    conflicts = std::move(*found);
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
