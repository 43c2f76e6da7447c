// Conditions. A comparison and its opposite share one atom, so that two tests of one thing are seen to agree.
#include "domain/algebra.h"

namespace syncprove::domain {
namespace {

using Kind = Atom::Kind;

bool leads_with_minus(Value a) { return a->terms[0].coefficient.range().high <= 0; }

/// The atom if `a` takes just two values per lane, by whether that atom is 0 or 1.
const Atom* sole_condition(Value a) {
  return a->terms.size() == 1 && a->terms[0].atom->range == Range{0, 1} ? a->terms[0].atom : nullptr;
}

/// Whether the value is a multiple of a count and the condition is `count > 0`, as after a loop that may be skipped.
bool vanishes_unless(Value condition, Value value) {
  const Atom* test = condition->atom();
  if (test == nullptr || test->kind != Kind::NonNegative || value->terms.size() != 1 || !value->constant.is(0))
    return false;
  const Atom* count = value->terms[0].atom;
  return count->range.low == 0 && test->operands[0]->constant.is(-1) && test->operands[0]->terms == count->value->terms;
}

}  // namespace

Value Algebra::non_negative(Value a) {
  if (a->range.low >= 0 || a->range.high < 0) return a->range.low >= 0 ? one_ : zero_;
  if (a->is_concrete()) return constant(pool_.binary(ir::Op::SLt, {-1}, a->constant));
  if (const Atom* choice = sole_condition(a)) {
    return select(choice->value, non_negative(constant(pool_.add(a->constant, a->terms[0].coefficient))),
                  non_negative(constant(a->constant)));
  }
  a = divide_exactly(a, static_cast<int64_t>(coefficient_gcd(a)));
  if (!a->constant.is_uniform()) {
    bool decided = true;
    for (unsigned lane = 0; decided && lane < pool_.size(); ++lane) {
      const Range range = a->range_in(lane);
      decided = range.low >= 0 || range.high < 0;
    }
    if (decided) return constant(pool_.generate([&](unsigned lane) { return a->range_in(lane).low >= 0 ? 1 : 0; }));
  }
  if (leads_with_minus(a)) return negate(compound(Kind::NonNegative, {add(scale(a, {-1}), -1)}, {0, 1}));
  return compound(Kind::NonNegative, {a}, {0, 1});
}

Value Algebra::is_zero(Value a) {
  if (a->range.low > 0 || a->range.high < 0) return zero_;
  if (a->is_concrete()) return constant(pool_.binary(ir::Op::Eq, a->constant, {0}));
  if (a->range.low == 0) return negate(non_negative(add(a, -1)));
  if (a->range.high == 0) return non_negative(a);
  if (const Atom* choice = sole_condition(a)) {
    return select(choice->value, is_zero(constant(pool_.add(a->constant, a->terms[0].coefficient))),
                  is_zero(constant(a->constant)));
  }
  const auto common = static_cast<int64_t>(coefficient_gcd(a));
  if (common > 1)
    return both(is_zero(constant(pool_.floor_mod(a->constant, common))), is_zero(divide_exactly(a, common)));
  return compound(Kind::Zero, {leads_with_minus(a) ? scale(a, {-1}) : a}, {0, 1});
}

Value Algebra::negate(Value condition) {
  if (condition->negation == nullptr) condition->negation = subtract(one_, condition);
  return condition->negation;
}

Value Algebra::all(const std::vector<Value>& conditions) {
  Conditions parts;
  for (const Value condition : conditions) add_condition(parts, condition);
  Lanes lanes{1};
  std::erase_if(parts, [&](Value part) {
    if (part->is_concrete()) lanes = lanes.is(1) ? part->constant : pool_.binary(ir::Op::And, lanes, part->constant);
    return part->is_concrete();
  });
  if (lanes.is(0) || std::any_of(parts.begin(), parts.end(), [&](Value part) { return holds(parts, negate(part)); })) {
    return zero_;
  }
  add_condition(parts, constant(lanes));
  if (parts.size() <= 1) return parts.empty() ? one_ : parts[0];
  return compound(Kind::All, std::move(parts), {0, 1});
}

Value Algebra::select(Value condition, Value if_true, Value if_false) {
  if (condition == one_ || if_true == if_false) return if_true;
  if (condition == zero_) return if_false;
  const bool all_concrete = condition->is_concrete() && if_true->is_concrete() && if_false->is_concrete();
  if (!all_concrete && if_true->range.within({0, 1}) && if_false->range.within({0, 1})) {
    if (if_false == zero_ || if_true == zero_)
      return if_false == zero_ ? both(condition, if_true) : both(negate(condition), if_false);
    if (if_true == one_ || if_false == one_)
      return if_true == one_ ? either(condition, if_false) : either(negate(condition), if_true);
    return either(both(condition, if_true), both(negate(condition), if_false));
  }
  if (condition->negated_atom() != nullptr) return select(negate(condition), if_false, if_true);
  const Value difference = subtract(if_true, if_false);
  if (vanishes_unless(condition, difference)) return if_true;
  // A single product keeps long sums from doubling in length at every choice.
  return add(if_false, condition->is_concrete() || difference->terms.size() <= 1 ? multiply(condition, difference)
                                                                                 : product({condition, difference}));
}

const LaneMask& Algebra::possible_lanes(Value condition) {
  if (condition == one_) return pool_.all();
  if (condition->possible_lanes != nullptr) return *condition->possible_lanes;
  const bool positive = condition->atom() != nullptr;
  const Atom* atom = positive ? condition->atom() : condition->negated_atom();
  LaneMask lanes = pool_.all();
  if (atom != nullptr && atom->kind == Kind::All) {
    if (!positive) lanes = {};
    for (const Value part : atom->operands) {
      lanes = positive ? lanes & possible_lanes(part) : lanes | possible_lanes(negate(part));
    }
  } else if (atom != nullptr && atom->is_condition() && !atom->operands[0]->constant.is_uniform()) {
    lanes = lanes.where([&](unsigned lane) {
      const Range range = atom->operands[0]->range_in(lane);
      if (atom->kind == Kind::NonNegative) return positive ? range.high >= 0 : range.low < 0;
      return !positive || (range.low <= 0 && range.high >= 0);
    });
  } else if (atom == nullptr) {
    lanes = lanes.where([&](unsigned lane) { return condition->range_in(lane).high > 0; });
  }
  return *(condition->possible_lanes = &lane_masks_.emplace_back(lanes));
}

}  // namespace syncprove::domain
