#include "values/induction.h"

#include <numeric>

#include "domain/substitution.h"

namespace syncprove::values {
namespace {

using domain::Algebra;
using domain::Arithmetic;
using domain::Atom;
using domain::Range;

constexpr int kMaxGuesses = 3;
constexpr int kMaxRangeChanges = 2;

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
  symbol_ = algebra.fresh_symbol(spec_);
  return top_ = arithmetic.wrap(
             algebra.add(arithmetic.as_signed(start_, width_), algebra.scale(symbol_, {static_cast<int64_t>(stride_)})),
             width_);
}

bool Induction::confirm_formula(Algebra& algebra, Arithmetic& arithmetic, Value next) {
  const auto at = [&](Value value, Value counter) {
    return arithmetic.wrap(domain::substitute(algebra, value, counter_, counter), width_);
  };
  if (next == at(top_, algebra.add(counter_->value, 1))) return true;
  const Value step = arithmetic.wrap(algebra.subtract(next, top_), width_);
  const bool may_guess = guesses_++ < kMaxGuesses;
  // A stage index also looks linear until it wraps, and then its step depends on the counter.
  if (may_guess && width_ > 1 && is_invariant(step)) {
    step_ = step;
    formula_ = nullptr;
  } else if (may_guess && next->birth == counter_->birth && step_ == nullptr && formula_ == nullptr &&
             at(next, algebra.constant(-1)) == start_) {
    formula_ = at(next, algebra.add(counter_->value, -1));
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
  uint64_t stride = std::gcd(stride_, distance->constant.gcd());
  for (const domain::Term& term : distance->terms) stride = std::gcd(stride, term.coefficient.gcd());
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
    const Value step = algebra.subtract(index, symbol_);
    if (const Atom* atom = symbol(); atom != nullptr && step->index_width <= 64 && !domain::mentions(step, atom))
      steps.push_back({atom, step});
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

bool Induction::confirm(Algebra& algebra, Arithmetic& arithmetic, Value next, std::vector<Step>& steps) {
  if (form_ == Form::Formula) return confirm_formula(algebra, arithmetic, next);
  if (form_ == Form::Symbol) return confirm_symbol(algebra, arithmetic, next, steps);
  if (is_invariant(next)) return true;
  give_up_exact_values();
  return false;
}

}  // namespace syncprove::values
