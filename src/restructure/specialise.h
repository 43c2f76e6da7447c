#pragma once

#include "restructure/listing.h"
#include "restructure/restructure.h"

namespace syncprove::restructure {

/// Puts a version for each kind of recorded or stated launch behind a test, and keeps the old code for all others.
Outcome specialise(const Listing& original, const Lower& lower, const check::Options& options,
                   const Settings& settings);

}  // namespace syncprove::restructure
