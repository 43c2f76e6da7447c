// Tries each restructuring in turn for one launch, proves the result again, lets the planner of `-O1` take the barriers
// that it frees, and keeps what pays.
#pragma once

#include "restructure/prover.h"

namespace syncprove::restructure {

enum class Use : uint8_t {
  Pinned,   ///< The result takes the kernel's place
  Version,  ///< It goes beside the old code, and so pays even with no restructuring
};

struct Reworked {
  std::optional<Listing> listing;  ///< Nothing if there is no gain
  ptx::KernelEdit launch;          ///< What it rests on; it names no kernel yet
  uint64_t dynamic_bytes = 0;
  Outcome outcome;  ///< With no definition
};

Reworked rework(const Listing& listing, Prover& prover, const Settings& settings, Use use);

/// The same outcome, with all that was made held back for this reason.
Outcome withdraw(Outcome outcome, const std::string& reason);

}  // namespace syncprove::restructure
