// Division by a positive constant. The normal forms make a periodic index repeat: (3q + 4) mod 3 is 1, and
// floor((q + 3) / 3) is floor(q / 3) + 1.
#include <numeric>

#include "domain/algebra.h"

namespace syncprove::domain {
namespace {

using Kind = Atom::Kind;

constexpr int64_t kMaxNestedDivisor = int64_t{1} << 30;

}  // namespace

uint64_t Algebra::coefficient_gcd(Value a) const {
  uint64_t gcd = 0;
  for (const Term& term : a->terms) gcd = std::gcd(gcd, term.coefficient.gcd());
  return gcd;
}

/// floor(a / divisor), where the divisor divides every coefficient.
Value Algebra::divide_exactly(Value a, int64_t divisor) {
  if (divisor == 1) return a;
  std::vector<Term> terms = a->terms;
  for (Term& term : terms) term.coefficient = pool_.floor_div(term.coefficient, divisor);
  return polynomial(pool_.floor_div(a->constant, divisor), std::move(terms));
}

Value Algebra::quotient(Value a, int64_t divisor) {
  if (divisor == 1) return a;
  if (const Range whole = a->range.divided_by(divisor); whole.low == whole.high) return constant(whole.low);
  std::vector<Term> multiples, others;
  for (const Term& term : a->terms) (term.coefficient.gcd() % divisor == 0 ? multiples : others).push_back(term);
  const Value whole = divide_exactly(polynomial(a->constant, std::move(multiples)), divisor);
  if (others.empty()) return whole;
  Value rest = polynomial(pool_.floor_mod(a->constant, divisor), std::move(others));
  const auto common = static_cast<int64_t>(std::gcd<uint64_t>(coefficient_gcd(rest), divisor));
  rest = divide_exactly(rest, common);
  divisor /= common;
  const Atom* inner = rest->terms.size() == 1 && rest->terms[0].coefficient.is(1) ? rest->terms[0].atom : nullptr;
  if (inner != nullptr && inner->kind == Kind::Quotient && inner->modulus < kMaxNestedDivisor &&
      divisor < kMaxNestedDivisor) {
    const Value numerator = add(inner->operands[0], constant(pool_.multiply(rest->constant, {inner->modulus})));
    return add(whole, quotient(numerator, divisor * inner->modulus));
  }
  return add(whole, compound(Kind::Quotient, {rest}, rest->range.divided_by(divisor), divisor));
}

Value Algebra::remainder(Value a, int64_t divisor) {
  if (const Range whole = a->range.divided_by(divisor); whole.low == whole.high && magnitude(whole.low) < 2) {
    return add(a, -whole.low * divisor);
  }
  std::vector<Term> terms;
  Value unwrapped = zero_;
  for (const Term& term : a->terms) {
    const uint64_t factor = term.coefficient.gcd();
    if (factor % divisor == 0) continue;
    // An inner remainder makes no difference if what it takes away is a multiple of the divisor.
    if (term.atom->kind == Kind::Remainder && static_cast<__int128>(factor) * term.atom->modulus % divisor == 0 &&
        std::max<uint64_t>(factor, term.atom->operands[0]->index_width > 64 ? INT64_MAX : 0) < kMaxNestedDivisor) {
      unwrapped = add(unwrapped, scale(term.atom->operands[0], term.coefficient));
    } else {
      terms.push_back(term);
    }
  }
  const Value rest = polynomial(pool_.floor_mod(a->constant, divisor), std::move(terms));
  if (unwrapped != zero_) return remainder(add(rest, unwrapped), divisor);
  if (rest->range.within({0, divisor - 1})) return rest;
  const auto common = static_cast<int64_t>(std::gcd<uint64_t>(coefficient_gcd(rest), divisor));
  if (common == 1) return compound(Kind::Remainder, {rest}, {0, divisor - 1}, divisor);
  const Value high = scale(remainder(divide_exactly(rest, common), divisor / common), {common});
  return add(high, constant(pool_.floor_mod(rest->constant, common)));
}

}  // namespace syncprove::domain
