#include <fmt/format.h>

#include "check/describe.h"
#include "ir/thread_dependence.h"

namespace syncprove::check {
namespace {

using values::Problem;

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

}  // namespace

Finding describe_problem(const Subject& subject, const Problem& problem) {
  if (problem.kind >= Problem::Kind::Deadlock) return describe_role_problem(subject.kernel, problem);
  Finding finding{"divergent-barrier", Severity::Note};
  for (const ir::SiteId site : problem.sites) {
    finding.locations.push_back(
        locate(subject.kernel, site, finding.locations.empty() ? "some threads wait here" : "while others wait here"));
  }
  switch (problem.kind) {
    case Problem::Kind::MatchedBarriers:
      finding.severity = Severity::Warning;
      finding.message = "different warps meet at different barriers";
      finding.notes.emplace_back(
          "hardware pairs them up by count, but an aligned barrier promises that the whole block runs one instruction");
      finding.help = "move the barrier out of the branch";
      break;
    case Problem::Kind::DivergentWarpBarrier:
      finding.message = "a warp barrier may not be reached by all its lanes: " + problem.reason;
      break;
    case Problem::Kind::OutOfBounds:
      finding = {"out-of-bounds",
                 Severity::Note,
                 problem.reason,
                 {locate(subject.kernel, problem.sites[0], "in this access")}};
      finding.help = "check the block shape; every proof assumes that accesses stay in bounds";
      break;
    case Problem::Kind::MisalignedCopy:
      finding = {"misaligned-async-copy",
                 Severity::Note,
                 problem.reason,
                 {locate(subject.kernel, problem.sites[0], "this copy")}};
      break;
    case Problem::Kind::ExitBeforeBarrier:
      if (is_skipped_on_purpose(subject, problem.sites[0])) {
        finding.severity = Severity::Warning;
        finding.message = "some threads may skip this barrier and run on to the end";
        finding.notes.emplace_back(
            "it does not hang, because exited threads are not awaited, but CUDA leaves it undefined");
        finding.help = "move the barrier out of the branch, or give all threads the same trip count";
      } else {
        finding.rule = "exit-before-barrier";
        finding.message = "some threads may have returned before this barrier";
        finding.notes.emplace_back("they are not awaited, and the proof gives their accesses no ordering from it");
        finding.is_advice = true;
      }
      break;
    default:
      finding.message = "a barrier may not be reached by all threads";
      finding.notes.emplace_back("it depends on a condition that is not known to be the same in every thread");
  }
  finding.is_allowable = finding.severity == Severity::Warning;
  return finding;
}

Finding describe_barrier_fault(const Subject& subject, const witness::Inputs& inputs,
                               const witness::BarrierFault& fault) {
  using Kind = witness::BarrierFault::Kind;
  Finding finding{fault.kind == Kind::DifferentIds ? "deadlock" : "divergent-barrier", Severity::Error};
  switch (fault.kind) {
    case Kind::SplitWarp: finding.message = "the lanes of one warp wait at different barriers"; break;
    case Kind::UnequalCounts:
      finding.message = "some warps skip a barrier, so that all later barriers pair up wrongly";
      break;
    case Kind::DifferentIds:
      finding.message = "threads wait for the whole block at barriers with different numbers";
      break;
    case Kind::WarpBarrierStuck:
      finding.message = "a warp barrier waits for a lane that is held at a block barrier";
      break;
  }
  for (const size_t side : {0, 1}) {
    finding.locations.push_back(
        locate(subject.kernel, subject.kernel[fault.instructions[side]].site,
               fmt::format("thread {} (warp {}) waits here", fault.threads[side], fault.threads[side] / 32)));
  }
  finding.help =
      "every thread must reach each barrier: move it out of the branch, or give all threads the same trip count";
  add_witness(subject.kernel, {inputs, fault.threads}, finding);
  return finding;
}

}  // namespace syncprove::check
