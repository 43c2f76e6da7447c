// Division and comparison of the polynomials in which addresses are compared: `row * pitch + column`, where all three
// are unknown. They have one lane. An atom of Level::Block is the same throughout the launch.
#pragma once

#include <map>

#include "domain/solver.h"
#include "global/examples.h"

namespace syncprove::global {

using domain::Atom;
using domain::Conditions;
using domain::Value;

std::vector<Value> factors_of(const Atom* atom);

/// The number that a condition says is not negative, or null.
Value natural_number_of(domain::Algebra& algebra, Value condition);

class Polynomials {
 public:
  /// value = divisor * quotient + rest
  struct Division {
    Value quotient;
    Value rest;
  };

  /// A machine's division: dividend = divisor * quotient + remainder.
  struct Split {
    Value dividend;
    Value divisor;
    Value quotient;
    Value remainder;
  };

  /// Starts an attempt that has nothing to do with those before, but finds their results if it asks the same.
  void restart(uint64_t limit);
  /// A symbol that this attempt has not had yet. If it can, it is the one that an earlier attempt got for the hint.
  Value unknown(domain::Range range, domain::Level level, uint64_t hint = 0, uint8_t index_width = 32);
  /// The same unknown in the second thread of a pair.
  Value twin_of(const Atom* symbol);

  /// The algebra nests a product of many factors as it happens to be computed. This gives each product one form.
  Value flatten(Value value);
  /// Takes out the terms that the divisor's leading term divides.
  Division divide(Value value, Value divisor);
  /// For a divisor that is known only at run time, it rounds towards zero. `width` keeps kinds of division apart.
  Split split(Value dividend, Value divisor, uint8_t width);
  /// The division whose quotient or remainder the atom is.
  std::optional<Split> split_of(const Atom* atom);
  /// Writes `x - d * (x / d)` as a remainder.
  Value fold_remainders(Value value);

  template <class Test>
  Value terms_where(Value value, Test test) {
    std::vector<domain::Term> terms;
    std::ranges::copy_if(value->terms, std::back_inserter(terms),
                         [&](const domain::Term& term) { return test(term.atom); });
    return algebra.polynomial({}, std::move(terms));
  }
  Value private_part(Value value) {
    return terms_where(value, [](const Atom* atom) { return atom->level != domain::Level::Block; });
  }

  bool proves(const Conditions& facts, Value condition) {
    return !examples_.refute(facts, condition) && solver.proves(facts, algebra.pool().all(), condition);
  }
  bool are_contradictory(const Conditions& facts) {
    return !examples_.meet(facts) && solver.possible_lanes(facts).empty();
  }
  bool is_natural(const Conditions& facts, Value number, int depth = 0);
  /// Bounds in terms of the launch alone, the most telling first.
  std::vector<Value> upper_bounds(const Conditions& facts, Value value, int depth = 0);

  uint64_t work() const { return solver.work() + steps_ - earlier_work_; }
  void spend(uint64_t steps) { steps_ += steps; }
  /// From then on it proves nothing.
  bool is_out_of_work() const { return work() > work_limit; }

  uint64_t work_limit = UINT64_MAX;

  domain::Algebra algebra{1};
  domain::Solver solver{algebra};

 private:
  bool is_natural_by_factor(const Conditions& facts, Value number, Value factor, int depth);
  void bound_by_factor(const Conditions& facts, Value value, int depth, std::vector<Value>& bounds);
  void bound_by_facts(const Conditions& facts, Value value, int depth, std::vector<Value>& bounds);
  void bound_by_sizes(const Conditions& facts, Value value, std::vector<Value>& bounds);

  struct Unknowns {
    std::vector<Value> all;
    size_t used = 0;
  };

  std::map<std::tuple<uint64_t, int64_t, int64_t, domain::Level, uint8_t>, Unknowns> unknowns_;
  std::unordered_map<const Atom*, Value> twins_;
  std::unordered_map<std::array<uint32_t, 2>, Division, SequenceHash> divisions_;
  std::unordered_map<std::vector<uint32_t>, std::vector<Value>, SequenceHash> bounds_;
  Examples examples_;
  uint64_t earlier_work_ = 0;
  uint64_t steps_ = 0;
  uint64_t end_of_search_ = 0;  ///< The work at which the present search for bounds is given up
};

}  // namespace syncprove::global
