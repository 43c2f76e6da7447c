// The first phase knows a number for each thread. To compare two threads of different blocks, those numbers are written
// as sums of the digits of the thread's number: `4 * tid.x + 256 * tid.y` has two digits.
#pragma once

#include <map>

#include "domain/algebra.h"

namespace syncprove::global {

/// Where the digits of a thread's number begin, from 1 up. Each divides the next.
using Radices = std::vector<unsigned>;

class Digits {
 public:
  explicit Digits(unsigned threads) : threads_(threads) {}

  /// Adds the digits that the value's tables need, as far as they go with those that are there.
  void refine(Radices& radices, domain::Value value);
  bool fits(const Radices& radices, const domain::LaneTable* table);
  /// The values that a digit takes in these threads.
  domain::Range range_of(const Radices& radices, size_t digit, const domain::LaneMask& threads) const;

 private:
  /// Empty if the table is no sum of digits.
  const Radices& radices_of(const domain::LaneTable* table);

  unsigned threads_;
  std::map<const domain::LaneTable*, Radices> known_;
};

}  // namespace syncprove::global
