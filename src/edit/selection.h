// Barriers that can each go alone often cannot go together, so they are chosen as a set: the cheapest one that meets
// every clause. That is a weighted hitting set, solved by branch and bound within each group of linked clauses.
#pragma once

#include <vector>

#include "ordering/dependences.h"

namespace syncprove::edit {

struct BarrierOption {
  uint64_t weight = 1;
  bool can_narrow = true;
};

/// The form of each barrier; None for one that is in no clause. Every clause must have a barrier. The result meets all
/// clauses and has no barrier to spare; it is the cheapest unless the search was cut short.
std::vector<ordering::BarrierForm> select_barriers(const std::vector<BarrierOption>& options,
                                                   const std::vector<ordering::Clause>& clauses);

}  // namespace syncprove::edit
