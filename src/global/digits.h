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
  explicit Digits(domain::Algebra& algebra) : algebra_(algebra), threads_(algebra.pool().size()) {}

  /// The first phase writes `(i + tid) / 7` as `tid / 7 + (i + tid % 7) / 7`, whose tables are no sums of digits. This
  /// gives an equal value in which the dividend is whole again, with a symbol for `tid`.
  domain::Value restore_dividends(domain::Value value);
  /// What such a symbol stands for.
  std::optional<domain::Lanes> numbers_of(const domain::Atom* symbol) const;

  /// Adds the digits that the value's tables need, as far as they go with those that are there.
  void refine(Radices& radices, domain::Value value);
  bool fits(const Radices& radices, const domain::LaneTable* table);
  /// The values that a digit takes in these threads.
  domain::Range range_of(const Radices& radices, size_t digit, const domain::LaneMask& threads) const;

 private:
  /// Empty if the table is no sum of digits.
  const Radices& radices_of(const domain::LaneTable* table);
  domain::Value restore_dividend(const domain::Atom* atom);
  /// A sum of digits that is congruent to the numbers, less the first of them.
  std::optional<domain::Lanes> find_congruent_sum(domain::Lanes numbers, int64_t modulus);

  domain::Algebra& algebra_;
  unsigned threads_;
  std::map<const domain::LaneTable*, Radices> known_;
  std::unordered_map<const domain::Atom*, domain::Value> restored_;
  std::map<const domain::LaneTable*, domain::Value> symbols_;
  std::unordered_map<const domain::Atom*, domain::Lanes> meanings_;
};

}  // namespace syncprove::global
