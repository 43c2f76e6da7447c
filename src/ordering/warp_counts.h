// One atomic addition that stands for an increment by each of a warp's lanes with the same label:
//
//   peers = match_any(digit);
//   if (lane == highest(peers)) first = atomicAdd(&count[digit], popc(peers));
//   ticket = shuffle(first, highest(peers)) + popc(peers & lanes_below);
//
// The leader may also be the lowest.
#pragma once

#include "ordering/walk.h"
#include "values/transfers.h"

namespace syncprove::ordering {

class WarpCount {
 public:
  /// Nothing if the addition is not of that form.
  static std::optional<WarpCount> of(const values::Event& addition, Value amount, const values::Transfers& transfers,
                                     domain::Algebra& algebra);

  /// The threads for which it counts.
  Value counted() const { return counted_; }
  /// Whether the shuffle gives each of them what its leader got from the addition.
  bool hands_out(const values::Transfers::Fetch& shuffle, const domain::Atom* result) const;
  /// The number of peers below the thread, as the value has it; null if it has not.
  Value peers_below(Value user) const;

 private:
  WarpCount(domain::Algebra& algebra, const domain::Atom* peers) : algebra_(&algebra), peers_(peers) {}

  /// The lanes among which the atom counts peers; null if it is no such count.
  Value counted_lanes(const domain::Atom* atom) const;
  Value lanes_below(unsigned margin) const;
  /// The value, for threads whose leader is this lane of their warp.
  Value under_leader(Value value, unsigned leader) const;

  domain::Algebra* algebra_;
  const domain::Atom* peers_;
  const domain::Atom* zeros_ = nullptr;  ///< The bits above the highest peer, or below the lowest
  Value counted_ = nullptr;
};

}  // namespace syncprove::ordering
