// The source's form of a pinned launch: a first statement that traps on a launch for which the edits do not hold.
#pragma once

#include "driver/source/other_builds.h"

namespace syncprove::driver {

struct LaunchGuard {
  size_t file = 0;
  const source::Function* function = nullptr;  ///< The kernel's definition; null if it was not found
  std::vector<std::string> statements;         ///< None if the kernel has them already, or needs none
  BuildPins pins;                              ///< Without those that the kernel has already
  std::string obstacle;                        ///< Why no guard can be written

  void add_to(const SourceView& view, SourceEdits& edits) const;
  void add_pins_to(const SourceView& view, SourceEdits& edits) const;
};

/// By kernel of the view. The instantiations of a template share one guard, which must be right for each.
std::vector<LaunchGuard> plan_guards(const SourceView& view, const OtherBuilds& builds,
                                     const std::vector<check::Result>& results);

}  // namespace syncprove::driver
