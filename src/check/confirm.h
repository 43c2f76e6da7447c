// An over-approximation cannot tell a fault from lost precision, so nothing is called an error until a concrete run has
// shown it.
#pragma once

#include "check/analysis.h"
#include "witness/rendezvous.h"

namespace syncprove::check {

struct Evidence {
  witness::Inputs inputs;
  witness::Race race;  ///< For a copy in flight at exit, only the first thread is set
};

struct Overrun {
  witness::Inputs inputs;
  witness::Touch touch;
};

struct Confirmation {
  std::vector<std::optional<Evidence>> of_conflict;
  std::optional<std::pair<witness::Inputs, witness::BarrierFault>> barrier_fault;
  std::vector<std::pair<witness::Inputs, witness::ProtocolFault>> protocol_faults;
  /// What runs have shown past the point where the analysis found the barriers in disorder.
  std::vector<std::pair<ordering::Conflict, Evidence>> further_races;
  std::map<size_t, Overrun> overruns;  ///< By problem
  size_t runs = 0;
};

/// With `benign_only`, tries just one set of inputs that is likely to meet any unstated precondition. No run is made
/// for the sake of a conflict that `is_accepted`, by its index.
Confirmation confirm(const Subject& subject, Analysis& analysis, bool benign_only, std::vector<bool> is_accepted);

}  // namespace syncprove::check
