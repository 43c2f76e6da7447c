#include <fmt/format.h>

#include "diagnose/describe.h"

namespace syncprove::diagnose {
namespace {

using values::Problem;

constexpr const char* kMaskHelp =
    "name exactly the lanes that get here, as a `__ballot_sync` before the branch gives them, or let all the named "
    "lanes run it";

Finding describe_failed_meeting(const ir::Kernel& kernel, const witness::Inputs& inputs,
                                const witness::BarrierFault& fault) {
  using Kind = witness::BarrierFault::Kind;
  const auto [own, other] = fault.threads;
  Finding finding{.rule = "warp-mask", .help = kMaskHelp};
  const auto mark = [&](size_t side, const std::string& label) {
    finding.locations.push_back(
        locate(kernel, kernel[fault.instructions[side]].site,
               fmt::format("thread {} (lane {}) {}", fault.threads[side], fault.threads[side] % 32, label)));
  };
  if (fault.kind == Kind::MeetingStuck) {
    finding.rule = "deadlock";
    finding.message = "a warp-wide instruction waits for a lane that waits elsewhere";
    mark(0, fmt::format("waits here for lane {}", other % 32));
    mark(1, "waits here");
  } else if (fault.kind == Kind::OutsideMask) {
    finding.message = "a lane runs a warp-wide instruction with a mask that leaves it out";
    mark(0, "is not in its own mask");
  } else if (fault.kind == Kind::DifferentMasks) {
    finding.message = "the lanes of a warp-wide instruction disagree about its mask";
    mark(0, fmt::format("names lane {}, which has another mask", other % 32));
  } else {
    finding.message = "only part of a warp runs a matrix instruction";
    finding.help = "let whole warps take the branch, and guard the loads and stores instead";
    mark(0, fmt::format("runs it, but lane {} {}", other % 32,
                        other < inputs.block.threads() ? "has exited" : "does not exist"));
  }
  add_witness({inputs, {own, other < inputs.block.threads() ? other : own}}, finding);
  return finding;
}

}  // namespace

Finding describe_problem(const ir::Kernel& kernel, const Problem& problem, bool is_certain) {
  if (problem.kind >= Problem::Kind::Deadlock) return describe_role_problem(kernel, problem);
  Finding finding{"divergent-barrier"};
  for (const ir::SiteId site : problem.sites) {
    finding.locations.push_back(
        locate(kernel, site, finding.locations.empty() ? "some threads wait here" : "while others wait here"));
  }
  switch (problem.kind) {
    case Problem::Kind::MatchedBarriers:
      finding.message = "different warps meet at different barriers";
      finding.notes.emplace_back(
          "hardware pairs them up by count, but an aligned barrier promises that the whole block runs one instruction");
      finding.help = "move the barrier out of the branch";
      break;
    case Problem::Kind::DivergentWarpBarrier:
      finding.message = "a warp barrier may not be reached by all its lanes: " + problem.reason;
      break;
    case Problem::Kind::WarpMask:
      return {"warp-mask",
              "a warp-wide instruction may not be run by the lanes that it needs: " + problem.reason,
              {locate(kernel, problem.sites[0], "this instruction")},
              {kUndecided},
              kMaskHelp};
    case Problem::Kind::CounterWrap:
      return {"counter-wrap",
              "a ring's stage is a remainder of a 32-bit count that may wrap",
              {locate(kernel, problem.sites[0], "this division")},
              {"where the count wraps, the stages and phases no longer follow in turn"},
              "keep the stage and the phase in variables of their own, and reset the stage at the end of the ring"};
    case Problem::Kind::UncoveredBox:
      return {"async-hazard",
              "more is read than the bytes that a tensor copy's mbarrier expects",
              {locate(kernel, problem.sites[0], "this reads past them"), locate(kernel, problem.sites[1], "this copy")},
              {"if the box is larger than that count, the phase ends before all of it has landed, or never",
               problem.reason},
              "expect the bytes of the whole box, and not its elements"};
    case Problem::Kind::MisalignedCopy:
      finding = {"misaligned-async-copy", problem.reason, {locate(kernel, problem.sites[0], "this copy")}};
      break;
    case Problem::Kind::ExitBeforeBarrier:
      if (is_certain) {
        finding.message = "some threads may skip this barrier and run on to the end";
        finding.notes.emplace_back(
            "it does not hang, because exited threads are not awaited, but CUDA leaves it undefined");
        finding.help = "move the barrier out of the branch, or give all threads the same trip count";
      } else {
        finding.rule = "exit-before-barrier";
        finding.message = "some threads may have returned before this barrier";
        finding.notes.emplace_back("they are not awaited, and the proof gives their accesses no ordering from it");
      }
      break;
    default:
      finding.message = "a barrier may not be reached by all threads";
      finding.notes.emplace_back("it depends on a condition that is not known to be the same in every thread");
  }
  return finding;
}

Finding describe_barrier_fault(const ir::Kernel& kernel, const witness::Inputs& inputs,
                               const witness::BarrierFault& fault, Language language) {
  using Kind = witness::BarrierFault::Kind;
  if (fault.kind >= Kind::MeetingStuck) return describe_failed_meeting(kernel, inputs, fault);
  Finding finding{fault.kind == Kind::DifferentIds ? "deadlock" : "divergent-barrier"};
  switch (fault.kind) {
    case Kind::SplitWarp: finding.message = "the lanes of one warp wait at different barriers"; break;
    case Kind::UnequalCounts:
      finding.message = "some warps skip a barrier, so that all later barriers pair up wrongly";
      break;
    case Kind::DifferentIds:
      finding.message = "threads wait for the whole block at barriers with different numbers";
      break;
    default: finding.message = "a warp barrier waits for a lane that is held at a block barrier"; break;
  }
  if (language == Language::Mlir && fault.kind != Kind::DifferentIds)
    finding.message = "not all threads of the block reach this barrier";
  for (const size_t side : {0, 1}) {
    finding.locations.push_back(
        locate(kernel, kernel[fault.instructions[side]].site,
               fmt::format("thread {} (warp {}) waits here", fault.threads[side], fault.threads[side] / 32)));
  }
  finding.help =
      "every thread must reach each barrier: move it out of the branch, or give all threads the same trip count";
  add_witness({inputs, fault.threads}, finding);
  return finding;
}

}  // namespace syncprove::diagnose
