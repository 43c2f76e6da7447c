// What a programmatic dependent launch shares with the launch before it.
#pragma once

#include "launches/log.h"
#include "launches/record.h"

namespace syncprove::launches {

/// For each address that the launch passes, given the code of its predecessor.
global::Sharings find_sharings(const Sighting& seen, const Sighting::Earlier& earlier, const ir::Kernel& predecessor);

/// Over all of a kernel's dependent launches.
global::Sharings worst_sharings(const Kernel& kernel);

}  // namespace syncprove::launches
