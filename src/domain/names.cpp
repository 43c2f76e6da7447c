#include "domain/names.h"

#include <numeric>

namespace syncprove::domain {

Value in_names(Algebra& algebra, Value value, std::span<const Atom* const> names) {
  for (const Atom* name : names) {
    const Value sum = name->operands[0];
    const auto first = std::ranges::find(value->terms, sum->terms[0].atom, &Term::atom);
    if (first == value->terms.end() || !first->coefficient.is_uniform()) continue;
    const int64_t factor = first->coefficient.offset / sum->terms[0].coefficient.offset;
    const Value rest = algebra.add_multiple(value, sum, {-factor});
    if (rest->terms.size() + sum->terms.size() == value->terms.size())
      value = algebra.add_multiple(rest, name->value, {factor});
  }
  return value;
}

Value with_name(Algebra& algebra, Value value) {
  const auto has_choice = [](const Term& term) {
    const auto is_condition = [](Value factor) { return factor->atom() != nullptr && factor->atom()->is_condition(); };
    return term.atom->is_condition() ||
           (term.atom->kind == Atom::Kind::Product && std::ranges::any_of(term.atom->operands, is_condition));
  };
  const bool is_intricate =
      value->birth == 0 && value->terms.size() > 1 && std::ranges::any_of(value->terms, has_choice);
  if (value->level != Level::Block || (!is_intricate && value->size <= kLargestUnnamed)) return value;
  // Multiples of one sum share their name.
  uint64_t common = 0;
  for (const Term& term : value->terms) common = std::gcd(common, term.coefficient.gcd());
  if (common > INT32_MAX || value->index_width > 64) return value;
  const int64_t factor = static_cast<int64_t>(common) * (value->terms[0].coefficient.offset < 0 ? -1 : 1);
  std::vector<Term> terms = value->terms;
  for (Term& term : terms) term.coefficient.offset /= factor;
  const Value name = algebra.opaque(kName, {algebra.polynomial({}, std::move(terms))});
  return algebra.add_multiple(algebra.constant(value->constant), name, {factor});
}

}  // namespace syncprove::domain
