#pragma once

#include <functional>
#include <unordered_map>

#include "domain/algebra.h"

namespace syncprove::domain {

/// Replaces atoms by values, all at once, and simplifies what results.
class Substitution {
 public:
  explicit Substitution(Algebra& algebra) : algebra_(algebra) {}

  /// Must come before the first use.
  void replace(const Atom* atom, Value by);
  /// Replaces each symbol born at `birth` or later, unless it has a replacement already.
  void replace_born_since(uint32_t birth, std::function<Value(const Atom*)> by);
  /// Replaces each of these conditions by 1.
  void assume(const Conditions& conditions);

  Value operator()(Value value);

 private:
  bool may_change(const Summary& summary) const { return (summary.symbols & symbols_) != 0 || summary.birth >= birth_; }
  Value rewrite(const Atom* atom);

  Algebra& algebra_;
  uint64_t symbols_ = 0;
  uint32_t birth_ = UINT32_MAX;
  std::function<Value(const Atom*)> for_young_symbols_;
  std::unordered_map<const Atom*, Value> done_;
};

Value substitute(Algebra& algebra, Value value, const Atom* atom, Value by);

}  // namespace syncprove::domain
