#include "domain/rows.h"

#include <numeric>

namespace syncprove::domain {
namespace {

bool can_be_pitch(const Atom* atom) {
  return atom != nullptr && atom->level == Level::Block && atom->range != Range{0, 1};
}

/// The uniform atoms that are multiplied by something that differs between threads or iterations, the oldest first.
std::vector<const Atom*> find_pitches(Value first, Value second) {
  std::vector<const Atom*> found;
  const auto consider = [&](const Atom* atom) {
    if (can_be_pitch(atom) && std::ranges::count(found, atom) == 0) found.push_back(atom);
  };
  for (const Value address : {first, second}) {
    for (const Term& term : address->terms) {
      const std::vector<Value>& factors = term.atom->operands;
      if (term.atom->kind != Atom::Kind::Product) {
        if (!term.coefficient.is_uniform()) consider(term.atom);
      } else if (std::none_of(factors.begin(), factors.end(), [](Value factor) {
                   return factor->range == Range{0, 1};
                 })) {
        for (const Value factor : factors) consider(factor->atom());
      }
    }
  }
  std::ranges::sort(found, {}, [](const Atom* atom) { return std::pair(atom->birth, atom->id); });
  return found;
}

Value multiplier_of(Algebra& algebra, Value address, const Atom* pitch) {
  Value row = algebra.zero();
  for (const Term& term : address->terms) {
    std::vector<Value> factors =
        term.atom->kind == Atom::Kind::Product ? term.atom->operands : std::vector{term.atom->value};
    const auto found = std::find(factors.begin(), factors.end(), pitch->value);
    if (found == factors.end()) continue;
    factors.erase(found);
    Value rest = algebra.constant(term.coefficient);
    for (const Value factor : factors) rest = algebra.multiply(rest, factor);
    row = algebra.add(row, rest);
  }
  return row;
}

/// The constant part of a pitch such as `width + 1`, judged by how the column grows with the row. Any number is sound.
int64_t padding_of(Algebra& algebra, Value row, Value column) {
  for (const Term& term : row->terms) {
    const auto same = std::find_if(column->terms.begin(), column->terms.end(),
                                   [&](const Term& other) { return other.atom == term.atom; });
    if (term.coefficient.offset > 0)
      return same == column->terms.end() ? 0 : same->coefficient.offset / term.coefficient.offset;
  }
  for (unsigned lane = 1; lane < algebra.pool().size() && !row->constant.is_uniform(); ++lane) {
    if (const int64_t rise = row->constant[lane] - row->constant[0])
      return (column->constant[lane] - column->constant[0]) / rise;
  }
  return 0;
}

std::optional<RowLayout> read_as_rows(Algebra& algebra, Value first, Value second, const Atom* pitch) {
  RowLayout layout;
  uint64_t step = 0;
  int64_t padding = 0;
  for (const size_t side : {0, 1}) {
    const Value address = side == 0 ? first : second, row = layout.rows[side] = multiplier_of(algebra, address, pitch);
    layout.columns[side] = algebra.subtract(address, algebra.multiply(row, pitch->value));
    if (padding == 0) padding = padding_of(algebra, row, layout.columns[side]);
    step = std::gcd(step, row->constant.gcd());
    for (const Term& term : row->terms) step = std::gcd(step, term.coefficient.gcd());
  }
  if (step == 0 || step > INT32_MAX || magnitude(padding) > INT16_MAX) return std::nullopt;
  layout.pitch = algebra.add(pitch->value, padding);
  layout.step = static_cast<int64_t>(step);
  for (const size_t side : {0, 1})
    layout.columns[side] = algebra.subtract(layout.columns[side], algebra.scale(layout.rows[side], {padding}));
  return layout;
}

}  // namespace

std::vector<RowLayout> find_rows(Algebra& algebra, Value first, Value second, size_t most) {
  std::vector<RowLayout> layouts;
  if (first->index_width > 64 || second->index_width > 64) return layouts;
  const std::vector<const Atom*> pitches = find_pitches(first, second);
  for (size_t i = 0; i < std::min(pitches.size(), most); ++i) {
    if (const auto layout = read_as_rows(algebra, first, second, pitches[i])) layouts.push_back(*layout);
  }
  return layouts;
}

}  // namespace syncprove::domain
