#include "global/polynomials.h"

#include <algorithm>
#include <numeric>

namespace syncprove::global {
namespace {

using domain::Level;
using domain::Term;

constexpr int kMaxFactoring = 3;
constexpr int kMaxEliminations = 6;
constexpr size_t kMaxBounds = 3;
/// A range that is wider than this is that of a register, and says nothing of a layout.
constexpr int64_t kLargestExtent = int64_t{1} << 24;
constexpr uint64_t kStepsPerRewrite = 4, kStepsPerSearch = 20'000;

int64_t gcd_of_terms(Value value) {
  int64_t gcd = 0;
  for (const Term& term : value->terms) gcd = std::gcd(gcd, term.coefficient.offset);
  return gcd;
}

int64_t coefficient_of(Value value, const Atom* atom) {
  const auto found = std::ranges::find(value->terms, atom, &Term::atom);
  return found == value->terms.end() ? 0 : found->coefficient.offset;
}

void add_bound(std::vector<Value>& bounds, Value bound) {
  if (bounds.size() < kMaxBounds && std::ranges::count(bounds, bound) == 0) bounds.push_back(bound);
}

}  // namespace

std::vector<Value> factors_of(const Atom* atom) {
  if (atom->kind != Atom::Kind::Product) return {atom->value};
  std::vector<Value> factors;
  for (const Value operand : atom->operands) {
    const std::vector<Value> inner = operand->atom() != nullptr ? factors_of(operand->atom()) : std::vector{operand};
    factors.insert(factors.end(), inner.begin(), inner.end());
  }
  return factors;
}

Value natural_number_of(domain::Algebra& algebra, Value condition) {
  const Atom* test = condition->atom() != nullptr ? condition->atom() : condition->negated_atom();
  if (test == nullptr || test->kind != Atom::Kind::NonNegative) return nullptr;
  return condition->atom() != nullptr ? test->operands[0] : algebra.subtract(algebra.constant(-1), test->operands[0]);
}

void Polynomials::restart(uint64_t limit) {
  earlier_work_ += work();
  work_limit = limit;
  for (auto& [key, unknowns] : unknowns_) unknowns.used = 0;
}

Value Polynomials::unknown(domain::Range range, Level level, uint64_t hint, uint8_t index_width) {
  auto& [all, used] = unknowns_[{hint, range.low, range.high, level, index_width}];
  if (used == all.size()) all.push_back(algebra.lasting_symbol({range, level, {}, index_width}));
  return all[used++];
}

Value Polynomials::twin_of(const Atom* symbol) {
  Value& twin = twins_[symbol];
  if (twin == nullptr) twin = algebra.lasting_symbol(domain::Algebra::spec_of(*symbol));
  return twin;
}

Value Polynomials::flatten(Value value) {
  Value sum = value;
  for (const Term& term : value->terms) {
    if (term.atom->kind != Atom::Kind::Product) continue;
    std::vector<Value> factors = factors_of(term.atom);
    if (factors.size() == term.atom->operands.size()) continue;
    std::ranges::sort(factors, domain::by_id);
    Value product = algebra.one();
    for (const Value factor : factors) product = algebra.multiply(product, factor);
    sum = algebra.add_multiple(sum, algebra.subtract(product, term.atom->value), term.coefficient);
  }
  return sum;
}

Polynomials::Division Polynomials::divide(Value value, Value divisor) {
  spend(kStepsPerRewrite + value->terms.size());
  const auto [known, is_new] = divisions_.try_emplace({value->id, divisor->id});
  if (!is_new) return known->second;
  const auto weight = [](const Term& term) {
    return std::tuple(term.atom->level, factors_of(term.atom).size(), term.atom->id);
  };
  const Term lead =
      divisor->is_concrete() ? Term{nullptr, divisor->constant} : std::ranges::max(divisor->terms, {}, weight);
  Value quotient = algebra.zero();
  for (const Term& term : value->terms) {
    std::vector<Value> factors = factors_of(term.atom);
    const auto take = [&](Value factor) {
      const auto found = std::ranges::find(factors, factor);
      if (found == factors.end()) return false;
      factors.erase(found);
      return true;
    };
    if (term.coefficient.offset % lead.coefficient.offset != 0 ||
        (lead.atom != nullptr && !std::ranges::all_of(factors_of(lead.atom), take)))
      continue;
    Value part = algebra.constant(term.coefficient.offset / lead.coefficient.offset);
    for (const Value factor : factors) part = algebra.multiply(part, factor);
    quotient = algebra.add(quotient, part);
  }
  return known->second = {quotient, flatten(algebra.subtract(value, algebra.multiply(divisor, quotient)))};
}

Polynomials::Split Polynomials::split(Value dividend, Value divisor, uint8_t width) {
  if (const int64_t number = divisor->scalar().value_or(0); number > 0 && (width == 0 || dividend->range.low >= 0))
    return {dividend, divisor, algebra.quotient(dividend, number), algebra.remainder(dividend, number)};
  if (width == 0 || (dividend->range.low >= 0 && divisor->range.low >= 0)) width = 64;
  const auto apply = [&](ir::Op op, Value x, Value by) { return algebra.opaque({op, width, width}, {x, by}); };
  Split result{dividend, divisor, apply(ir::Op::SDiv, dividend, divisor), apply(ir::Op::SRem, dividend, divisor)};
  // `x / a / b` is `x / (a * b)`, and `x % (a * b) % a` is `x % a`.
  const Atom* inner = dividend->atom();
  if (inner == nullptr || inner->kind != Atom::Kind::Opaque || inner->operation.width != width) return result;
  if (inner->operation.op == ir::Op::SDiv)
    result.quotient = apply(ir::Op::SDiv, inner->operands[0], algebra.multiply(inner->operands[1], divisor));
  if (inner->operation.op == ir::Op::SRem && !divisor->is(0) && divide(inner->operands[1], divisor).rest->is(0))
    result.remainder = apply(ir::Op::SRem, inner->operands[0], divisor);
  return result;
}

std::optional<Polynomials::Split> Polynomials::split_of(const Atom* atom) {
  if (atom->kind == Atom::Kind::Quotient || atom->kind == Atom::Kind::Remainder)
    return atom->operands[0]->index_width <= 64
               ? std::optional(split(atom->operands[0], algebra.constant(atom->modulus), 0))
               : std::nullopt;
  const bool divides =
      atom->kind == Atom::Kind::Opaque && (atom->operation.op == ir::Op::SDiv || atom->operation.op == ir::Op::SRem);
  // One that may wrap has kept its `detail`.
  if (!divides || atom->operation.detail != 0) return std::nullopt;
  return split(atom->operands[0], atom->operands[1], atom->operation.width);
}

Value Polynomials::fold_remainders(Value value) {
  std::vector<const Atom*> quotients;
  for (const Term& term : value->terms) {
    for (const Value factor : factors_of(term.atom)) {
      if (factor->atom() != nullptr && factor->level != Level::Block && factor->atom()->kind != Atom::Kind::Symbol)
        quotients.push_back(factor->atom());
    }
  }
  std::ranges::sort(quotients, {}, &Atom::id);
  quotients.erase(std::unique(quotients.begin(), quotients.end()), quotients.end());
  const auto fold = [&](const Split& parts) {
    const Value excess =
        algebra.subtract(parts.dividend, algebra.add(algebra.multiply(parts.divisor, parts.quotient), parts.remainder));
    const Value folded = algebra.subtract(value, algebra.multiply(divide(value, parts.dividend).quotient, excess));
    if (folded->terms.size() <= value->terms.size()) value = folded;
  };
  std::vector<Split> done;
  for (const Atom* atom : quotients) {
    const std::optional<Split> parts = split_of(atom);
    if (!parts || parts->quotient != atom->value || parts->dividend->level == Level::Block) continue;
    // `x / (a * b)` is also the quotient of `x / a`.
    for (const Split& inner : done) {
      if (inner.dividend != parts->dividend || inner.divisor->is_concrete() || atom->kind != Atom::Kind::Opaque)
        continue;
      const auto [factor, rest] = divide(parts->divisor, inner.divisor);
      if (!rest->is(0) || factor->is_concrete()) continue;
      if (const Split outer = split(inner.quotient, factor, atom->operation.width); outer.quotient == parts->quotient)
        fold(outer);
    }
    fold(done.emplace_back(*parts));
  }
  return value;
}

/// With number = factor * multiple + rest, a least value of the multiple leaves a question of a lower degree.
bool Polynomials::is_natural_by_factor(const Conditions& facts, Value number, Value factor, int depth) {
  if (!is_natural(facts, factor, kMaxFactoring)) return false;
  const auto [multiple, rest] = divide(number, factor);
  std::vector<int64_t> leasts{1, 0};
  if (const int64_t low = multiple->range.low; low > -kLargestExtent && low < kLargestExtent) {
    std::erase_if(leasts, [&](int64_t least) { return least <= low; });
    leasts.insert(leasts.begin(), low);
  }
  for (const int64_t least : leasts) {
    // The multiple may have a common factor, which its least value then has too.
    const int64_t step = std::max<int64_t>(std::gcd(gcd_of_terms(multiple), multiple->constant.offset), 1);
    const int64_t reached = -domain::floor_div(-least, step) * step;
    if (is_natural(facts, algebra.add(multiple, -least), depth + 1) &&
        is_natural(facts, algebra.add_multiple(rest, factor, {reached}), depth + 1))
      return true;
  }
  return false;
}

bool Polynomials::is_natural(const Conditions& facts, Value number, int depth) {
  spend(kStepsPerRewrite);
  if (number->range.low >= 0 || examples_.refute_natural(facts, number)) return number->range.low >= 0;
  const Value condition = algebra.non_negative(number);
  if (condition->is_concrete()) return condition->is(1);
  if (is_out_of_work()) return false;
  if (solver.proves(facts, algebra.pool().all(), condition)) return true;
  number = algebra.quotient(number, gcd_of_terms(number));
  std::vector<Value> tried;
  for (const Term& term : number->terms) {
    if (term.atom->kind != Atom::Kind::Product || depth >= kMaxFactoring) continue;
    const Value factor =
        std::ranges::min(factors_of(term.atom), {}, [](Value one) { return std::pair(one->level, one->id); });
    if (std::ranges::count(tried, factor) > 0 || factor->atom() == nullptr) continue;
    tried.push_back(factor);
    if (is_natural_by_factor(facts, number, factor, depth)) return true;
  }
  if (depth > 0 || tried.empty() || number->level == Level::Block) return false;
  return std::ranges::any_of(upper_bounds(facts, algebra.scale(number, {-1})),
                             [&](Value most) { return is_natural(facts, algebra.scale(most, {-1}), 1); });
}

void Polynomials::bound_by_factor(const Conditions& facts, Value value, int depth, std::vector<Value>& bounds) {
  for (const Term& term : value->terms) {
    const std::vector<Value> factors = factors_of(term.atom);
    const auto stride = std::ranges::find(factors, Level::Block, &domain::Summary::level);
    if (term.atom->level == Level::Block || stride == factors.end() || (*stride)->atom() == nullptr) continue;
    if (!is_natural(facts, *stride, kMaxFactoring)) return;
    const auto [rows, column] = divide(value, *stride);
    // Columns that stay within their row make for the plainer bound.
    const Value pitch =
        algebra.scale(*stride, {std::max<int64_t>(std::gcd(gcd_of_terms(rows), rows->constant.offset), 1)});
    const int64_t unit = std::gcd(std::gcd(gcd_of_terms(column), column->constant.offset), gcd_of_terms(pitch));
    const Value last = algebra.add(pitch, -unit);
    const std::vector<Value> columns = !column->is(0) && is_natural(facts, algebra.subtract(last, column), 1)
                                           ? std::vector{last}
                                           : upper_bounds(facts, column, depth + 1);
    for (const Value row : upper_bounds(facts, rows, depth + 1)) {
      for (const Value most : columns) add_bound(bounds, algebra.add(algebra.multiply(row, *stride), most));
    }
    return;
  }
}

/// Adding a multiple of a number that is not negative can only raise the value. It helps if unknowns cancel.
void Polynomials::bound_by_facts(const Conditions& facts, Value value, int depth, std::vector<Value>& bounds) {
  const Value own = private_part(value);
  const Term last = own->terms.back();
  const auto step = [&](Value natural) {
    const int64_t factor = natural != nullptr ? coefficient_of(natural, last.atom) : 0;
    if (factor == 0 || last.coefficient.offset % factor != 0 || last.coefficient.offset / factor > 0) return;
    const Value raised = algebra.add_multiple(value, natural, {-last.coefficient.offset / factor});
    const auto is_old = [&](const Term& term) { return coefficient_of(own, term.atom) != 0; };
    if (bounds.size() >= kMaxBounds || !std::ranges::all_of(private_part(raised)->terms, is_old)) return;
    for (const Value bound : upper_bounds(facts, raised, depth + 1)) add_bound(bounds, bound);
  };
  // The newest facts are the guards of the access, and the oldest the extents of the launch.
  std::for_each(facts.rbegin(), facts.rend(), [&](Value fact) { step(natural_number_of(algebra, fact)); });
  const domain::Range range = last.atom->range;
  if (!bounds.empty()) return;
  if (range.high < kLargestExtent) step(algebra.subtract(algebra.constant(range.high), last.atom->value));
  if (range.low > -kLargestExtent) step(algebra.add(last.atom->value, -range.low));
}

/// An unrolled loop stays below its limit too, but only by reasoning about its remainder.
void Polynomials::bound_by_sizes(const Conditions& facts, Value value, std::vector<Value>& bounds) {
  const Value own = private_part(value), known = algebra.add(algebra.subtract(value, own), -value->constant.offset);
  const int64_t unit = std::gcd(gcd_of_terms(own), value->constant.offset);
  std::vector<Value> sizes;
  const auto collect = [&](const Atom* atom) {
    for (const Value operand : atom->operands) {
      for (const Term& term : operand->terms) {
        if (operand->level != Level::Block && term.atom->level == Level::Block &&
            term.atom->range.high > kLargestExtent)
          add_bound(sizes, term.atom->value);
      }
    }
  };
  domain::for_each_atom(own, collect);
  std::for_each(facts.rbegin(), facts.rend(), [&](Value fact) {
    if ((fact->symbols & own->symbols) != 0) domain::for_each_atom(fact, collect);
  });
  for (const Value size : sizes) {
    // The size may count something smaller than the steps of the loop.
    Value least = nullptr;
    for (int64_t step = unit; step > 0; step = step % 2 == 0 ? step / 2 : 0) {
      const Value bound = algebra.subtract(algebra.add_multiple(known, size, {step}), algebra.constant(step));
      if (!proves(facts, algebra.non_negative(algebra.subtract(bound, value)))) break;
      least = bound;
    }
    if (least != nullptr) add_bound(bounds, least);
  }
}

std::vector<Value> Polynomials::upper_bounds(const Conditions& facts, Value value, int depth) {
  spend(kStepsPerRewrite);
  if (value->level == Level::Block) return {value};
  std::vector<Value> bounds;
  std::vector<uint32_t> key;
  if (depth == 0) {
    key.push_back(value->id);
    for (const Value fact : facts) key.push_back(fact->id);
    if (const auto known = bounds_.find(key); known != bounds_.end()) return known->second;
    end_of_search_ = std::min(work() + kStepsPerSearch, work_limit);
  }
  if (depth > kMaxEliminations || work() > end_of_search_) return bounds;
  bound_by_factor(facts, value, depth, bounds);
  if (bounds.empty() && depth < 2) bound_by_sizes(facts, value, bounds);
  bound_by_facts(facts, value, depth, bounds);
  if (depth == 0 && !is_out_of_work()) bounds_.emplace(std::move(key), bounds);
  return bounds;
}

}  // namespace syncprove::global
