// Concrete runs that put the suspicions about global memory to the test.
#pragma once

#include "check/assumptions.h"
#include "check/confirm.h"
#include "global/dependent_launch.h"
#include "global/races.h"

namespace syncprove::check {

struct GlobalEvidence {
  GlobalEvidence(const global::Races& suspected, std::span<const global::EarlyAccess> accesses)
      : races(suspected.suspects.size()), early(accesses.size()) {}

  std::vector<std::optional<Evidence>> races;                              ///< By suspect
  std::vector<std::optional<std::pair<witness::Inputs, unsigned>>> early;  ///< By access, with its thread
  uint64_t steps = 0;
};

GlobalEvidence seek_global_faults(const Subject& subject, const Analysis& analysis,
                                  const std::vector<Assumption>& assumptions, const global::Races& races,
                                  std::span<const global::EarlyAccess> early);

/// Whether the launch is known to meet them.
bool meets(const ir::Launch& launch, std::span<const ir::Precondition> conditions);

}  // namespace syncprove::check
