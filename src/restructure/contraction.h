#pragma once

#include <optional>

#include "restructure/listing.h"

namespace syncprove::restructure {

/// The registers that may hold a product which ptxas is free to fuse into a later addition, with another rounding. A
/// trip through memory prevents that, so such a value must not reach its reader in a register.
Names find_unrounded_products(const ptx::Function& kernel);

/// ptxas fuses a product into an addition that it can see, and computes a function of a constant exactly where the
/// device only approximates. This keeps it from doing more of either once branches or loops are gone.
Listing pin_rounding(const Listing& listing);

/// The same for a kernel whose calls have just been inlined. Arguments and results passed through these registers.
/// Nothing if a product passed on its way to an addition, since ptxas fuses some such pairs across a call.
std::optional<Listing> pin_rounding_at_calls(const Listing& listing, const Names& passed);

}  // namespace syncprove::restructure
