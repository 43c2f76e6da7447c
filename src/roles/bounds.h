#pragma once

#include <map>
#include <optional>

#include "domain/algebra.h"

namespace syncprove::roles {

using domain::Conditions;
using domain::Value;

/// What some conditions say outright about each sum of terms that they compare with a number. It answers most questions
/// about a loop's counter at a fraction of the solver's cost.
class Bounds {
 public:
  struct Entry {
    Value sum = nullptr;
    domain::Range range;
    std::vector<int64_t> excluded;
  };

  Bounds(domain::Algebra& algebra, const Conditions& conditions);

  domain::Range range_of(Value value) const;
  std::optional<bool> decide(Value condition) const;
  /// By the sum's id, so that the order is the same in every run.
  const std::map<uint32_t, Entry>& entries() const { return entries_; }
  /// Conditions that say the same, with no bound that another implies.
  Conditions tightened() const;

 private:
  void add(Value condition);

  domain::Algebra* algebra_;
  std::map<uint32_t, Entry> entries_;
  Conditions others_;
};

/// The comparison with zero that a condition makes or denies; null if it is of another kind or differs between threads.
const domain::Atom* comparison_in(Value condition);

}  // namespace syncprove::roles
