// Slots that an atomic counter hands out:
//
//   s[atomicAdd(&count, 1)] = x;          or, for a warp,   s[shuffle(base, 0) + popc(votes & below)] = x;
//
// While nothing is taken from the counter, each addition owns the numbers from what it returns up to what it leaves.
// Accesses that stay within the numbers of two different additions are apart, if the counter does not overflow.
#pragma once

#include "ordering/overlap.h"
#include "values/thread_terms.h"

namespace syncprove::ordering {

/// An access that stays within `base + offset + scale * [ticket, ticket + amount)`, for each offset in a range.
struct Claim {
  const domain::Atom* ticket = nullptr;  ///< As a term
  values::EventId addition = 0;
  Value counter = nullptr;
  Value base = nullptr;
  int64_t scale = 0;
  domain::Range offsets;

  bool excludes(const Claim& other) const {
    return ticket != other.ticket && counter == other.counter && base == other.base && scale == other.scale &&
           offsets.low <= other.offsets.high && other.offsets.low <= offsets.high;
  }
};

/// An access as one thread makes it, in terms.
struct ThreadAccess {
  Value address = nullptr;
  Conditions conditions;
};

class Tickets {
 public:
  Tickets(const ir::Kernel& kernel, const values::EventGraph& graph, const values::Transfers& transfers,
          domain::Algebra& algebra, domain::Solver& solver);

  /// `solver` is that of the terms.
  std::optional<Claim> claim_of(values::EventId access, const ThreadAccess& made, values::ThreadTerms& terms,
                                domain::Algebra& algebra, domain::Solver& solver);
  /// Whether the event may set a counter anew.
  bool resets(values::EventId event) const { return resets_[event]; }

 private:
  /// Whether the counter only grows from the addition to the access, on every path.
  bool is_current(values::EventId addition, values::EventId access);

  const ir::Kernel& kernel_;
  const std::vector<values::Event>& events_;
  const values::Transfers& transfers_;
  std::set<values::EventId> additions_;  ///< Those whose counter no other atomic operation lowers
  std::vector<bool> resets_;
  std::map<values::EventId, std::vector<bool>> stale_;
};

}  // namespace syncprove::ordering
