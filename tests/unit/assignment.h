// The meaning of an abstract value, written from the definitions in domain/value.h and without the Algebra's help.
#pragma once

#include <array>
#include <optional>
#include <utility>
#include <vector>

#include "domain/value.h"

namespace syncprove::test {

/// Stands in for an unbounded integer. Where it wraps, the low 64 bits are still right.
using Wide = __int128;

inline bool contains(domain::Range range, Wide number) {
  return (!range.has_low() || number >= range.low) && (!range.has_high() || number <= range.high);
}

/// One thread, with a number for each symbol.
struct Assignment {
  unsigned lane = 0;
  std::vector<std::pair<domain::Value, int64_t>> symbols;

  /// Nothing if the value rests on an unspecified result or on a symbol that has no number.
  std::optional<Wide> operator()(domain::Value value) const {
    auto sum = static_cast<Unsigned>(value->constant[lane]);
    for (const domain::Term& term : value->terms) {
      const auto atom = evaluate(*term.atom);
      if (!atom) return std::nullopt;
      sum += static_cast<Unsigned>(*atom) * static_cast<Unsigned>(term.coefficient[lane]);
    }
    return static_cast<Wide>(sum);
  }

  bool satisfies(const domain::Conditions& conditions) const {
    return std::all_of(conditions.begin(), conditions.end(), [&](domain::Value each) { return (*this)(each) == 1; });
  }

 private:
  using Unsigned = unsigned __int128;
  using Kind = domain::Atom::Kind;

  std::optional<Wide> evaluate(const domain::Atom& atom) const {
    Unsigned product = 1;
    std::array<int64_t, 3> registers{};
    for (size_t i = 0; i < atom.operands.size(); ++i) {
      const auto operand = (*this)(atom.operands[i]);
      if (!operand) return std::nullopt;
      product *= static_cast<Unsigned>(*operand);
      if (atom.kind == Kind::Opaque) registers[i] = ir::wrap(*operand, atom.operation.operand_width);
    }
    const auto x = static_cast<Wide>(product);
    const auto residue = [&] { return (x % atom.modulus + atom.modulus) % atom.modulus; };
    switch (atom.kind) {
      case Kind::Symbol: return number_of(atom.value);
      case Kind::Product:
      case Kind::All: return x;
      case Kind::Quotient: return (x - residue()) / atom.modulus;
      case Kind::Remainder: return residue();
      case Kind::NonNegative: return x >= 0;
      case Kind::Zero: return x == 0;
      case Kind::Opaque: return ir::evaluate(atom.operation, std::span(registers).first(atom.operands.size()));
    }
    return std::nullopt;
  }

  std::optional<Wide> number_of(domain::Value symbol) const {
    for (const auto& [known, number] : symbols) {
      if (known == symbol) return number;
    }
    return std::nullopt;
  }
};

}  // namespace syncprove::test
