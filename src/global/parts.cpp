#include "global/parts.h"

#include <algorithm>

namespace syncprove::global {
namespace {

constexpr size_t kMaxParts = 4, kFewestCopies = 8;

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

Part merge_copies(Polynomials& polynomials, const Part& places, std::deque<Place>& merged) {
  if (places.size() < kFewestCopies) return places;
  domain::Algebra& algebra = polynomials.algebra;
  std::map<std::tuple<uint32_t, int64_t, bool, std::vector<uint32_t>>, std::map<int64_t, const Place*>> rows;
  for (const Place* place : places) {
    std::vector<uint32_t> facts;
    for (const Value fact : place->facts) facts.push_back(fact->id);
    if (place->draw.counter != nullptr) return places;
    const int64_t offset = place->address->constant.offset;
    rows[{algebra.add(place->address, -offset)->id, place->bytes, place->is_aligned, std::move(facts)}][offset] = place;
  }
  Part fewer;
  std::map<std::pair<int64_t, int64_t>, Value> counters;
  for (const auto& [key, row] : rows) {
    const int64_t count = std::ssize(row), first = row.begin()->first;
    const int64_t step = count > 1 ? std::next(row.begin())->first - first : 0;
    bool is_even = row.size() >= kFewestCopies;
    for (int64_t next = first; const auto& [offset, place] : row) is_even &= offset == std::exchange(next, next + step);
    if (!is_even) {
      for (const auto& [offset, place] : row) fewer.push_back(place);
      continue;
    }
    Value& counter = counters[{count, step}];
    if (counter == nullptr) counter = polynomials.unknown({0, count - 1}, domain::Level::Thread);
    Place& all = merged.emplace_back(*row.begin()->second);
    all.address = algebra.add_multiple(all.address, counter, {step});
    fewer.push_back(&all);
  }
  if (merged.empty()) return places;
  // Two would be taken for a pair.
  if (fewer.size() == 2) fewer.push_back(fewer[0]);
  return fewer;
}

bool are_apart(Polynomials& polynomials, Layout& layout, const Part& first, const Part& second, bool may_require) {
  std::array<std::deque<Place>, 2> merged;
  const Part a = merge_copies(polynomials, first, merged[0]), b = merge_copies(polynomials, second, merged[1]);
  return lies_before(polynomials, layout, a, b, may_require) || lies_before(polynomials, layout, b, a, may_require);
}

}  // namespace syncprove::global
