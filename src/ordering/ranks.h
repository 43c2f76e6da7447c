// A store at the rank of each thread's key, counted with ties broken by position:
//
//   for (j = 0; j < threads; ++j) rank += keys[j] < key || (keys[j] == key && j < t);
//
// Of two threads, one comes first in that order. Every term that counts for it counts for the other too, and its own
// key counts only for the other, so the ranks differ.
#pragma once

#include "ordering/forwarding.h"

namespace syncprove::ordering {

/// Whether no two threads that run the store together can meet in it, for that reason.
bool stores_by_rank(const values::Event& store, const values::Transfers& transfers, Forwarding& forwarding,
                    domain::Algebra& algebra);

}  // namespace syncprove::ordering
