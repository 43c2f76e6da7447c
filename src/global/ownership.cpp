#include "global/ownership.h"

#include <algorithm>
#include <numeric>

namespace syncprove::global {
namespace {

using domain::Level;
using domain::Term;

constexpr size_t kMaxComponents = 48;
constexpr size_t kMaxPitches = 10;
constexpr int kMaxRequirements = 6;
constexpr uint64_t kLargestOffset = uint64_t{1} << 40;

void add_once(std::vector<Value>& values, Value value) {
  if (std::ranges::count(values, value) == 0) values.push_back(value);
}

}  // namespace

Decoder::Decoder(Polynomials& polynomials, const Translator& translator, Layout& layout, const Places& places,
                 std::vector<const Place*> chosen, bool in_one_block)
    : polynomials_(polynomials),
      algebra_(polynomials.algebra),
      translator_(translator),
      layout_(layout),
      places_(places),
      chosen_(std::move(chosen)) {
  if (in_one_block) known_ = places.of_block;
  // Aligned accesses overlap only in whole multiples of the smallest.
  int64_t unit = INT64_MAX;
  for (const Place* place : chosen_) unit = std::min(unit, place->is_aligned ? place->bytes : 1);
  Component addresses;
  for (const Place* place : chosen_) {
    addresses.values.push_back(place->address);
    addresses.slack.push_back(place->bytes - unit);
  }
  add(std::move(addresses));
}

bool Decoder::is_known(const Atom* atom) const {
  return atom->level == Level::Block || known_.contains(atom) ||
         (atom->kind != Atom::Kind::Symbol &&
          std::ranges::all_of(atom->operands, [&](Value operand) { return is_known(operand); }));
}

bool Decoder::is_known(Value value) const {
  return std::ranges::all_of(value->terms, [&](const Term& term) { return is_known(term.atom); });
}

Value Decoder::known_part(Value value) {
  return algebra_.add(polynomials_.terms_where(value, [&](const Atom* atom) { return is_known(atom); }),
                      value->constant.offset);
}

Kinship Decoder::kinship() const {
  const auto all_known = [&](const auto& values) {
    return std::ranges::all_of(values, [&](Value value) { return is_known(value); });
  };
  if (is_impossible_) return Kinship::NoCollision;
  return !all_known(translator_.block) ? Kinship::Unknown
         : all_known(places_.digits)   ? Kinship::SameThread
                                       : Kinship::SameBlock;
}

void Decoder::add(Component component) {
  const auto is_same = [&](const Component& other) {
    return other.values == component.values && other.slack == component.slack;
  };
  if (components_.size() < kMaxComponents && std::ranges::none_of(components_, is_same))
    components_.push_back(std::move(component));
}

/// A component that is one unknown, in every place the same, tells that unknown.
bool Decoder::learn_from(const Component& component) {
  const Value first = component.values[0], unknown = algebra_.subtract(first, known_part(first));
  if (unknown->terms.size() != 1 || unknown->terms[0].atom->kind == Atom::Kind::Product) return false;
  const auto step = static_cast<int64_t>(domain::magnitude(unknown->terms[0].coefficient.offset));
  // The fields of one record differ by constants that are less than its size.
  domain::Range offsets{0, 0};
  for (size_t i = 0; i < chosen_.size(); ++i) {
    const std::optional<int64_t> offset = algebra_.subtract(component.values[i], first)->scalar();
    if (!offset) return false;
    offsets = offsets.hull({*offset, *offset + component.slack[i]});
  }
  return offsets.high - offsets.low < step && known_.insert(unknown->terms[0].atom).second;
}

/// As under `if (blockIdx.x == 0)`.
bool Decoder::learn_fixed(Value index, Value last) {
  if (is_known(index)) return false;
  const auto holds_in_all = [&](Value condition) {
    return std::ranges::all_of(chosen_,
                               [&](const Place* place) { return polynomials_.proves(place->facts, condition); });
  };
  if (!holds_in_all(algebra_.less(index, algebra_.one())) &&
      !holds_in_all(algebra_.non_negative(algebra_.subtract(index, last))))
    return false;
  known_.insert(index->atom());
  return true;
}

/// As under `if (blockIdx.x + gridDim.x * blockIdx.y == 0)`.
void Decoder::learn_equations() {
  for (const Value fact : chosen_[0]->facts) {
    const Value room = natural_number_of(algebra_, fact);
    const bool is_equation = fact->atom() != nullptr && fact->atom()->kind == Atom::Kind::Zero;
    const Value zero = is_equation                                ? fact->atom()->operands[0]
                       : room != nullptr && room->range.high == 0 ? algebra_.scale(room, {-1})
                                                                  : nullptr;
    if (zero != nullptr && !is_known(zero) && translator_.is_of_block(zero) &&
        std::ranges::all_of(chosen_, [&](const Place* place) { return domain::holds(place->facts, fact); }))
      share(zero);
  }
}

void Decoder::learn_from_ticket() {
  const Draw& first = chosen_[0]->draw;
  const auto is_alike = [&](const Place* place) {
    return place->draw.counter == first.counter && place->draw.number == first.number;
  };
  if (first.counter == nullptr || !std::ranges::all_of(chosen_, is_alike) || !agree(first.number, first.number) ||
      !agree(first.counter, first.counter))
    return;
  for (const Value index : translator_.block) known_.insert(index->atom());
  if (std::ranges::any_of(chosen_, [](const Place* place) { return place->draw.is_broadcast; })) return;
  for (const Value digit : places_.digits) known_.insert(digit->atom());
}

/// `(i + k) % n` tells `i` if that is less than `n`.
void Decoder::undo_rotation(std::span<const Polynomials::Split> splits) {
  const Value start = known_part(splits[0].dividend);
  Component indices{{}, std::vector<int64_t>(splits.size())};
  for (size_t i = 0; i < splits.size(); ++i) {
    indices.values.push_back(algebra_.subtract(splits[i].dividend, start));
    if (splits[i].divisor->is_concrete() || !fits(i, indices.values[i], 0, splits[i].divisor, false)) return;
  }
  add(std::move(indices));
}

/// A quotient and its remainder tell the dividend.
bool Decoder::rejoin_divisions() {
  const size_t count = components_.size();
  const auto exact = [](const Component& component) {
    return std::ranges::count(component.slack, 0) == std::ssize(component.slack);
  };
  // Whether the values are told, up to a known term that all places share; `rest` gets what else a component holds.
  const auto find = [&](const std::vector<Value>& parts, std::vector<Value>& rest) {
    rest.assign(parts.size(), algebra_.zero());
    if (std::ranges::count(parts, parts[0]) == std::ssize(parts) && is_known(parts[0])) return true;
    for (size_t c = count; c-- > 0;) {
      bool holds = exact(components_[c]) && parts[0]->terms.size() == 1;
      for (size_t i = 0; holds && i < parts.size(); ++i) {
        rest[i] = algebra_.subtract(components_[c].values[i], parts[i]);
        holds = !parts[i]->is_concrete() && !domain::mentions(rest[i], parts[i]->terms[0].atom);
      }
      if (holds) return true;
    }
    return false;
  };
  for (size_t c = 0; c < count; ++c) {
    std::vector<Polynomials::Split> splits;
    for (const Value value : components_[c].values) {
      for (const Term& term : value->terms) {
        const auto split = (term.coefficient.is(1) || known_.contains(term.atom)) && term.atom->level != Level::Block
                               ? polynomials_.split_of(term.atom)
                               : std::nullopt;
        if (!split || !is_known(split->divisor) || (!splits.empty() && split->divisor != splits[0].divisor)) continue;
        splits.push_back(*split);
        break;
      }
    }
    if (splits.size() != chosen_.size() || is_known(splits[0].dividend)) continue;
    std::vector<Value> quotients, remainders, above, below;
    for (const Polynomials::Split& split : splits) {
      quotients.push_back(split.quotient);
      remainders.push_back(split.remainder);
    }
    if (!find(remainders, below)) continue;
    if (!find(quotients, above)) {
      if (std::ranges::count(below, algebra_.zero()) == std::ssize(below)) undo_rotation(splits);
      continue;
    }
    Component joined{{}, std::vector<int64_t>(splits.size())};
    for (size_t i = 0; i < splits.size(); ++i)
      joined.values.push_back(
          algebra_.add(algebra_.add(splits[i].dividend, below[i]), algebra_.multiply(splits[i].divisor, above[i])));
    add(std::move(joined));
  }
  return components_.size() > count;
}

/// The run-time stride between the copies of an unrolled loop, or null.
Value Decoder::distance_of_copies(const Component& component) {
  std::vector<Value> common;
  int64_t step = 0;
  for (const Value value : component.values) {
    for (const Term& term : algebra_.subtract(value, component.values[0])->terms) {
      if (term.atom->level != Level::Block) return nullptr;
      const std::vector<Value> factors = factors_of(term.atom);
      if (step == 0) common = factors;
      // A factor that is 0 or 1 only says whether a row is skipped.
      std::erase_if(common, [&](Value factor) {
        return std::ranges::count(factors, factor) == 0 || factor->range.within({0, 1});
      });
      step = std::gcd(step, term.coefficient.offset);
    }
  }
  Value distance = algebra_.constant(step);
  for (const Value factor : common) distance = algebra_.multiply(distance, factor);
  return common.empty() || chosen_.size() <= 2 ? nullptr : distance;
}

/// What unknowns are multiplied by: the strides that are known only at run time, and then constants, the largest first.
std::vector<Value> Decoder::pitches_of(const Component& component) {
  std::vector<Value> strides, sums, pitches;
  std::set<int64_t, std::greater<>> steps;
  for (const Value value : component.values) {
    std::map<Value, Value> by_unknown;
    for (const Term& term : value->terms) {
      if (is_known(term.atom)) continue;
      Value stride = algebra_.one(), unknown = algebra_.one();
      for (const Value factor : factors_of(term.atom)) {
        Value& side = is_known(factor) ? stride : unknown;
        side = algebra_.multiply(side, factor);
      }
      if (stride->terms.size() == 1) add_once(strides, stride);
      steps.insert(static_cast<int64_t>(domain::magnitude(term.coefficient.offset)));
      Value& sum = by_unknown.try_emplace(unknown, algebra_.zero()).first->second;
      sum = algebra_.add_multiple(sum, stride, term.coefficient);
    }
    for (const auto& [unknown, sum] : by_unknown) {
      if (sum->terms.size() + (sum->constant.is(0) ? 0 : 1) > 1) add_once(sums, sum);
    }
  }
  std::ranges::sort(sums, domain::by_id);
  std::ranges::stable_sort(strides, {}, [](Value stride) { return stride->size; });
  for (const Value stride : strides) {
    int64_t step = 0;
    for (const Value value : component.values) {
      const Value rows = polynomials_.divide(value, stride).quotient;
      for (const Term& term : rows->terms) step = std::gcd(step, term.coefficient.offset);
      step = std::gcd(step, rows->constant.offset);
    }
    if (step != 0) pitches.push_back(algebra_.scale(stride, {step}));
  }
  pitches.insert(pitches.begin(), sums.begin(), sums.end());
  if (const Value distance = distance_of_copies(component)) add_once(pitches, distance);
  int64_t common = 0;
  for (const int64_t step : steps) {
    if (common = std::gcd(common, step); common > 1) add_once(pitches, algebra_.constant(common));
  }
  // The copies of an unrolled loop are rows with no unknown.
  int64_t distance = 0;
  for (const Value value : component.values) {
    if (domain::magnitude(value->constant.offset) < kLargestOffset &&
        domain::magnitude(component.values[0]->constant.offset) < kLargestOffset)
      distance = std::gcd(distance, value->constant.offset - component.values[0]->constant.offset);
  }
  if (distance > 1 && chosen_.size() > 2) add_once(pitches, algebra_.constant(distance));
  pitches.resize(std::min(pitches.size(), kMaxPitches));
  return pitches;
}

bool Decoder::fits(size_t place, Value column, int64_t slack, Value pitch, bool may_require) {
  const Conditions facts = layout_.with_conditions(chosen_[place]->facts);
  const Value end = algebra_.add(column, slack + 1);
  if (!polynomials_.is_natural(facts, column)) return false;
  if (polynomials_.is_natural(facts, algebra_.subtract(pitch, end))) return true;
  return may_require && std::ranges::any_of(polynomials_.upper_bounds(facts, column), [&](Value most) {
           return layout_.require(pitch, algebra_.add(most, slack + 1), *chosen_[place]);
         });
}

bool Decoder::split_at(size_t index, Value pitch, bool may_require) {
  const Component whole = components_[index];
  //       What all places have in common, such as the pointer, makes no difference.
  const Value common = polynomials_.terms_where(whole.values[0], [&](const Atom* atom) {
    const Term& term = *std::ranges::find(whole.values[0]->terms, atom, &Term::atom);
    return is_known(atom) &&
           std::ranges::all_of(whole.values, [&](Value other) { return std::ranges::count(other->terms, term) > 0; });
  });
  Component rows{{}, std::vector<int64_t>(chosen_.size())}, columns{{}, whole.slack};
  for (const Value value : whole.values) {
    const auto [row, column] = polynomials_.divide(algebra_.subtract(value, common), pitch);
    rows.values.push_back(row);
    columns.values.push_back(column);
  }
  // Any start will do for the columns, if it is the same for all places.
  const Value first = columns.values[0], own = algebra_.subtract(first, known_part(first));
  std::vector<Value> starts{algebra_.zero()};
  int64_t lowest = INT64_MAX;
  for (const Value column : columns.values) lowest = std::min(lowest, column->range.low);
  if (domain::magnitude(lowest) < kLargestOffset) add_once(starts, algebra_.constant(lowest));
  add_once(starts, known_part(first));
  if (own->range.high <= 0 && !own->is(0))
    add_once(starts, algebra_.add(algebra_.subtract(known_part(first), pitch), whole.slack[0] + 1));
  for (const Value start : starts) {
    Component high = rows, low = columns;
    const size_t required = layout_.entries.size();
    bool holds = true;
    for (size_t i = 0; holds && i < chosen_.size(); ++i) {
      Value column = algebra_.subtract(low.values[i], start);
      if (const std::optional<int64_t> step = pitch->scalar()) {
        const int64_t least =
            domain::magnitude(column->range.low) < kLargestOffset ? column->range.low : column->constant.offset;
        const int64_t carry = domain::floor_div(least, *step);
        high.values[i] = algebra_.add(high.values[i], carry);
        column = algebra_.add(column, -carry * *step);
      } else if (column->range.high < 0) {
        // It counts back from the end of the row before.
        high.values[i] = algebra_.add(high.values[i], -1);
        column = algebra_.add(column, pitch);
      }
      low.values[i] = column;
      holds = fits(i, column, whole.slack[i], pitch, may_require);
    }
    if (holds) {
      components_[index].is_split = true;
      add(std::move(high));
      add(std::move(low));
      return true;
    }
    layout_.entries.resize(required);
  }
  return false;
}

bool Decoder::split(size_t index, bool may_require) {
  std::vector<Value> pitches = pitches_of(components_[index]);
  if (may_require) {
    // With a free choice of conditions, the outermost stride is most likely that of the last index of the block.
    const auto rank = [&](Value pitch) {
      const Value rows = polynomials_.divide(components_[index].values[0], pitch).quotient;
      int outermost = 0;
      for (int axis = 0; axis < 3; ++axis)
        outermost = (rows->symbols & translator_.block[axis]->symbols) != 0 ? axis + 1 : outermost;
      const auto is_bounded = [&](const Term& term) {
        return !polynomials_.upper_bounds(chosen_[0]->facts, term.atom->value).empty();
      };
      // A block takes a tile of rows or columns, but a whole sample of a batch.
      const bool is_whole = outermost > 0 && rows->atom() != nullptr && !pitch->is_concrete() &&
                            pitch->terms[0].coefficient.offset <= chosen_[0]->bytes;
      return std::tuple(!pitch->is_concrete(), !std::ranges::all_of(rows->terms, is_bounded), is_whole, outermost,
                        pitch->size);
    };
    // A rank may change as the work runs out, which a sort must not see.
    std::map<Value, decltype(rank(nullptr))> ranks;
    for (const Value pitch : pitches) {
      if (pitches.size() > 1) ranks.try_emplace(pitch, rank(pitch));
    }
    std::ranges::stable_sort(pitches, std::greater<>(), [&](Value pitch) { return ranks.at(pitch); });
  }
  return std::ranges::any_of(pitches, [&](Value pitch) { return split_at(index, pitch, may_require); });
}

Conditions Decoder::collision(domain::Substitution& twin, Value also_renamed) {
  std::set<const Atom*> renamed;
  const auto rename = [&](const Atom* atom) {
    if (atom->kind == Atom::Kind::Symbol && !is_known(atom) && renamed.insert(atom).second)
      twin.replace(atom, polynomials_.twin_of(atom));
  };
  const Place& second = *chosen_.back();
  for (const Value value : {second.address, also_renamed}) domain::for_each_atom(value, rename);
  for (const Value digit : places_.digits) rename(digit->atom());
  for (const Value index : translator_.block) domain::for_each_atom(index, rename);
  for (const Value fact : second.facts) domain::for_each_atom(fact, rename);
  for (const Component& component : components_) domain::for_each_atom(component.values.back(), rename);
  Conditions facts = layout_.with_conditions(chosen_[0]->facts);
  for (const Value fact : second.facts) domain::add_condition(facts, twin(fact));
  for (const Component& component : components_) {
    if (component.is_split) continue;
    const Value distance = algebra_.subtract(twin(component.values.back()), component.values[0]);
    if (component.slack[0] == 0 && component.slack.back() == 0) {
      domain::add_condition(facts, algebra_.is_zero(distance));
    } else {
      domain::add_condition(facts, algebra_.non_negative(algebra_.add(distance, component.slack.back())));
      domain::add_condition(facts, algebra_.less(distance, algebra_.constant(component.slack[0] + 1)));
    }
  }
  polynomials_.spend(4 * facts.size());
  return facts;
}

bool Decoder::agree(Value first, Value second) {
  if (first == second && is_known(first)) return true;
  if (chosen_.size() > 2) return false;
  domain::Substitution twin(algebra_);
  const Conditions facts = collision(twin, second);
  return polynomials_.proves(facts, algebra_.equal(first, twin(second)));
}

bool Decoder::is_at_most(size_t side, Value own, Value other) {
  if (chosen_.size() > 2) return false;
  domain::Substitution twin(algebra_);
  const Conditions facts = collision(twin, side == 0 ? other : own);
  const Value room = side == 0 ? algebra_.subtract(twin(other), own) : algebra_.subtract(other, twin(own));
  return polynomials_.proves(facts, algebra_.non_negative(room));
}

bool Decoder::meets(size_t side, const Conditions& facts) {
  return std::ranges::all_of(
      facts, [&](Value fact) { return polynomials_.proves((side == 0 ? chosen_[0] : chosen_.back())->facts, fact); });
}

void Decoder::share(Value value) {
  if (value->atom() != nullptr && value->atom()->kind == Atom::Kind::Symbol)
    known_.insert(value->atom());
  else
    add({std::vector(chosen_.size(), value), std::vector<int64_t>(chosen_.size())});
}

void Decoder::compare_pair(Kinship goal) {
  domain::Substitution twin(algebra_);
  const Conditions facts = collision(twin, algebra_.zero());
  is_impossible_ = chosen_.size() == 2 && polynomials_.are_contradictory(facts);
  if (is_impossible_) return;
  const auto is_same = [&](Value value) {
    return !is_known(value) && polynomials_.proves(facts, algebra_.equal(value, twin(value)));
  };
  std::vector<Value> same;
  std::ranges::copy_if(translator_.block, std::back_inserter(same), is_same);
  for (const Value index : same) known_.insert(index->atom());
  if (kinship() == Kinship::SameBlock && goal > Kinship::SameBlock && is_same(places_.thread)) {
    for (const Value digit : places_.digits) known_.insert(digit->atom());
  }
}

Kinship Decoder::settle(Kinship goal) {
  for (size_t before = SIZE_MAX; before != known_.size() + components_.size();) {
    before = known_.size() + components_.size();
    for (size_t i = 0; i < components_.size() && kinship() < goal; ++i) {
      if (!learn_from(components_[i]) && !components_[i].is_split) split(i, false);
    }
    if (kinship() >= goal) break;
    if (before != known_.size() + components_.size() || rejoin_divisions()) continue;
    learn_equations();
    learn_from_ticket();
    for (unsigned axis = 0; axis < 3; ++axis)
      learn_fixed(translator_.block[axis], algebra_.add(translator_.grid[axis], -1));
    for (const Value digit : places_.digits) learn_fixed(digit, algebra_.constant(digit->range.high));
    if (before == known_.size() + components_.size() && chosen_.size() <= 2) compare_pair(goal);
  }
  return kinship();
}

bool Decoder::run_until(const std::function<bool()>& is_done, Kinship goal) {
  const std::vector<Component> components = components_;
  const std::set<const Atom*> known = known_;
  const size_t required = layout_.entries.size();
  for (int round = 0; round < kMaxRequirements; ++round) {
    size_t index = 0;
    while (index < components_.size() && (components_[index].is_split || !split(index, true))) ++index;
    if (index == components_.size()) break;
    settle(goal);
    if (is_done()) return true;
  }
  layout_.entries.resize(required);
  components_ = components;
  known_ = known;
  is_impossible_ = false;
  return false;
}

Kinship Decoder::run(Kinship goal, bool may_require) {
  if (settle(goal) < goal && may_require) run_until([&] { return kinship() >= goal; }, goal);
  return kinship();
}

}  // namespace syncprove::global
