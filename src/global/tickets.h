// A counter that is only added to gives each number to one thread. So `out[atomicAdd(count, 1)]` tells the thread, and
// a tile whose number one thread has drawn for its block tells the block.
#pragma once

#include "global/buffers.h"
#include "global/paths.h"

namespace syncprove::global {

Tickets find_tickets(const Source& source, const Paths& paths, const Buffers& buffers);

}  // namespace syncprove::global
