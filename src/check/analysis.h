#pragma once

#include "ordering/conflicts.h"
#include "ordering/phases.h"
#include "values/launch.h"
#include "values/slice.h"

namespace syncprove::check {

/// A kernel with what is known about it for every launch.
struct Subject {
  explicit Subject(ir::Kernel lowered) : kernel(std::move(lowered)), flow(kernel), slice(kernel, flow) {}

  const ir::Kernel kernel;
  const ir::ControlFlow flow;
  const values::Slice slice;
};

/// When the caller will keep an analysis. One that it will drop does not look for conflicts.
enum class Wanted : uint8_t {
  Always,
  IfFaithful,
  IfFaithfulOrPlain,  ///< Or if no ring rotates in it
};

/// Both phases, run for one launch. It is kept so that edits can be tested against it.
struct Analysis {
  Analysis(const Subject& subject, values::Launch launch, Wanted wanted = Wanted::Always);
  Analysis(const Analysis&) = delete;
  Analysis& operator=(const Analysis&) = delete;

  /// Whether the graph describes every run, so that its orderings mean something.
  bool is_faithful() const;

  const values::Launch launch;
  domain::Algebra algebra;
  domain::Solver solver;
  values::EventGraph graph;
  ordering::Walker walker;
  std::vector<ordering::Conflict> conflicts;
  ordering::Leads leads;
  /// Nothing is amiss but copies in flight at exit.
  bool doubts_only_exits = false;
  /// Some conflict was ruled out by what other threads hold, so the result says nothing of fewer threads.
  bool rests_on_all_threads = false;
  std::vector<ordering::Slip> slips;
  /// Those that go away with some trust in the hardware.
  std::vector<ordering::Slip> trusting_slips;
  uint64_t work_of_second_look = 0;  ///< It is among the graph's steps too
  size_t witness_runs = 0;
};

/// An analysis that has taken a ring's rotations for one state and has doubts is made again with each place by itself.
std::unique_ptr<Analysis> run_analysis(const Subject& subject, values::Launch launch, Wanted wanted = Wanted::Always);

}  // namespace syncprove::check
