// The abstract value of a register: a polynomial over unbounded integers,
//
//   constant[lane] + coefficient1[lane] * atom1 + coefficient2[lane] * atom2 + ...
//
// Thread ids are concrete and live in the per-lane numbers. What is unknown (parameters, loaded data, trip counters) is
// an atom. A value is an exact expression, never an approximation: precision is lost only by making a new symbol.
// A condition is a value that is 0 or 1. Values and atoms are interned, so equal pointers mean equal values.
#pragma once

#include <vector>

#include "domain/lanes.h"

namespace syncprove::domain {

/// The objects that a value may point into.
struct Provenance {
  static constexpr uint64_t kWindow = 1;  ///< The generic window onto shared memory
  static constexpr uint64_t kLoaded = 2;  ///< Whatever a pointer in memory points to
  static constexpr uint64_t kLocal = 4;
  static constexpr uint64_t kReadOnly = 8;  ///< Parameter or constant space
  static constexpr uint64_t kPeer = 16;     ///< The shared memory of another block of the cluster
  static constexpr uint64_t kTensor = 32;   ///< Tensor memory
  static constexpr unsigned kFirstRoot = 6;
  static constexpr uint64_t kRoots = ~uint64_t{0} << kFirstRoot;

  /// The flags above, and a bit for each pointer parameter and global variable. Objects may share a bit.
  uint64_t other = 0;
  uint64_t shared = 0;  ///< A bit for each shared variable

  static Provenance root(uint64_t number) { return {uint64_t{1} << (kFirstRoot + number % (64 - kFirstRoot))}; }
  Provenance operator|(Provenance with) const { return {other | with.other, shared | with.shared}; }
  bool operator==(const Provenance&) const = default;
};

/// What values and atoms both know about themselves.
struct Summary {
  Range range;
  Provenance provenance;
  /// A bit for each symbol within, shared by many: values whose sets are disjoint have no symbol in common.
  uint64_t symbols = 0;
  /// The latest `birth` among the symbols within.
  uint32_t birth = 0;
  uint32_t id = 0;
  Level level = Level::Block;
  /// The narrowest width, 32 or 64, at which it counts as index arithmetic and is assumed not to overflow; else 255.
  uint8_t index_width = 32;
  /// Atoms within, counting repeats; saturates. Bounds the cost of walking the value.
  uint16_t size = 0;
  bool has_choice = false;  ///< A condition occurs as a number within
  bool has_data = false;    ///< It depends on data that each thread loaded for itself
  /// It is small because it was cut from a wider number, as a remainder is. Scaled up, it is no index again.
  bool is_cut = false;
};

struct Polynomial;
using Value = const Polynomial*;

struct Atom : Summary {
  enum class Kind : uint8_t {
    Symbol,
    Product,
    Quotient,     ///< floor(operand / modulus)
    Remainder,    ///< operand - modulus * Quotient
    Opaque,       ///< A machine operation on its operands
    NonNegative,  ///< 1 if operand >= 0
    Zero,         ///< 1 if operand == 0
    All,          ///< 1 if all operands are 1
  };
  Kind kind = Kind::Symbol;
  /// It is a pointer only where it is not scaled, like a 64-bit parameter that may as well be a count.
  bool pointer_if_unscaled = false;
  /// A symbol for how often a ring has gone round, from which counters are a known offset.
  bool counts_rounds = false;
  ir::Operation operation;
  int64_t modulus = 0;
  std::vector<Value> operands;
  Value value = nullptr;  ///< The polynomial 1 * atom

  bool is_condition() const { return kind >= Kind::NonNegative; }
};

struct Term {
  const Atom* atom = nullptr;
  Lanes coefficient;

  bool operator==(const Term&) const = default;
};

struct Polynomial : Summary {
  Lanes constant;
  std::vector<Term> terms;  ///< By atom id; no coefficient is 0 in all lanes

  // Filled in by the Algebra when first asked for.
  mutable Value negation = nullptr;
  mutable const LaneMask* possible_lanes = nullptr;

  bool is_concrete() const { return terms.empty(); }
  bool is(int64_t number) const { return terms.empty() && constant.is(number); }
  std::optional<int64_t> scalar() const {
    return terms.empty() && constant.is_uniform() ? std::optional(constant.offset) : std::nullopt;
  }
  /// The atom if this is exactly one atom, else null.
  const Atom* atom() const { return terms.size() == 1 && terms[0].atom->value == this ? terms[0].atom : nullptr; }
  /// The atom if this is 1 - atom, else null.
  const Atom* negated_atom() const {
    return terms.size() == 1 && constant.is(1) && terms[0].coefficient.is(-1) ? terms[0].atom : nullptr;
  }
  Range range_in(unsigned lane) const;
};

/// Whether the term may undo part of a sum that has wrapped, as `384 * (x / 384)` does in a remainder.
bool may_cancel_wrap(const Term& term);

/// Conditions that all hold. Sorted by id, with no repeats.
using Conditions = std::vector<Value>;

inline bool by_id(Value a, Value b) { return a->id < b->id; }
inline bool holds(const Conditions& conditions, Value condition) {
  return std::binary_search(conditions.begin(), conditions.end(), condition, by_id);
}

/// Adds a condition, or each part of it if it is a conjunction.
void add_condition(Conditions& conditions, Value condition);
Conditions common_conditions(const Conditions& a, const Conditions& b);

/// Calls `visit` once for each atom in a value, inner ones included.
template <class Visit>
void for_each_atom(Value value, Visit visit) {
  std::vector<const Atom*> seen;
  for (std::vector<Value> work{value}; !work.empty();) {
    const Value next = work.back();
    work.pop_back();
    for (const Term& term : next->terms) {
      if (std::find(seen.begin(), seen.end(), term.atom) != seen.end()) continue;
      seen.push_back(term.atom);
      visit(term.atom);
      work.insert(work.end(), term.atom->operands.begin(), term.atom->operands.end());
    }
  }
}

bool mentions(Value value, const Atom* atom);

/// A condition that decides whether the address points into one of the objects, or null.
const Atom* deciding_condition(Value address, Provenance objects);

}  // namespace syncprove::domain
