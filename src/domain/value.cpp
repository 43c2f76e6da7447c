#include "domain/value.h"

#include <iterator>

namespace syncprove::domain {

Range Polynomial::range_in(unsigned lane) const {
  Range sum = Range::from_wide(constant[lane], constant[lane]);
  for (const Term& term : terms) {
    sum = sum + term.atom->range * Range::from_wide(term.coefficient[lane], term.coefficient[lane]);
  }
  return sum;
}

bool may_cancel_wrap(const Term& term) {
  constexpr uint64_t kHarmless = uint64_t{1} << 28;
  return term.atom->is_cut && (term.atom->range * term.coefficient.range()).largest_magnitude() > kHarmless;
}

void add_condition(Conditions& conditions, Value condition) {
  if (condition->is(1)) return;
  if (const Atom* atom = condition->atom(); atom != nullptr && atom->kind == Atom::Kind::All) {
    for (const Value part : atom->operands) add_condition(conditions, part);
    return;
  }
  const auto place = std::lower_bound(conditions.begin(), conditions.end(), condition, by_id);
  if (place == conditions.end() || *place != condition) conditions.insert(place, condition);
}

Conditions common_conditions(const Conditions& a, const Conditions& b) {
  Conditions common;
  std::set_intersection(a.begin(), a.end(), b.begin(), b.end(), std::back_inserter(common), by_id);
  return common;
}

const Atom* deciding_condition(Value address, Provenance objects) {
  const Atom* found = nullptr;
  for_each_atom(address, [&](const Atom* atom) {
    const bool matters = ((atom->provenance.other & objects.other) | (atom->provenance.shared & objects.shared)) != 0;
    if (atom->kind != Atom::Kind::Product || !matters) return;
    for (const Value factor : atom->operands) {
      if (found == nullptr && factor->atom() != nullptr && factor->range == Range{0, 1}) found = factor->atom();
    }
  });
  return found;
}

bool mentions(Value value, const Atom* atom) {
  if ((value->symbols & atom->symbols) != atom->symbols) return false;
  bool found = false;
  for_each_atom(value, [&](const Atom* inner) { found |= inner == atom; });
  return found;
}

}  // namespace syncprove::domain
