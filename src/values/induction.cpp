#include "values/induction.h"

#include <numeric>

#include "domain/solver.h"
#include "domain/substitution.h"

namespace syncprove::values {
namespace {

using domain::Algebra;
using domain::Arithmetic;
using domain::Atom;
using domain::Range;

constexpr int kMaxGuesses = 3;
constexpr int kMaxRangeChanges = 2;
constexpr int64_t kLargestWindow = 1 << 16;
constexpr uint64_t kLargestFlip = 1 << 18;
constexpr int kMaxWindowsTried = 5;

uint64_t divisor_of(Value value) {
  uint64_t divisor = value->constant.gcd();
  for (const domain::Term& term : value->terms) divisor = std::gcd(divisor, term.coefficient.gcd());
  return divisor;
}

/// The start without its small unknown terms, which say where in its row it lies.
Value anchor_of(Algebra& algebra, Value start, bool keeps_offsets) {
  std::vector<domain::Term> terms = start->terms;
  std::erase_if(terms, [](const domain::Term& term) {
    return term.atom->provenance.shared == 0 && term.atom->range.largest_magnitude() < kLargestWindow;
  });
  return algebra.polynomial(keeps_offsets ? start->constant : domain::Lanes(), std::move(terms));
}

/// Null unless the value is a whole number of strides from the anchor.
Value index_from(Algebra& algebra, Value anchor, Value value, int64_t stride) {
  const Value distance = algebra.subtract(value, anchor);
  return stride > 0 && divisor_of(distance) % stride == 0 ? algebra.quotient(distance, stride) : nullptr;
}

/// The numbers next to those that the loop compares with.
std::set<int64_t> limits_in(Value next, Conditions known, uint32_t first_birth) {
  std::set<int64_t> limits;
  known.push_back(next);
  for (const Value value : known) {
    if (value->birth < first_birth) continue;
    domain::for_each_atom(value, [&](const Atom* atom) {
      if (atom->birth < first_birth || (atom->kind != Atom::Kind::Zero && atom->kind != Atom::Kind::NonNegative))
        return;
      const uint64_t size = atom->operands[0]->constant.range().largest_magnitude();
      if (size > 1 && size < kLargestWindow)
        limits.insert({static_cast<int64_t>(size) - 1, static_cast<int64_t>(size)});
    });
  }
  return limits;
}

bool is_zero(Algebra& algebra, Value value, const TurnFacts& facts) {
  return facts.proves(algebra.one(), algebra.is_zero(value));
}

/// The sum of all earlier steps, if each undoes the one before, as when a pointer flips between two buffers; else null.
Value sum_of_alternating(Algebra& algebra, Value step, const Atom* counter, const TurnFacts& facts) {
  const auto at = [&](Value turn) { return domain::substitute(algebra, step, counter, turn); };
  if (step->birth != counter->birth || step->range.largest_magnitude() > kLargestFlip) return nullptr;
  const Value twice = algebra.subtract(at(algebra.zero()), step);
  return divisor_of(twice) % 2 == 0 && is_zero(algebra, algebra.add(step, at(algebra.add(counter->value, 1))), facts)
             ? algebra.quotient(twice, 2)
             : nullptr;
}

void note_step(Algebra& algebra, const Atom* symbol, Value next, std::vector<Step>& steps) {
  if (symbol == nullptr) return;
  const Value step = algebra.subtract(next, symbol->value);
  if (step->index_width <= 64 && !domain::mentions(step, symbol)) steps.push_back({symbol, step});
}

bool grows_by_factor(Value next, const Atom* symbol, uint64_t stride) {
  return std::any_of(next->terms.begin(), next->terms.end(), [&](const domain::Term& term) {
    if (term.atom == symbol) return term.coefficient.range().largest_magnitude() > stride;
    const auto is_choice = [](Value factor) { return factor->range.within({0, 1}); };
    return term.atom->kind == Atom::Kind::Product && domain::mentions(term.atom->value, symbol) &&
           std::none_of(term.atom->operands.begin(), term.atom->operands.end(), is_choice);
  });
}

}  // namespace

void Induction::enter(Value start, const Atom* counter) {
  start_ = start;
  counter_ = counter;
  formula_ = nullptr;
  guesses_ = 0;
}

Value Induction::begin_pass(Algebra& algebra, Arithmetic& arithmetic) {
  if (form_ == Form::Finite) return nullptr;
  if (form_ == Form::Formula) {
    if (formula_ != nullptr || step_ == nullptr) return top_ = formula_ != nullptr ? formula_ : start_;
    return top_ = arithmetic.wrap(algebra.add(start_, algebra.multiply(step_, counter_->value)), width_);
  }
  if (is_unrelated_to_start()) {
    spec_ = {Range::of_width(width_), std::max(spec_.level, start_->level), spec_.provenance | start_->provenance, 255,
             spec_.has_data};
    return top_ = symbol_ = algebra.fresh_symbol(spec_);
  }
  first_ = arithmetic.as_signed(start_, width_);
  if (const Value top = window_ ? begin_in_window(algebra) : nullptr) return top_ = arithmetic.wrap(top, width_);
  origin_ = first_;
  symbol_ = algebra.fresh_symbol(spec_);
  return top_ = arithmetic.wrap(algebra.add(origin_, algebra.scale(symbol_, {static_cast<int64_t>(stride_)})), width_);
}

Value Induction::begin_in_window(Algebra& algebra) {
  origin_ = anchor_of(algebra, first_, window_->keeps_offsets);
  const Value index = index_from(algebra, origin_, first_, window_->stride);
  if (index == nullptr || !index->range.within(window_->range)) {
    window_.reset();
    may_have_window_ = false;
    return nullptr;
  }
  symbol_ = algebra.fresh_symbol({window_->range, std::max(spec_.level, index->level),
                                  spec_.provenance | index->provenance, 32, spec_.has_data || index->has_data});
  return algebra.add(origin_, algebra.scale(symbol_, {window_->stride}));
}

bool Induction::confirm_window(Algebra& algebra, Value next, const TurnFacts& facts, std::vector<Step>& steps) {
  const Value index = index_from(algebra, origin_, next, window_->stride);
  if (index == nullptr || index->level > symbol_->level ||
      (index->provenance | symbol_->provenance) != symbol_->provenance ||
      !facts.proves(algebra.one(), lies_within(algebra, index, window_->range))) {
    window_.reset();
    may_have_window_ = false;
    return false;
  }
  note_step(algebra, symbol_->atom(), index, steps);
  return true;
}

std::optional<Induction::Window> Induction::find_window(Algebra& algebra, Value next, const TurnFacts& facts) const {
  if (symbol() == nullptr) return std::nullopt;
  const std::set<int64_t> limits = limits_in(next, facts.known, counter_->birth);
  const Value top = algebra.add(origin_, algebra.scale(symbol_, {static_cast<int64_t>(stride_)}));
  for (const bool keeps_offsets : {true, false}) {
    const Value anchor = anchor_of(algebra, first_, keeps_offsets);
    if (!keeps_offsets && (first_->constant.is(0) || !anchor->is(0))) break;
    const uint64_t stride = std::gcd(stride_, divisor_of(algebra.subtract(first_, anchor)));
    const auto index_of = [&](Value value) { return index_from(algebra, anchor, value, static_cast<int64_t>(stride)); };
    const Value start = index_of(first_), before = index_of(top), after = index_of(next);
    if (start == nullptr || before == nullptr || after == nullptr || start->range.largest_magnitude() > kLargestWindow)
      continue;
    if (!domain::mentions(after, symbol())) {
      const std::optional<Range> reach =
          after->range.largest_magnitude() < kLargestWindow
              ? std::optional(domain::proved_range(algebra, after,
                                                   [&](Value claim) { return facts.proves(algebra.one(), claim); })
                                  .hull(start->range))
              : std::nullopt;
      if (reach && reach->low < reach->high && !before->range.within(*reach))
        return Window{keeps_offsets, static_cast<int64_t>(stride), *reach};
      continue;
    }
    std::set<int64_t> highs = limits;
    highs.insert({start->range.high, std::min(after->range.high, kLargestWindow)});
    int tried = 0;
    for (const int64_t high : highs) {
      const Range range{std::min<int64_t>(start->range.low, 0), high};
      if (high < start->range.high || high <= range.low || high >= kLargestWindow || before->range.within(range))
        continue;
      if (++tried > kMaxWindowsTried) break;
      if (facts.proves(lies_within(algebra, before, range), lies_within(algebra, after, range)))
        return Window{keeps_offsets, static_cast<int64_t>(stride), range};
    }
  }
  return std::nullopt;
}

bool Induction::confirm_formula(Algebra& algebra, Arithmetic& arithmetic, Value next, const TurnFacts& facts) {
  const auto at = [&](Value value, Value counter) {
    return arithmetic.wrap(domain::substitute(algebra, value, counter_, counter), width_);
  };
  const Value expected = at(top_, algebra.add(counter_->value, 1));
  if (next == expected || (alternates_ && is_zero(algebra, algebra.subtract(next, expected), facts))) return true;
  const Value step = arithmetic.wrap(algebra.subtract(next, top_), width_);
  const bool may_guess = guesses_++ < kMaxGuesses;
  // A stage index also looks linear until it wraps, and then its step depends on the counter.
  if (may_guess && width_ > 1 && is_invariant(step)) {
    step_ = step;
    formula_ = nullptr;
  } else if (may_guess && next->birth == counter_->birth && step_ == nullptr && formula_ == nullptr &&
             at(next, algebra.constant(-1)) == start_) {
    formula_ = at(next, algebra.add(counter_->value, -1));
  } else if (const Value sum =
                 may_guess && places_shared_ ? sum_of_alternating(algebra, step, counter_, facts) : nullptr) {
    alternates_ = true;
    step_ = nullptr;
    formula_ = arithmetic.wrap(algebra.add(start_, sum), width_);
  } else {
    form_ = places_shared_ || (start_->is_concrete() && next->birth <= counter_->birth) ? Form::Finite : Form::Symbol;
  }
  return false;
}

bool Induction::confirm_symbol(Algebra& algebra, Arithmetic& arithmetic, Value next, std::vector<Step>& steps) {
  if (is_unrelated_to_start()) {
    const domain::SymbolSpec before = spec_;
    spec_ = {spec_.range, std::max(spec_.level, next->level), spec_.provenance | next->provenance, 255,
             spec_.has_data || next->has_data};
    return spec_ == before;
  }
  multiplies_ = symbol() != nullptr && grows_by_factor(next, symbol(), stride_);
  if (multiplies_) return false;
  const Value distance = algebra.subtract(arithmetic.as_signed(next, width_), arithmetic.as_signed(start_, width_));
  uint64_t stride = std::gcd(stride_, divisor_of(distance));
  if (stride > INT32_MAX) stride = 1;
  if (stride == 0) return true;
  const Value index = algebra.quotient(distance, static_cast<int64_t>(stride));
  const domain::SymbolSpec wider{spec_.range.hull(index->range),
                                 std::max(spec_.level, index->level),
                                 spec_.provenance | index->provenance,
                                 std::max(spec_.index_width, index->index_width),
                                 spec_.has_data || index->has_data,
                                 false,
                                 false,
                                 spec_.is_cut || index->is_cut};
  if (stride == stride_ && wider == spec_) {
    note_step(algebra, symbol(), index, steps);
    return true;
  }
  const Range before = spec_.range;
  spec_ = wider;
  stride_ = stride;
  if (wider.range != before && ++range_changes_ >= kMaxRangeChanges) {
    spec_.range = {wider.range.low < before.low ? INT64_MIN : before.low,
                   wider.range.high > before.high ? INT64_MAX : before.high};
  }
  return false;
}

bool Induction::confirm(Algebra& algebra, Arithmetic& arithmetic, Value next, const TurnFacts& facts,
                        std::vector<Step>& steps) {
  if (form_ == Form::Formula) return confirm_formula(algebra, arithmetic, next, facts);
  if (form_ == Form::Symbol) {
    if (window_) return confirm_window(algebra, arithmetic.as_signed(next, width_), facts, steps);
    if (!confirm_symbol(algebra, arithmetic, next, steps)) return false;
    if (places_shared_ && may_have_window_ && symbol() != nullptr)
      window_ = find_window(algebra, arithmetic.as_signed(next, width_), facts);
    return !window_;
  }
  if (is_invariant(next)) return true;
  give_up_exact_values();
  return false;
}

}  // namespace syncprove::values
