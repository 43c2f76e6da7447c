// A stretch of code in which threads meet nobody needs no scheduling, so the lockstep interpreter can take all of a
// strand through it, however its threads diverge and however often its loops turn.
#pragma once

#include <vector>

#include "ir/control_flow.h"

namespace syncprove::roles {

struct QuietRegions {
  QuietRegions(const ir::Kernel& kernel, const ir::ControlFlow& flow);

  /// Whether one of these blocks is in a loop that waits for a phase and that begins among them.
  bool has_role_loop(ir::Loop blocks) const {
    return std::ranges::any_of(role_loops, [&](ir::Loop loop) { return blocks.contains(loop.header); });
  }

  /// The innermost such loop that this side of a branch ends or skips, and the other side does not.
  std::optional<ir::Loop> role_loop_left(const ir::Kernel& kernel, ir::BlockId branch, size_t side) const;

  /// Whether no other such loop follows this one within a turn of the one around it.
  bool ends_turn(ir::Loop loop) const;

  std::vector<ir::Loop> role_loops;
  /// By block: whether some path from its start leads to a rendezvous, or to what a warp must do together.
  std::vector<bool> reaches_rendezvous;
  /// By block: where the quiet region that its branch opens ends, or kNone.
  std::vector<ir::BlockId> after_branch;
  /// By block: the same for the loop that it heads.
  std::vector<ir::BlockId> after_loop;
  /// By block: it heads a loop that meets others in some turns, but need not in all.
  std::vector<bool> may_idle;
  /// By block: only the interpreter ever runs it.
  std::vector<bool> in_quiet_loop;
};

}  // namespace syncprove::roles
