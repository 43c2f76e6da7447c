// Shows that a restructured kernel computes what the old one did, for every input and trip count.
//
// Both run with all threads in step, which is one of their schedules, and in a proved kernel as good as any. Values are
// terms, so a load keeps its value if it gives the same term, whether from memory or by shuffles. At the end, each
// thread must have done the same with those terms outside shared memory.
#pragma once

#include "restructure/trace.h"

namespace syncprove::restructure {

/// What the comparison cannot see for itself. All other loops must be in both versions, in one order.
struct Correspondence {
  /// A register of the new version that is 0 or `value`, and that a loop turns from one to the other.
  struct Switch {
    std::string name;
    uint32_t value;
  };

  std::set<BlockId> unrolled;  ///< Headers in the old version
  std::vector<Switch> switches;
};

/// False also if it takes too long to tell.
bool keeps_values(const Traced& old, const Traced& changed, const Correspondence& correspondence);

}  // namespace syncprove::restructure
