// A flat index that is split by a run-time width, and laid out again:
//
//   tile[i / width * pitch + i % width]        or        tile[i % width * height + i / width]
//
// If the rows or columns have room, two such accesses meet only where their flat indices are equal.
#pragma once

#include <optional>

#include "domain/solver.h"

namespace syncprove::ordering {

/// The pair with its flat indices for addresses, if that is proved.
std::optional<std::array<domain::Party, 2>> by_flat_indices(std::array<domain::Party, 2> pair, domain::Algebra& algebra,
                                                            domain::Solver& solver);

}  // namespace syncprove::ordering
