#pragma once

#include "domain/algebra.h"

// A name is one atom that equals a whole sum. Libraries spell a trip count in many ways, each with its own tests of
// sign and remainder; under a name it is a single number again, whose remainders and bounds are easy to follow. Only
// the solver looks inside.
namespace syncprove::domain {

inline constexpr ir::Operation kName{ir::Op::SExt, 64, 64};

/// A value with more atoms gets a name, or what is computed from it would soon be cut off as too large.
inline constexpr unsigned kLargestUnnamed = 48;

inline bool is_name(const Atom& atom) { return atom.kind == Atom::Kind::Opaque && atom.operation == kName; }

/// The same number, with each of these names in place of what it stands for.
Value in_names(Algebra& algebra, Value value, std::span<const Atom* const> names);
/// The same number, with a name for its unknown part if that is large, or a lasting sum with a choice in it.
Value with_name(Algebra& algebra, Value value);

}  // namespace syncprove::domain
