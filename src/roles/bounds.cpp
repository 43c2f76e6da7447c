#include "roles/bounds.h"

namespace syncprove::roles {

using domain::Atom;
using domain::Range;

const Atom* comparison_in(Value condition) {
  const Atom* atom = condition->atom() != nullptr ? condition->atom() : condition->negated_atom();
  const bool compares = atom != nullptr && (atom->kind == Atom::Kind::NonNegative || atom->kind == Atom::Kind::Zero);
  return compares && atom->level == domain::Level::Block ? atom : nullptr;
}

Bounds::Bounds(domain::Algebra& algebra, const Conditions& conditions) : algebra_(&algebra) {
  for (const Value condition : conditions) add(condition);
  for (auto& [id, entry] : entries_) {
    Range& range = entry.range;
    std::sort(entry.excluded.begin(), entry.excluded.end());
    for (const int64_t point : entry.excluded) range.low += range.low == point ? 1 : 0;
    std::reverse(entry.excluded.begin(), entry.excluded.end());
    for (const int64_t point : entry.excluded) range.high -= range.high == point ? 1 : 0;
    std::erase_if(entry.excluded,
                  [within = range](int64_t point) { return point < within.low || point > within.high; });
  }
}

void Bounds::add(Value condition) {
  const Atom* test = comparison_in(condition);
  if (test == nullptr) {
    // A number's lowest bit is a condition by itself.
    const Atom* bit = condition->atom() != nullptr ? condition->atom() : condition->negated_atom();
    const int64_t set = condition->atom() != nullptr ? 1 : 0;
    if (bit != nullptr && bit->kind == Atom::Kind::Remainder && bit->level == domain::Level::Block)
      entries_.try_emplace(bit->value->id, Entry{bit->value, {set, set}});
    return others_.push_back(condition);
  }
  const int64_t limit = -test->operands[0]->constant.offset;
  const Value sum = algebra_->add(test->operands[0], limit);
  Entry& entry = entries_.try_emplace(sum->id, Entry{sum, sum->range}).first->second;
  const bool holds = condition->atom() != nullptr;
  if (test->kind == Atom::Kind::NonNegative) {
    entry.range = entry.range.meet(holds ? Range{limit, INT64_MAX} : Range{INT64_MIN, limit - 1});
  } else if (holds) {
    entry.range = entry.range.meet({limit, limit});
  } else {
    entry.excluded.push_back(limit);
  }
}

Range Bounds::range_of(Value value) const {
  if (value->is_concrete() || value->level != domain::Level::Block) return value->range;
  // A comparison is kept with its terms divided by their common factor, and its first term positive.
  const Value terms = algebra_->add(value, -value->constant.offset);
  const Atom* test = comparison_in(algebra_->non_negative(algebra_->add(terms, terms->range.low >= 0 ? -1 : 0)));
  if (test == nullptr) return value->range;
  const Value sum = algebra_->add(test->operands[0], -test->operands[0]->constant.offset);
  const auto found = entries_.find(sum->id);
  if (found == entries_.end() || sum->terms[0].atom != terms->terms[0].atom) return value->range;
  const int64_t factor = terms->terms[0].coefficient.offset / sum->terms[0].coefficient.offset;
  if (algebra_->scale(sum, {factor}) != terms) return value->range;
  return found->second.range * Range{factor, factor} + value->constant.range();
}

std::optional<bool> Bounds::decide(Value condition) const {
  if (const auto number = condition->scalar()) return *number != 0;
  const Atom* test = comparison_in(condition);
  if (test == nullptr) {
    if (domain::holds(others_, condition)) return true;
    return domain::holds(others_, algebra_->negate(condition)) ? std::optional(false) : std::nullopt;
  }
  const int64_t limit = -test->operands[0]->constant.offset;
  const auto found = entries_.find(algebra_->add(test->operands[0], limit)->id);
  if (found == entries_.end()) return std::nullopt;
  const auto& [sum, range, excluded] = found->second;
  const bool affirms = condition->atom() != nullptr;
  if (test->kind == Atom::Kind::NonNegative)
    return range.low >= limit || range.high < limit ? std::optional((range.low >= limit) == affirms) : std::nullopt;
  if (range.low > limit || range.high < limit || std::count(excluded.begin(), excluded.end(), limit) > 0)
    return !affirms;
  return range.low == range.high ? std::optional(affirms) : std::nullopt;
}

Conditions Bounds::tightened() const {
  domain::Algebra& a = *algebra_;
  Conditions conditions = others_;
  for (const auto& [id, entry] : entries_) {
    const auto& [sum, range, excluded] = entry;
    if (range.has_low()) domain::add_condition(conditions, a.non_negative(a.add(sum, -range.low)));
    if (range.has_high()) domain::add_condition(conditions, a.negate(a.non_negative(a.add(sum, -range.high - 1))));
    for (const int64_t point : excluded) domain::add_condition(conditions, a.negate(a.is_zero(a.add(sum, -point))));
  }
  return conditions;
}

}  // namespace syncprove::roles
