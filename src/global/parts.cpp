#include "global/parts.h"

#include <algorithm>

namespace syncprove::global {
namespace {

constexpr size_t kMaxParts = 4;

/// The terms of the launch that all the addresses have.
Value start_of(Polynomials& polynomials, const Part& part) {
  std::vector<domain::Term> terms = part[0]->address->terms;
  std::erase_if(terms, [&](const domain::Term& term) {
    return term.atom->level != domain::Level::Block || std::ranges::any_of(part, [&](const Place* place) {
             return std::ranges::count(place->address->terms, term) == 0;
           });
  });
  return polynomials.algebra.polynomial({}, std::move(terms));
}

/// Joins the parts that have one key. Empty unless a few are left.
template <class Key>
std::vector<Part> join_by(const std::vector<Part>& parts, Key key_of) {
  std::vector<Value> keys;
  std::vector<Part> joined;
  for (const Part& part : parts) {
    const Value key = key_of(part);
    const size_t index = std::ranges::find(keys, key) - keys.begin();
    if (index == kMaxParts) return {};
    if (index == keys.size()) {
      keys.push_back(key);
      joined.emplace_back();
    }
    joined[index].insert(joined[index].end(), part.begin(), part.end());
  }
  if (joined.size() == 1) joined.clear();
  return joined;
}

std::vector<Part> one_each(const Part& places) {
  std::vector<Part> parts;
  parts.reserve(places.size());
  for (const Place* place : places) parts.push_back({place});
  return parts;
}

/// A quotient grows with its dividend, which bounds it where no guard does.
void bound_quotients(Polynomials& polynomials, Value value, Conditions& facts) {
  domain::Algebra& algebra = polynomials.algebra;
  domain::for_each_atom(value, [&](const Atom* atom) {
    const auto split = atom->level != domain::Level::Block ? polynomials.split_of(atom) : std::nullopt;
    if (!split || split->quotient != atom->value || split->divisor->level != domain::Level::Block ||
        !polynomials.is_natural(facts, split->dividend) ||
        !polynomials.is_natural(facts, algebra.add(split->divisor, -1)))
      return;
    for (const Value most : polynomials.upper_bounds(facts, split->dividend)) {
      const Value largest = polynomials.split(most, split->divisor, 0).quotient;
      domain::add_condition(facts, algebra.non_negative(algebra.subtract(largest, atom->value)));
    }
  });
}

bool lies_before(Polynomials& polynomials, Layout& layout, const Part& low, const Part& high, bool may_require) {
  domain::Algebra& algebra = polynomials.algebra;
  const Value low_start = start_of(polynomials, low), high_start = start_of(polynomials, high);
  const Value distance = algebra.subtract(high_start, low_start);
  const auto is_past_start = [&](const Place* place) {
    return polynomials.is_natural(layout.with_conditions(place->facts), algebra.subtract(place->address, high_start));
  };
  const auto ends_in_time = [&](const Place* place) {
    Conditions facts = layout.with_conditions(place->facts);
    const Value offset = algebra.subtract(place->address, low_start);
    if (polynomials.is_natural(facts, algebra.subtract(distance, algebra.add(offset, place->bytes)))) return true;
    if (!may_require) return false;
    bound_quotients(polynomials, offset, facts);
    return std::ranges::any_of(polynomials.upper_bounds(facts, offset), [&](Value most) {
      return layout.require_start(distance, algebra.add(most, place->bytes), *place);
    });
  };
  const size_t required = layout.entries.size();
  if (!distance->is(0) &&
      std::ranges::all_of(distance->terms, [](const domain::Term& term) { return term.coefficient.offset > 0; }) &&
      std::ranges::all_of(high, is_past_start) && std::all_of(low.rbegin(), low.rend(), ends_in_time))
    return true;
  layout.entries.resize(required);
  return false;
}

}  // namespace

std::vector<Part> find_parts(Polynomials& polynomials, const Part& places) {
  return join_by(one_each(places), [&](const Part& part) { return start_of(polynomials, part); });
}

std::vector<Part> find_arrays(Polynomials& polynomials, const Translator& translator, const Part& places) {
  const auto depends_on_block = [&](const Atom* atom) {
    return std::ranges::any_of(translator.block, [&](Value index) {
      return !index->is_concrete() && domain::mentions(atom->value, index->atom());
    });
  };
  const auto share_of = [&](const Part& part) { return polynomials.terms_where(part[0]->address, depends_on_block); };
  return join_by(join_by(one_each(places), share_of), [&](const Part& part) { return start_of(polynomials, part); });
}

bool are_apart(Polynomials& polynomials, Layout& layout, const Part& first, const Part& second, bool may_require) {
  return lies_before(polynomials, layout, first, second, may_require) ||
         lies_before(polynomials, layout, second, first, may_require);
}

}  // namespace syncprove::global
