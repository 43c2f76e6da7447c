#include "ordering/strides.h"

#include <numeric>
#include <tuple>

namespace syncprove::ordering {
namespace {

using domain::Atom;
using domain::Level;
using domain::Range;
using domain::Term;
using domain::Value;

constexpr uint64_t kLargestBound = uint64_t{1} << 60;

struct Stride {
  uint64_t step;
  Range range;
};

/// The atom's range, narrowed by the conditions that compare it with a known number.
Range bounded_range(const Atom* atom, const domain::Conditions& conditions) {
  Range range = atom->range;
  for (const Value condition : conditions) {
    const bool positive = condition->atom() != nullptr;
    const Atom* test = positive ? condition->atom() : condition->negated_atom();
    if (test == nullptr || test->kind != Atom::Kind::NonNegative || test->operands[0]->terms != atom->value->terms)
      continue;
    const Range limit = test->operands[0]->constant.range() * Range{-1, -1};
    range = range.meet(positive ? Range{limit.low, INT64_MAX} : Range{INT64_MIN, (limit + Range{-1, -1}).high});
  }
  return range.low <= range.high ? range : atom->range;
}

template <class Visit>
void for_each_leftover(Value first, Value second, Level shared, Visit visit) {
  auto other = first->terms.begin();
  for (const Term& term : second->terms) {
    for (; other != first->terms.end() && other->atom->id < term.atom->id; ++other) visit(*other, 0);
    const bool common = other != first->terms.end() && other->atom == term.atom && term.atom->level <= shared &&
                        other->coefficient.table == term.coefficient.table && term.coefficient.level() <= shared;
    if (!common) {
      visit(term, 1);
    } else if (const uint64_t difference =
                   static_cast<uint64_t>(term.coefficient.offset) - other++->coefficient.offset) {
      visit(Term{term.atom, {static_cast<int64_t>(difference)}}, 1);
    }
  }
  for (; other != first->terms.end(); ++other) visit(*other, 0);
}

}  // namespace

bool has_known_offsets(Value address) {
  // Within this distance, two addresses cannot meet by wrapping round.
  constexpr uint64_t kMaxOffset = uint64_t{1} << 24;
  return address->constant.range().largest_magnitude() < kMaxOffset &&
         std::all_of(address->terms.begin(), address->terms.end(), [](const Term& term) {
           return term.atom->level == Level::Block && term.coefficient.is_uniform();
         });
}

std::vector<Term> leftover_terms(Value first, Value second, Level shared) {
  std::vector<Term> terms;
  for_each_leftover(first, second, shared, [&](const Term& term, size_t) { terms.push_back(term); });
  return terms;
}

std::vector<Window> overlap_windows(const std::array<domain::Party, 2>& pair, Level shared) {
  std::vector<Window> windows;
  for (const domain::Party& party : pair) {
    if (party.address == nullptr || party.address->constant.range().largest_magnitude() > kLargestBound) return windows;
  }
  std::vector<Stride> strides;
  for_each_leftover(pair[0].address, pair[1].address, shared, [&](const Term& term, size_t side) {
    const Range range = bounded_range(term.atom, pair[side].conditions) * term.coefficient.range();
    strides.push_back({term.coefficient.gcd(), side == 0 ? range : range * Range{-1, -1}});
  });
  std::sort(strides.begin(), strides.end(), [](const Stride& a, const Stride& b) {
    return std::tuple(a.step, a.range.low, a.range.high) < std::tuple(b.step, b.range.low, b.range.high);
  });
  // The terms with the smallest steps widen the window, and the others give its modulus. Every such cut is valid.
  Range reach{1 - pair[1].bytes, pair[0].bytes - 1};
  for (size_t cut = 0; cut <= strides.size(); ++cut) {
    uint64_t modulus = 0;
    for (size_t i = cut; i < strides.size(); ++i) modulus = std::gcd(modulus, strides[i].step);
    const Range clipped = modulus == 0 ? reach.meet({-int64_t{kLargestBound} * 3, int64_t{kLargestBound} * 3}) : reach;
    const bool useful = modulus == 0 ? (reach.has_low() || reach.has_high()) && clipped.low <= clipped.high
                                     : modulus < kLargestBound && reach.largest_magnitude() < kLargestBound &&
                                           static_cast<uint64_t>(reach.high - reach.low) + 1 < modulus;
    if (useful) windows.push_back({clipped.low, clipped.high - clipped.low, static_cast<int64_t>(modulus)});
    if (cut < strides.size()) reach = reach + strides[cut].range;
  }
  std::stable_sort(windows.begin(), windows.end(), [](const Window& a, const Window& b) { return a.width < b.width; });
  return windows;
}

}  // namespace syncprove::ordering
