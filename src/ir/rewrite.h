#pragma once

#include <utility>

#include "ir/builder.h"

namespace syncprove::ir {

/// Offers each instruction to `replace(builder, id)`, which builds an equal value or returns kNone. Returns
/// whether any was replaced; `simplify` must then tidy up.
template <class Replace>
bool rewrite_values(Kernel& kernel, Replace replace) {
  Builder builder(kernel);
  bool changed = false;
  for (BlockId block = 0; block < kernel.blocks.size(); ++block) {
    builder.move_to(block);
    for (const ValueId id : std::exchange(kernel.blocks[block].body, {})) {
      const SiteId site = kernel[id].site;
      const uint8_t width = kernel[id].width;
      builder.set_site(site);
      if (const ValueId value = replace(builder, id); value != kNone) {
        // `value | 0` keeps the id that its users know.
        Instruction same{{Op::Or, width, width}, site, 0, 0, {}, {value, builder.constant(0, width)}};
        kernel.instructions[id] = std::move(same);
        changed = true;
      }
      kernel.blocks[block].body.push_back(id);
    }
  }
  return changed;
}

}  // namespace syncprove::ir
