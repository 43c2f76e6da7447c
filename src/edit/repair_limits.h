// A barrier can make a kernel free of races and leave it wrong: it fixes the order in which the accesses are written,
// whether or not that is the one that was meant. These are the races that `fix` leaves to the author.
#pragma once

#include <set>
#include <string>

#include "check/checker.h"

namespace syncprove::edit {

/// Why no added synchronization is the right answer to one of the kernel's races, or empty.
std::string why_not_to_order(const check::Result& result);

/// The input lines of each loop's poll, with each write that may end its wait and that follows it with no barrier
/// between. A barrier there would keep the writer waiting for the poller.
std::set<std::pair<uint32_t, uint32_t>> find_handovers(const check::Subject& subject);

}  // namespace syncprove::edit
