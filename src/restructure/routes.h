// How a value that one thread stored can reach another in registers: by shuffles, and by choices between them.
#pragma once

#include "restructure/dataflow.h"
#include "restructure/lane_code.h"

namespace syncprove::restructure {

/// A register, by the version that it has in each thread; kForgotten where it has none.
using Holdings = std::vector<VersionId>;

struct Route {
  struct Leg {
    size_t holder = 0;
    std::optional<LaneMap> shuffle;
  };

  /// What a thread has at the end of a leg, or of the whole route.
  static VersionId arrival(const Leg& leg, const std::vector<Holdings>& holders, unsigned thread);
  VersionId arrival(const std::vector<Holdings>& holders, unsigned thread) const;
  unsigned shuffles() const;

  std::vector<Leg> legs;  ///< One, or two with a test that picks the first
  ThreadTest test;
};

/// A route that brings each thread its `wanted` version from the candidate holders. `groups` splits those threads in at
/// most two sets that each need just one holder.
std::optional<Route> find_route(const Holdings& wanted, const std::vector<LaneMask>& groups,
                                const std::vector<Holdings>& holders, const std::vector<size_t>& candidates);

}  // namespace syncprove::restructure
