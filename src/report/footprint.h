// Which bytes each thread touches in the two accesses of a race, from a replay of its witness.
#pragma once

#include <map>

#include "check/checker.h"
#include "diagnose/findings.h"

namespace syncprove::report {

struct Footprint {
  struct Span {
    unsigned row = 0;   ///< The thread, counted through all the blocks that are shown
    int64_t begin = 0;  ///< From the start of the shared variable, or from the lowest global address
    int64_t end = 0;
  };
  std::array<std::vector<Span>, 2> of_access;
  unsigned threads = 0;             ///< Of one block
  std::vector<std::string> blocks;  ///< Their indices, for a race between two; otherwise empty
  std::array<Span, 2> collision;    ///< The witness's own two
};

/// By finding, for those that have a witness with two accesses.
std::map<size_t, Footprint> trace_footprints(const check::Subject& subject,
                                             const std::vector<diagnose::Finding>& findings);

}  // namespace syncprove::report
