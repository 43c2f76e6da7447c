#pragma once

#include "restructure/listing.h"

namespace syncprove::restructure {

/// The registers that may hold a product which ptxas is free to fuse into a later addition, with another rounding. A
/// trip through memory prevents that, so such a value must not reach its reader in a register.
Names find_unrounded_products(const ptx::Function& kernel);

/// Gives `.rn` to the multiplications that no addition reads directly. ptxas cannot fuse those as the kernel stands,
/// but it could once branches or calls are gone.
Listing round_lone_products(const Listing& listing);

}  // namespace syncprove::restructure
