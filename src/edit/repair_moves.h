// What is worth trying against one conflict. A single insertion cuts every path between two accesses only if it follows
// the first on all paths or precedes the second on all, so the places lie along their post-dominators and dominators.
#pragma once

#include "edit/repair.h"

namespace syncprove::edit {

struct Move {
  Repairs repairs;
  uint64_t least_cost = 0;  ///< Of one copy; the likeliest places come first among equals
};

/// Something that is wrong, as a search sees it.
struct Fault {
  ordering::Conflict conflict;
  /// What has to go between its two instructions, unless that follows from the conflict. Without a second one, it goes
  /// before the exits; without a first, before the second.
  std::optional<Repair::Kind> remedy;
};

/// The cheapest first.
std::vector<Move> moves_against(const Fault& fault, const check::Subject& subject, const RepairTarget& target);

/// A price for all of a kernel's synchronization, which grows steeply with the depth in loops.
uint64_t sync_cost(const check::Subject& subject);

/// Only a kernel's own body is edited, so an instruction of a callee goes by the line of its call.
uint32_t own_line(const ir::Kernel& kernel, ir::SiteId site);

}  // namespace syncprove::edit
