// Numbers that are linear in the counts of a histogram:
//
//   constant + factor[0] * count[0] + factor[1] * count[1] + ... + ticket * (an item's place within its cell)
//
// No count is negative, and all of them add up to at most the number of items. A prefix sum has one factor for long
// runs of cells, so only the changes of the factor are kept.
#pragma once

#include <vector>

#include "domain/range.h"

namespace syncprove::ordering {

/// Thrown where a number is not known to be such a form.
struct NoCountForm {};

class CountForm {
 public:
  explicit CountForm(int64_t constant = 0) : constant_(constant) {}
  static CountForm of_cell(uint32_t cell);
  static CountForm of_ticket();

  /// Adds a multiple. `settle` must follow before anything else is asked.
  CountForm& add(const CountForm& other, int64_t factor = 1);
  CountForm& settle();

  int64_t ticket_factor() const { return ticket_; }
  domain::Range range(int64_t items) const;
  /// The value if each cell held one item.
  __int128 estimate() const;
  /// Rounds down.
  CountForm quotient(int64_t divisor, int64_t items) const;
  /// The number in `[low, low + modulus)` that is congruent to it.
  CountForm reduced(int64_t low, int64_t modulus, int64_t items) const;

  bool operator==(const CountForm&) const = default;

 private:
  /// From this cell on, the factor is larger by `rise`.
  struct Step {
    uint32_t cell;
    int64_t rise;

    bool operator==(const Step&) const = default;
  };

  template <class Change>
  CountForm with_factors(int64_t constant, Change change) const;

  int64_t constant_ = 0;
  int64_t ticket_ = 0;
  std::vector<Step> steps_;
};

}  // namespace syncprove::ordering
