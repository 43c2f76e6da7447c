// The smallest family `base + v1 * column1 + v2 * column2 + ...` that holds some rows of values, for any integers v.
// It is how the counters of different roles stay in step when the iteration that they are in becomes unknown.
#pragma once

#include <optional>
#include <vector>

#include "domain/algebra.h"

namespace syncprove::roles {

using domain::Value;
using Row = std::vector<Value>;

class Lattice {
 public:
  struct Column {
    std::vector<domain::Lanes> entries;
    /// The first entry that is not 0. It is positive, and later columns have theirs further on.
    size_t row = 0;
    unsigned lane = 0;

    int64_t pivot() const { return entries[row][lane]; }
  };

  /// Only terms that mean the same for the whole run stay in the base.
  Lattice(domain::Algebra& algebra, const Row& first);

  /// Whether a lattice can describe both values in one place.
  bool can_hold(size_t place, Value value) const;
  static bool can_vary(Value value);
  void add(const Row& row);
  /// Takes on the columns of another with as many places.
  void add(const Lattice& other);
  /// Lets one place change by itself, in steps of this size.
  void add_period(size_t place, int64_t period);
  /// Makes a place 0 throughout.
  void clear(size_t place);
  /// The numbers v that give this row, if there are any.
  std::optional<Row> solve(const Row& row) const;
  Row at(const Row& variables) const;
  const std::vector<Column>& columns() const { return columns_; }

 private:
  void insert(Column column);
  void add_multiple(Column& to, const Column& column, int64_t factor) const;
  void normalise();

  domain::Algebra* algebra_;
  Row base_;
  std::vector<Column> columns_;
};

}  // namespace syncprove::roles
