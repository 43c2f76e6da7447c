#pragma once

#include "restructure/trace.h"

namespace syncprove::restructure {

/// Drops what no thread reaches, settles the branches that all decide alike, and writes out the block's size.
Listing fold(const Traced& kernel);

}  // namespace syncprove::restructure
