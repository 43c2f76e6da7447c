#include "domain/arithmetic.h"

namespace syncprove::domain {
namespace {

using ir::Op;

/// Powers of two up to this can be moduli without overflow.
constexpr unsigned kMaxModulusBits = 61;
constexpr unsigned kAddressWidth = 32;
constexpr unsigned kFewBits = 12;
constexpr uint64_t kMaxCountPerRound = 1024;
constexpr uint64_t kLargeMagnitude = uint64_t{1} << 24;

int64_t power(unsigned exponent) { return static_cast<int64_t>(uint64_t{1} << exponent); }

bool is_concrete(Value value) { return value->is_concrete(); }

/// Whether the polynomial is surely the register's own number.
bool fits(Value value, unsigned width) {
  if (width == 1 || value->is_concrete() || (value->range.is_bounded() && value->range.within(Range::of_width(width))))
    return true;
  // A lone 64-bit symbol or operation has no finite range.
  const Atom* atom = value->atom();
  return width == 64 && atom != nullptr && (atom->kind == Atom::Kind::Symbol || atom->kind == Atom::Kind::Opaque);
}

/// Whether the value rests on something as wide as a register, rather than on a few small fields.
bool has_wide_atom(Value value) {
  return std::any_of(value->terms.begin(), value->terms.end(),
                     [](const Term& term) { return term.atom->range.largest_magnitude() >= kLargeMagnitude; });
}

bool is_index(Value value, unsigned width) { return value->index_width <= width && has_wide_atom(value); }

unsigned trailing_zeros_of_terms(Value value) {
  unsigned zeros = 64;
  for (const Term& term : value->terms) zeros = std::min(zeros, term.coefficient.trailing_zeros());
  return zeros;
}

uint64_t bits_up_to(int64_t high) { return (uint64_t{1} << std::bit_width(static_cast<uint64_t>(high))) - 1; }

bool is_swizzle(Value value) { return value->range.within({0, 127}); }

/// The bits that may be set in some lane.
uint64_t possible_bits(Value value) {
  const unsigned zeros = std::min(trailing_zeros_of_terms(value), value->constant.trailing_zeros());
  const uint64_t aligned = zeros >= 64 ? 0 : ~uint64_t{0} << zeros;
  if (const auto number = value->scalar()) return *number;
  return value->range.low >= 0 && value->range.has_high() ? aligned & bits_up_to(value->range.high) : aligned;
}

/// A shared address plus the padding that aligns it, as one quotient, whose alignment is plain to see.
Value fold_padding(Algebra& algebra, Value sum) {
  for (const auto& [atom, factor] : sum->terms) {
    if (atom->kind != Atom::Kind::Remainder || sum->provenance.shared == 0) continue;
    const Value address = atom->operands[0];
    if (address->provenance.shared == 0 || address->terms.size() != 1) continue;
    const Value rest = algebra.add_multiple(address, algebra.quotient(address, atom->modulus), {-atom->modulus});
    const Value folded = algebra.add_multiple(sum, algebra.subtract(rest, atom->value), factor);
    if (folded->terms.size() < sum->terms.size()) return folded;
  }
  return sum;
}

/// `next == slots ? 0 : next` as a remainder, if `next` is at most `slots`; else null. A thread's own probe into a
/// table is no ring: its range is all that matters.
Value as_ring_step(Algebra& algebra, Value condition, Value if_true, Value if_false) {
  const Value next = if_true->is(0) ? if_false : if_true;
  if ((!if_true->is(0) && !if_false->is(0)) || next->is_concrete() || next->has_data || next->range.low < 0 ||
      next->range.high < 3 || next->range.high > static_cast<int64_t>(kMaxCountPerRound))
    return nullptr;
  const Value is_past = algebra.non_negative(algebra.add(next, -next->range.high));
  return condition == (if_true->is(0) ? is_past : algebra.negate(is_past)) ? algebra.remainder(next, next->range.high)
                                                                           : nullptr;
}

/// A comparison with the edge of the register's range, or a test of sign or zero that an index could never fail, is
/// there because the number does wrap.
bool tests_for_wraparound(ir::Operation operation, Value number, Value limit) {
  const auto constant = limit->scalar();
  if (!constant || number->is_concrete()) return false;
  if (magnitude(*constant) >= uint64_t{1} << (operation.operand_width - 2)) return true;
  // Then it is the analysis that knows the number to be past its first values, and not the program.
  if (is_ring_count(number)) return false;
  if (operation.op == Op::Eq) return *constant == 0 && (number->range.low > 0 || number->range.high < 0);
  return operation.op == Op::SLt && (*constant == 0 || *constant == -1) && number->range.low > *constant;
}

}  // namespace

bool is_ring_count(Value number) {
  return std::all_of(number->terms.begin(), number->terms.end(), [](const Term& term) {
    return term.atom->counts_rounds && term.coefficient.range().largest_magnitude() <= kMaxCountPerRound;
  });
}

Value wrap(Algebra& algebra, Value value, unsigned width) {
  if (width == 1 || width == 64) return value;
  const Range machine = Range::of_width(width);
  if (value->constant.range().within(machine) &&
      std::all_of(value->terms.begin(), value->terms.end(),
                  [&](const Term& term) { return term.coefficient.range().within(machine); })) {
    return value;
  }
  std::vector<Term> terms = value->terms;
  for (Term& term : terms) term.coefficient = algebra.pool().wrap(term.coefficient, width);
  return algebra.polynomial(algebra.pool().wrap(value->constant, width), std::move(terms));
}

Value Arithmetic::wrap_exactly(Value value, unsigned width) {
  if (width > kMaxModulusBits) return algebra_.opaque({Op::Trunc, 64, 64}, {value});
  return algebra_.add(algebra_.remainder(algebra_.add(value, power(width - 1)), power(width)), -power(width - 1));
}

Value Arithmetic::exact_number(Value value, unsigned width) {
  value = wrap(value, width);
  return fits(value, width) ? value : wrap_exactly(value, width);
}

Value Arithmetic::as_signed(Value value, unsigned width) {
  value = wrap(value, width);
  if (fits(value, width)) return value;
  return is_index(value, width) && takes_({value, static_cast<uint8_t>(width)}) ? value : wrap_exactly(value, width);
}

Value Arithmetic::with_low_bits(Value sum, const Term& term, Value number) {
  const unsigned width = kAddressWidth - term.coefficient.trailing_zeros();
  const Value limit = algebra_.constant(power(width - 1));
  const bool is_whole =
      number->range.within(Range::of_width(width)) ||
      proves_(algebra_.both(algebra_.non_negative(algebra_.add(number, limit)), algebra_.less(number, limit)));
  const Value kept = is_whole ? number : wrap_exactly(number, width);
  return algebra_.add(sum, algebra_.scale(algebra_.subtract(kept, term.atom->value), term.coefficient));
}

Value Arithmetic::as_address(Value value, const std::function<bool(const Atom*)>& is_count) {
  value = wrap(value, kAddressWidth);
  if (value->range.within(Range::of_width(kAddressWidth))) return value;
  const bool has_base = std::ranges::any_of(
      value->terms, [](const Term& term) { return term.atom->provenance.shared != 0 && term.coefficient.is(1); });
  Value sum = value;
  bool is_offset = value->constant.range().largest_magnitude() < kLargeMagnitude;
  for (const Term& term : value->terms) {
    const Atom& atom = *term.atom;
    const bool is_masked =
        atom.kind == Atom::Kind::Remainder &&
        std::countr_zero(static_cast<uint64_t>(atom.modulus)) + term.coefficient.trailing_zeros() >= kAddressWidth;
    // Compilers mask off the bits of a sum that a later shift would drop anyway. On an input, the mask is meant.
    if (is_masked && !atom.has_data && atom.operands[0]->atom() == nullptr) {
      const Value unmasked = algebra_.scale(algebra_.subtract(atom.operands[0], atom.value), term.coefficient);
      return as_address(algebra_.add(value, unmasked), is_count);
    }
    is_offset &= term.coefficient.range().largest_magnitude() < kLargeMagnitude &&
                 (is_masked ||
                  (!may_cancel_wrap(term) && (atom.index_width == kAddressWidth || atom.kind == Atom::Kind::Symbol)));
    const bool may_be_pointer = term.coefficient.is(1) && !has_base;
    if (is_offset && is_masked) {
      sum = with_low_bits(sum, term, atom.operands[0]);
    } else if (is_offset && atom.has_data && atom.index_width > 64 && !may_be_pointer && !is_count(&atom)) {
      sum = with_low_bits(sum, term, atom.value);
    }
  }
  return is_offset && has_wide_atom(value) && takes_({sum, kAddressWidth}) ? sum : wrap_exactly(value, kAddressWidth);
}

Value Arithmetic::is_negative(Value number) {
  const Value natural = algebra_.non_negative(number);
  return !natural->is_concrete() && proves_(natural) ? algebra_.zero() : algebra_.negate(natural);
}

Value Arithmetic::if_natural(Value value, unsigned width, bool is_unsigned) {
  // No fit is taken that would be of no use.
  if (value = wrap(value, width); is_index(value, width) && !is_negative(value)->is(0)) return nullptr;
  if (is_unsigned && width == 32 && !fits(value, width) && is_index(value, width)) {
    if (takes_({value, 32, true})) return value;
    value = wrap_exactly(value, width);
  }
  const Value number = as_signed(value, width);
  return is_negative(number)->is(0) ? number : nullptr;
}

Value Arithmetic::as_unsigned(Value value, unsigned width) {
  const Value number = if_natural(value, width, true);
  if (number != nullptr || width > kMaxModulusBits) return number;
  if (value->is_concrete() || !is_ring_count(value)) return algebra_.remainder(value, power(width));
  // As in `count - 1`, whose sign a later fact can settle. The maximum changes nothing but the known range.
  const Value signed_number = as_signed(value, width);
  const Value shifted = algebra_.add_multiple(signed_number, is_negative(signed_number), {power(width)});
  return algebra_.opaque({Op::SMax, 64, 64}, {shifted, algebra_.zero()});
}

Value Arithmetic::opaque(ir::Operation operation, std::span<const Value> operands) {
  return algebra_.opaque(operation, {operands.begin(), operands.end()});
}

Value Arithmetic::compare(ir::Operation operation, Value a, Value b) {
  if (a == b) return operation.op == Op::Eq ? algebra_.one() : algebra_.zero();
  const unsigned width = operation.operand_width;
  Value x = as_signed(a, width), y = as_signed(b, width);
  if (tests_for_wraparound(operation, x, y) || tests_for_wraparound(operation, y, x)) {
    x = exact_number(a, width);
    y = exact_number(b, width);
  }
  // The difference of two such numbers might not fit the coefficients.
  const auto is_huge = [](Value value) {
    return value->constant.range().largest_magnitude() >= uint64_t{1} << kMaxModulusBits;
  };
  if (is_huge(x) || is_huge(y)) return opaque(operation, std::array{a, b});
  if (operation.op == Op::Eq) return algebra_.equal(x, y);
  const Value less = algebra_.less(x, y);
  if (operation.op == Op::SLt) return less;
  // Read as unsigned, the negative numbers are the largest.
  const Value x_large = is_negative(x), y_large = is_negative(y);
  return algebra_.select(y_large, algebra_.either(algebra_.negate(x_large), less),
                         algebra_.both(algebra_.negate(x_large), less));
}

Value Arithmetic::extreme(ir::Operation operation, Value a, Value b) {
  const unsigned width = operation.width;
  const bool is_signed = operation.op == Op::SMin || operation.op == Op::SMax;
  const bool is_min = operation.op == Op::SMin || operation.op == Op::UMin;
  const Value x = is_signed ? as_signed(a, width) : as_unsigned(a, width);
  const Value y = is_signed ? as_signed(b, width) : as_unsigned(b, width);
  if (x == nullptr || y == nullptr) return opaque(operation, std::array{a, b});
  const Value less = compare({Op::SLt, 1, 64}, x, y);
  if (less->is_concrete()) return is_min ? algebra_.select(less, x, y) : algebra_.select(less, y, x);
  // Compilers count the trips up to `min(a, b)` by `max(~a, ~b)`.
  const auto is_inverted = [](Value value) {
    return !value->is_concrete() &&
           std::ranges::all_of(value->terms, [](const Term& term) { return term.coefficient.range().high <= 0; });
  };
  const auto invert = [&](Value value) { return algebra_.subtract(algebra_.constant(-1), value); };
  if (!is_min && is_inverted(x) && is_inverted(y))
    return invert(algebra_.opaque({Op::SMin, 64, 64}, {invert(x), invert(y)}));
  return algebra_.opaque({is_min ? Op::SMin : Op::SMax, 64, 64}, {x, y});
}

Value Arithmetic::divide(ir::Operation operation, Value a, Value b) {
  const unsigned width = operation.width;
  const bool is_signed = operation.op == Op::SDiv || operation.op == Op::SRem;
  const bool wants_quotient = operation.op == Op::SDiv || operation.op == Op::UDiv;
  const int64_t divisor = b->scalar().value_or(0);
  if (divisor <= 0 || divisor > power(kMaxModulusBits)) return opaque(operation, std::array{a, b});
  if (!is_signed && std::has_single_bit(static_cast<uint64_t>(divisor)) && !wants_quotient)
    return algebra_.remainder(a, divisor);
  const Value x = is_signed ? as_signed(a, width) : as_unsigned(a, width);
  if (x == nullptr) return opaque(operation, std::array{a, b});
  // A signed division rounds towards zero.
  const Value bias = is_signed ? algebra_.scale(is_negative(x), {divisor - 1}) : algebra_.zero();
  const Value biased = algebra_.add(x, bias);
  return wants_quotient ? algebra_.quotient(biased, divisor)
                        : algebra_.subtract(algebra_.remainder(biased, divisor), bias);
}

Value Arithmetic::extract_bits(Value value, unsigned width, unsigned count, bool is_signed) {
  if (count == 0) return value;
  if (count > kMaxModulusBits || width - count > kMaxModulusBits) {
    const auto bits = static_cast<uint8_t>(width);
    return algebra_.opaque({is_signed ? Op::AShr : Op::LShr, bits, bits}, {value, algebra_.constant(count)});
  }
  const Value field = algebra_.quotient(value, power(count));
  return is_signed ? wrap_exactly(field, width - count) : algebra_.remainder(field, power(width - count));
}

Value Arithmetic::shift_right(ir::Operation operation, Value a, Value b) {
  const unsigned width = operation.width;
  const bool is_signed = operation.op == Op::AShr;
  if (!b->scalar()) return opaque(operation, std::array{a, b});
  const auto count = static_cast<uint64_t>(b->constant.offset);
  if (count >= width && !is_signed) return algebra_.zero();
  if (count >= width - 1) return algebra_.scale(is_negative(as_signed(a, width)), {is_signed ? -1 : 1});
  // Only a hash keeps so few of the top bits.
  const Value number = count > kMaxModulusBits || (width - count <= kFewBits && !fits(a, width)) ? nullptr
                       : is_signed                                                               ? as_signed(a, width)
                                                                                                 : if_natural(a, width);
  return number != nullptr ? algebra_.quotient(number, power(count)) : extract_bits(a, width, count, is_signed);
}

Value Arithmetic::few_bits(Value count) {
  const auto is_at_most = [&](Value number, int64_t limit) {
    return proves_(algebra_.both(algebra_.non_negative(number), algebra_.less(number, algebra_.constant(limit + 1))));
  };
  if (count->level != Level::Block || count->range.within({0, kFewBits}) || !fits(count, 64) ||
      !is_at_most(count, kFewBits))
    return count;
  int64_t limit = kFewBits;
  for (int64_t step = 8; step > 0; step /= 2) limit -= step < limit && is_at_most(count, limit - step) ? step : 0;
  const Value natural = algebra_.opaque({Op::SMax, 64, 64}, {count, algebra_.zero()});
  return algebra_.opaque({Op::SMin, 64, 64}, {natural, algebra_.constant(limit)});
}

/// `a & mask` as a sum over the runs of ones in the mask; null if there are too many.
Value Arithmetic::keep_bits(Value a, int64_t mask) {
  if (std::popcount(static_cast<uint64_t>(mask) ^ static_cast<uint64_t>(mask) << 1) > 4) return nullptr;
  Value sum = algebra_.zero();
  for (auto rest = static_cast<uint64_t>(mask); rest != 0;) {
    const unsigned low = std::countr_zero(rest), length = std::countr_one(rest >> low);
    if (low > kMaxModulusBits || (low + length < 64 && low + length > kMaxModulusBits)) return nullptr;
    const Value above = algebra_.quotient(a, power(low));
    if (low + length == 64) return algebra_.add(sum, algebra_.scale(above, {power(low)}));
    sum = algebra_.add(sum, algebra_.scale(algebra_.remainder(above, power(length)), {power(low)}));
    rest &= ~uint64_t{0} << (low + length);
  }
  return sum;
}

Value Arithmetic::bitwise_with_lanes(ir::Operation operation, Value a, Lanes mask) {
  LanePool& pool = algebra_.pool();
  // Below the unknown terms the bits are known, and the operation is exact there.
  if (const unsigned known = std::min(trailing_zeros_of_terms(a), kMaxModulusBits); known > 0) {
    const int64_t unit = power(known);
    const Lanes low = pool.binary(operation.op, pool.floor_mod(a->constant, unit), pool.floor_mod(mask, unit));
    const Value high = algebra_.quotient(a, unit);
    return algebra_.add(algebra_.scale(bitwise(operation, high, algebra_.constant(pool.floor_div(mask, unit))), {unit}),
                        algebra_.constant(low));
  }
  Value conjunction = mask.is_uniform() ? keep_bits(a, mask.offset) : nullptr;
  if (mask.range().within({-1, 0})) conjunction = algebra_.scale(a, pool.multiply(mask, {-1}));
  const Value other = algebra_.constant(mask);
  const bool is_small = mask.range().low >= 0 && mask.range().high < power(kMaxModulusBits);
  if (conjunction != nullptr && (operation.op == Op::And || !is_small || conjunction->is_concrete())) {
    if (operation.op == Op::And) return conjunction;
    return algebra_.subtract(algebra_.add(a, other), algebra_.scale(conjunction, {operation.op == Op::Or ? 1 : 2}));
  }
  if (!is_small) return opaque(operation, std::array{a, other});
  // Above the mask's highest bit nothing changes.
  const int64_t unit = static_cast<int64_t>(bits_up_to(mask.range().high)) + 1;
  const Value low = algebra_.remainder(a, unit);
  const Value mixed = unit == 2 && mask.is_uniform() && operation.op == Op::Xor
                          ? algebra_.remainder(algebra_.add(low, 1), 2)
                      : unit == 2 && mask.is_uniform() ? other
                                                       : algebra_.opaque({operation.op, 64, 64}, {low, other});
  return operation.op == Op::And ? mixed : algebra_.add(algebra_.scale(algebra_.quotient(a, unit), {unit}), mixed);
}

Value Arithmetic::bitwise(ir::Operation operation, Value a, Value b) {
  if (a->is_concrete()) std::swap(a, b);
  if (a->is_concrete()) return algebra_.constant(algebra_.pool().binary(operation.op, a->constant, b->constant));
  if (a == b) return operation.op == Op::Xor ? algebra_.zero() : a;
  // As a choice, a phase would double in size each time that it may flip.
  if (operation.op == Op::Xor && a->range.within({0, 1}) && b->range.within({0, 1}) && !b->is_concrete())
    return algebra_.remainder(algebra_.add(a, b), 2);
  if (a->range.within({0, 1}) && b->range.within({0, 1})) return apply_to_conditions(operation, std::array{a, b});
  if ((possible_bits(a) & possible_bits(b)) == 0) return operation.op == Op::And ? algebra_.zero() : algebra_.add(a, b);
  if (b->is_concrete()) return bitwise_with_lanes(operation, a, b->constant);
  const unsigned known = std::min({trailing_zeros_of_terms(a), trailing_zeros_of_terms(b), kMaxModulusBits});
  if (known == 0) {
    // A swizzle leaves alone what lies above its highest bit.
    if (is_swizzle(a)) std::swap(a, b);
    if (operation.op != Op::Xor || !is_swizzle(b) || is_swizzle(a)) return opaque(operation, std::array{a, b});
    const int64_t unit = static_cast<int64_t>(bits_up_to(b->range.high)) + 1;
    return algebra_.add(algebra_.scale(algebra_.quotient(a, unit), {unit}),
                        algebra_.opaque({Op::Xor, 64, 64}, {algebra_.remainder(a, unit), b}));
  }
  const int64_t unit = power(known);
  const Value high = bitwise(operation, algebra_.quotient(a, unit), algebra_.quotient(b, unit));
  return algebra_.add(algebra_.scale(high, {unit}),
                      bitwise(operation, algebra_.remainder(a, unit), algebra_.remainder(b, unit)));
}

Value Arithmetic::apply_to_conditions(ir::Operation operation, std::span<const Value> operands) {
  const Value a = operands[0], b = operands.back();
  switch (operation.op) {
    case Op::And: return algebra_.both(a, b);
    case Op::Or: return algebra_.either(a, b);
    case Op::Xor: return algebra_.select(b, algebra_.negate(a), a);
    case Op::Eq: return algebra_.select(b, a, algebra_.negate(a));
    case Op::ZExt: return a;
    case Op::SExt: return algebra_.scale(a, {-1});
    case Op::Select: {
      const Value wrapped = as_ring_step(algebra_, a, operands[1], b);
      return wrapped != nullptr ? wrapped : algebra_.select(a, operands[1], b);
    }
    default: return opaque(operation, operands);
  }
}

/// Where the operands are known but for one condition, both outcomes can be computed. Null otherwise.
Value Arithmetic::apply_by_cases(ir::Operation operation, std::span<const Value> operands) {
  const Atom* choice = nullptr;
  std::array<std::array<Lanes, 3>, 2> cases;
  for (size_t i = 0; i < operands.size(); ++i) {
    cases[0][i] = cases[1][i] = operands[i]->constant;
    for (const Term& term : operands[i]->terms) {
      if (term.atom->range != Range{0, 1} || (choice != nullptr && choice != term.atom)) return nullptr;
      choice = term.atom;
      cases[1][i] = algebra_.pool().wrap(algebra_.pool().add(cases[0][i], term.coefficient),
                                         i == 0 ? operation.operand_width : 64);
      if (!operands[i]->range.within(Range::of_width(operation.operand_width))) return nullptr;
    }
  }
  const auto if_clear = algebra_.pool().evaluate(operation, std::span(cases[0]).first(operands.size()));
  if (!if_clear) return nullptr;
  if (choice == nullptr) return algebra_.constant(*if_clear);
  const auto if_set = algebra_.pool().evaluate(operation, std::span(cases[1]).first(operands.size()));
  return if_set ? algebra_.select(choice->value, algebra_.constant(*if_set), algebra_.constant(*if_clear)) : nullptr;
}

Value Arithmetic::apply_symbolic(ir::Operation operation, std::span<const Value> operands) {
  const Value a = operands[0], b = operands.back();
  switch (operation.op) {
    case Op::Shl: return algebra_.multiply(a, algebra_.opaque(operation, {algebra_.one(), few_bits(b)}));
    case Op::LShr:
    case Op::AShr: return shift_right(operation, a, b);
    case Op::SDiv:
    case Op::UDiv:
    case Op::SRem:
    case Op::URem: return divide(operation, a, b);
    case Op::And:
    case Op::Or:
    case Op::Xor: return bitwise(operation, a, b);
    case Op::SMin:
    case Op::SMax:
    case Op::UMin:
    case Op::UMax: return extreme(operation, a, b);
    case Op::Eq:
    case Op::SLt:
    case Op::ULt: return compare(operation, a, b);
    case Op::SExt: return as_signed(a, operation.operand_width);
    case Op::ZExt: return as_unsigned(a, operation.operand_width);
    case Op::Trunc: return operation.width == 1 ? algebra_.remainder(a, 2) : a;
    default: return opaque(operation, operands);
  }
}

Value Arithmetic::apply(ir::Operation operation, std::span<const Value> operands) {
  const unsigned width = operation.width;
  const Value a = operands[0], b = operands.back();
  if (operation.operand_width == 1) return wrap(apply_to_conditions(operation, operands), width);
  if (operation.op == Op::Add) return wrap(fold_padding(algebra_, algebra_.add(a, b)), width);
  if (operation.op == Op::Sub) return wrap(fold_padding(algebra_, algebra_.subtract(a, b)), width);
  if (operation.op == Op::Mul) return wrap(algebra_.multiply(a, b), width);
  if (operation.op == Op::SExt && is_concrete(a)) return a;
  if (operation.op == Op::ZExt && is_concrete(a) && a->range.low >= 0) return a;
  if (operation.op == Op::Trunc && width > 1) return wrap(a, width);
  const Value by_cases = apply_by_cases(operation, operands);
  return wrap(by_cases != nullptr ? by_cases : apply_symbolic(operation, operands), width);
}

}  // namespace syncprove::domain
