// Most of what the search for a layout asks is false, and the solver is slowest to find that it has no proof. So each
// question is first tried on a fixed set of values for the unknowns. They can only refute, so no proof rests on them.
#pragma once

#include <array>
#include <bitset>
#include <deque>
#include <optional>

#include "domain/value.h"

namespace syncprove::global {

class Examples {
 public:
  /// Whether the facts all hold in some example.
  bool meet(const domain::Conditions& facts) { return where(facts).any(); }
  /// Whether the number is negative in some example that meets the facts.
  bool refute_natural(const domain::Conditions& facts, domain::Value number);
  /// Whether the condition fails in some example that meets the facts.
  bool refute(const domain::Conditions& facts, domain::Value condition);

 private:
  static constexpr size_t kCount = 128;
  using Set = std::bitset<kCount>;

  struct Numbers {
    std::array<int64_t, kCount> values{};
    Set is_known;
  };
  struct Truth {
    Set holds;
    Set fails;
  };

  Set where(const domain::Conditions& facts);
  const Truth& truth_of(domain::Value condition);
  const Numbers& numbers_of(const domain::Atom* atom);
  Numbers numbers_of(domain::Value value);

  std::deque<Numbers> numbers_;
  std::vector<const Numbers*> by_atom_;
  std::vector<std::optional<Truth>> by_value_;
};

}  // namespace syncprove::global
