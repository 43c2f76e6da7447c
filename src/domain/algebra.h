#pragma once

#include <deque>
#include <span>
#include <unordered_map>

#include "domain/value.h"
#include "support/intern_table.h"

namespace syncprove::domain {

struct SymbolSpec {
  Range range;
  Level level = Level::Thread;
  Provenance provenance;
  uint8_t index_width = 255;
  bool has_data = false;
  bool pointer_if_unscaled = false;
  bool counts_rounds = false;
  bool is_cut = false;

  bool operator==(const SymbolSpec&) const = default;
};

/// Makes and owns the values for one block size, and computes with them as unbounded integers. Coefficients wrap at 64
/// bits; `Arithmetic` sees to it that only small ones reach a division or a comparison.
class Algebra {
 public:
  /// An atom with more than `max_atom_size` atoms within is too costly to walk, and is cut off by a symbol.
  explicit Algebra(unsigned lanes, unsigned max_atom_size = 400)
      : pool_(lanes), max_atom_size_(max_atom_size), zero_(constant(0)), one_(constant(1)) {}
  Algebra(const Algebra&) = delete;
  Algebra& operator=(const Algebra&) = delete;

  LanePool& pool() { return pool_; }
  size_t bytes_held() const { return pool_.bytes_held() + 256 * (values_.size() + atoms_.size()); }

  Value zero() const { return zero_; }
  Value one() const { return one_; }
  Value constant(int64_t number) { return find_or_make({number}, {}); }
  Value constant(Lanes lanes) { return find_or_make(lanes, {}); }
  /// The terms must be sorted by atom id.
  Value polynomial(Lanes constant, std::vector<Term> terms);

  /// A symbol that is born now. A loop forgets, at each turn, those born since it began.
  Value fresh_symbol(const SymbolSpec& spec) { return symbol(spec, ++last_birth_); }
  /// A symbol that no loop forgets.
  Value lasting_symbol(const SymbolSpec& spec) { return symbol(spec, 0); }
  uint32_t next_birth() const { return last_birth_ + 1; }
  /// What a new symbol must allow for in order to stand for `value`.
  static SymbolSpec spec_of(const Summary& value);

  Value add(Value a, Value b) { return add_multiple(a, b, {1}); }
  Value add(Value a, int64_t number) {
    return number == 0 ? a : find_or_make(pool_.add(a->constant, {number}), a->terms);
  }
  Value subtract(Value a, Value b) { return a == b ? zero_ : add_multiple(a, b, {-1}); }
  /// a + factor * b
  Value add_multiple(Value a, Value b, Lanes factor);
  Value scale(Value a, Lanes factor) { return add_multiple(zero_, a, factor); }
  Value multiply(Value a, Value b);
  Value quotient(Value a, int64_t divisor);
  Value remainder(Value a, int64_t divisor);
  /// The result of a machine operation that has no algebraic form, read as a signed number.
  Value opaque(ir::Operation operation, std::vector<Value> operands);

  Value non_negative(Value a);
  Value is_zero(Value a);
  Value less(Value a, Value b) { return non_negative(add(subtract(b, a), -1)); }
  Value equal(Value a, Value b) { return is_zero(subtract(a, b)); }
  Value negate(Value condition);
  Value all(const std::vector<Value>& conditions);
  Value both(Value a, Value b) { return a == one_ ? b : b == one_ ? a : all({a, b}); }
  Value either(Value a, Value b) { return negate(both(negate(a), negate(b))); }
  Value select(Value condition, Value if_true, Value if_false);

  /// The lanes in which a condition can hold, as far as its form and ranges show.
  const LaneMask& possible_lanes(Value condition);
  /// The same atom over other operands.
  Value rebuild(const Atom& atom, std::vector<Value> operands);

 private:
  /// No coefficient may be 0.
  Value find_or_make(Lanes constant, std::span<const Term> terms);
  Value symbol(const SymbolSpec& spec, uint32_t birth);
  Value intern(Atom atom);
  Value compound(Atom::Kind kind, std::vector<Value> operands, Range range, int64_t modulus = 0);
  Value product(std::vector<Value> factors);
  Value divide_exactly(Value a, int64_t divisor);
  uint64_t coefficient_gcd(Value a) const;

  LanePool pool_;
  unsigned max_atom_size_;
  std::deque<Polynomial> values_;
  std::deque<Atom> atoms_;
  InternTable<Polynomial> values_by_hash_;
  InternTable<Atom> atoms_by_hash_;
  std::deque<LaneMask> lane_masks_;
  std::vector<Term> scratch_;
  uint32_t symbol_count_ = 0;
  uint32_t last_birth_ = 0;
  Value zero_;
  Value one_;
};

/// Adds up many values without interning each partial sum.
class Sum {
 public:
  explicit Sum(Algebra& algebra, Lanes constant = {}) : algebra_(algebra), constant_(constant) {}

  void add(Value value, Lanes factor = {1});
  Value total();

 private:
  Algebra& algebra_;
  Lanes constant_;
  std::vector<Term> terms_;
};

}  // namespace syncprove::domain
