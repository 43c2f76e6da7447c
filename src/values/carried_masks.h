// A member mask that a loop carries from one ballot to the next:
//
//   mask = ballot(~0, i < n);  while (i < n) { ... shuffle(mask, ...) ...  i += step;  mask = ballot(mask, i < n); }
//
// It names just the lanes that are there, by induction: each ballot is of the lanes that are there, and the lanes that
// go on from it to the mask's use are those that voted yes.
#pragma once

#include <optional>

#include "ir/control_flow.h"

namespace syncprove::values {

/// What is left to show.
struct MaskOrigins {
  std::vector<ir::ValueId> uniform;     ///< The lanes of a warp must agree on each of these
  std::vector<ir::BlockId> whole_warp;  ///< They must come to each of these together
};

/// Nothing unless the mask is of that kind where this block uses it.
std::optional<MaskOrigins> trace_carried_mask(const ir::Kernel& kernel, const ir::ControlFlow& flow,
                                              const std::vector<ir::BlockId>& block_of, ir::ValueId mask,
                                              ir::BlockId user);

}  // namespace syncprove::values
