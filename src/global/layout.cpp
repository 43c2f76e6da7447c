#include <fmt/format.h>

#include <algorithm>

#include "global/ownership.h"

namespace syncprove::global {
namespace {

constexpr size_t kMaxConditions = 64;
constexpr int64_t kSmall = 4, kLarge = 1 << 30;

}  // namespace

Conditions Layout::with_conditions(Conditions facts) const {
  for (const Entry& entry : entries) domain::add_condition(facts, entry.condition);
  return facts;
}

bool Layout::require(Value pitch, Value extent, const Place& place) {
  bool bounds_itself = false;
  domain::for_each_atom(pitch, [&](const Atom* atom) { bounds_itself |= domain::mentions(extent, atom); });
  return !bounds_itself && take(pitch, extent, place);
}

bool Layout::require_start(Value start, Value end, const Place& place) {
  domain::Algebra& algebra = polynomials_.algebra;
  const Value room = algebra.subtract(start, end);
  // One such as `n >= gridDim.x * n` would only switch blocks off. So a large argument must be able to meet it.
  const auto suffices = [&](const Atom* large) {
    domain::Substitution sample(algebra);
    domain::for_each_atom(room, [&](const Atom* atom) {
      if (atom->kind == Atom::Kind::Symbol) sample.replace(atom, algebra.constant(atom == large ? kLarge : kSmall));
    });
    return sample(room)->range.low >= 0;
  };
  bool can_be_met = false;
  domain::for_each_atom(start,
                        [&](const Atom* atom) { can_be_met |= translator_.is_parameter(atom) && suffices(atom); });
  return can_be_met && take(start, end, place);
}

bool Layout::take(Value pitch, Value extent, const Place& place) {
  domain::Algebra& algebra = polynomials_.algebra;
  const Value condition = algebra.non_negative(algebra.subtract(pitch, extent));
  //       A common factor, such as the size of an element, is left out.
  const Value natural = natural_number_of(algebra, condition);
  if (natural == nullptr || natural->level != domain::Level::Block || entries.size() == kMaxConditions ||
      translator_.excludes_sample(condition))
    return false;
  const Value larger =
      polynomials_.terms_where(natural, [&](const Atom* atom) { return domain::mentions(pitch, atom); });
  const std::string left = translator_.text(
                        larger->is(0) ? algebra.subtract(algebra.constant(natural->constant), natural) : larger),
                    right = translator_.text(larger->is(0) ? algebra.constant(natural->constant)
                                                           : algebra.subtract(larger, natural));
  if (left.empty() || right.empty()) return false;
  // A stride is an argument or a constant. The size of the grid follows from those.
  // A constant one can only be the room for one size.
  bool is_stride = pitch->is_concrete() && natural->terms.size() == 1 && natural->constant.offset > 1 &&
                   natural->terms[0].atom->kind != Atom::Kind::Product;
  domain::for_each_atom(pitch, [&](const Atom* atom) { is_stride |= translator_.is_parameter(atom); });
  const Conditions before = with_conditions(place.facts);
  Conditions after = before;
  domain::add_condition(after, condition);
  bool stops_work = polynomials_.are_contradictory(after);
  domain::for_each_atom(place.address, [&](const Atom* atom) {
    if (atom->kind != Atom::Kind::Symbol || atom->level == domain::Level::Block || stops_work) return;
    // As for a second trip, block or thread.
    const auto excludes_one = [&](Conditions facts) {
      for (Value& fact : facts) fact = domain::substitute(algebra, fact, atom, algebra.one());
      return polynomials_.are_contradictory(facts);
    };
    stops_work = excludes_one(after) && !excludes_one(before);
  });
  if (!is_stride || stops_work) return false;
  entries.push_back({condition, fmt::format("{} {} {}", left, larger->is(0) ? "<=" : ">=", right)});
  return true;
}

bool Layout::require_equal(Value parameter, Value size) {
  const std::string left = translator_.text(parameter), right = translator_.text(size);
  if (parameter->atom() == nullptr || !translator_.is_parameter(parameter->atom()) || right.empty()) return false;
  entries.push_back({polynomials_.algebra.equal(parameter, size), left + " == " + right});
  return true;
}

std::vector<std::string> Layout::texts() {
  std::vector<std::string> texts;
  for (size_t i = 0; i < entries.size();) {
    const Entry entry = entries[i];
    entries.erase(entries.begin() + static_cast<ptrdiff_t>(i));
    if (polynomials_.proves(with_conditions({}), entry.condition)) continue;
    entries.insert(entries.begin() + static_cast<ptrdiff_t>(i++), entry);
    texts.push_back(entry.text);
  }
  return texts;
}

}  // namespace syncprove::global
