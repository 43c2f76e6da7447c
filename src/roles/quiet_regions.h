// A stretch of code in which threads meet nobody needs no scheduling, so the lockstep interpreter can take all of a
// strand through it, however its threads diverge and however often its loops turn.
#pragma once

#include <vector>

#include "ir/control_flow.h"

namespace syncprove::roles {

struct QuietRegions {
  QuietRegions(const ir::Kernel& kernel, const ir::ControlFlow& flow);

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
