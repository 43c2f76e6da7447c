#include "domain/solver.h"

#include <bit>
#include <map>
#include <tuple>

#include "domain/names.h"
#include "domain/rows.h"

namespace syncprove::domain {
namespace {

using Kind = Atom::Kind;

/// Bounds beyond this say little and make elimination slow.
constexpr uint64_t kLargestUsefulBound = uint64_t{1} << 28;
/// A question about overflow needs them all the same.
constexpr uint64_t kLargestRegisterBound = uint64_t{1} << 40;
constexpr size_t kMaxVariables = 64;
constexpr size_t kMaxMultiples = 10;
constexpr size_t kMaxPitches = 3;
constexpr size_t kMaxRelatedFacts = 64;

/// a * x + b * y + constant. An inequality whose numbers grow too large becomes 0 >= 0.
Linear sum(int64_t a, const Linear& x, int64_t b, const Linear& y, int64_t constant) {
  auto form = Linear::combine(a, x, b, y);
  if (form) form->constant += constant;
  return form.value_or(Linear());
}

/// After a thousand loops to one bound, each has left a fact. The oldest are about the launch, the newest about here.
Conditions nearest_facts(const Conditions& known, uint64_t symbols) {
  Conditions related = related_conditions(known, symbols);
  if (related.size() > kMaxRelatedFacts)
    related.erase(related.begin() + kMaxRelatedFacts / 4, related.end() - 3 * kMaxRelatedFacts / 4);
  return related;
}

/// Past this much work on one kernel, a condition is judged by its own form. That leaves enough to finish the analysis.
constexpr uint64_t kMaxWorkOnFacts = 15'000'000;

}  // namespace

/// How hard one query tries.
struct Effort {
  uint64_t largest_bound = kLargestUsefulBound;
  size_t choices = 24;
  int depth = 4;
  uint64_t work = 40'000;  ///< Past this, the remaining choices are ignored
  bool multiplies = false;
};
constexpr Effort kOnRegisters{kLargestRegisterBound};
constexpr Effort kOnProducts{kLargestRegisterBound, 40, 8, 400'000, true};

class Query {
 public:
  Query(Algebra& algebra, const std::array<Party, 2>& parties, Level shared, uint64_t& work, Effort effort = {})
      : algebra_(algebra), parties_(parties), shared_(shared), effort_(effort), work_(work) {}

  LaneRelation solve() {
    Case root;
    if (parties_[0].address != nullptr && parties_[1].address != nullptr) require_overlap(root);
    for (const unsigned party : {0U, 1U}) {
      // The newest conditions are the most likely to matter, should there be too many.
      const Conditions& conditions = parties_[party].conditions;
      std::for_each(conditions.rbegin(), conditions.rend(), [&](Value condition) { require(root, condition, party); });
    }
    explore(std::move(root), 0);
    return std::move(result_);
  }

 private:
  /// At least one of the alternatives holds.
  struct Choice {
    std::vector<Value> conditions;
    unsigned party;
    std::vector<LinearSystem> systems;  ///< Instead of conditions, for a choice that involves both parties

    size_t size() const { return conditions.size() + systems.size(); }
  };

  /// product = factor * count, where both parties share the factor.
  struct Multiple {
    const Atom* factor;
    Linear count;
    Linear product;
  };

  struct Case {
    LinearSystem system;
    std::vector<Multiple> multiples;
    std::vector<Choice> choices;
    std::vector<uint32_t> defined;                     ///< Variables
    std::vector<std::pair<Value, unsigned>> required;  ///< Conditions, with their party
    bool contradictory = false;
  };

  unsigned owner(Level level, unsigned party) const { return level <= shared_ ? 0 : party; }

  /// Multiples of one table share a parameter, so that `tid`, `4 tid` and `-tid` can cancel.
  std::pair<uint32_t, int64_t> parameter(const LaneTable* table, unsigned party) {
    std::vector<LaneRelation::Parameter>& parameters = result_.parameters_;
    const auto [primitive, factor] = algebra_.pool().factorize(table);
    party = owner(table->level, party);
    size_t index = 0;
    while (index < parameters.size() && (parameters[index].table != primitive || parameters[index].party != party))
      ++index;
    if (index == parameters.size()) parameters.push_back({primitive, party});
    return {LinearSystem::kFirstParameter + index, factor};
  }

  /// With a `scale`, the variable stands for the atom times those per-lane numbers.
  uint32_t variable(Case& into, const Atom* atom, Lanes scale, unsigned party) {
    party = owner(std::max(atom->level, scale.level()), party);
    const auto key = std::tuple(atom->id, scale.offset, scale.is_uniform() ? 0 : scale.table->id, party);
    const uint32_t index = variables_.try_emplace(key, variables_.size()).first->second;
    if (std::ranges::count(into.defined, index) > 0) return index;
    into.defined.push_back(index);
    has_condition_as_number_ |= atom->range.within({0, 1});
    const Range range = atom->range * scale.range();
    if (magnitude(range.low) < effort_.largest_bound) into.system.non_negative.push_back({-range.low, {{index, 1}}});
    if (magnitude(range.high) < effort_.largest_bound) into.system.non_negative.push_back({range.high, {{index, -1}}});
    if (scale.is(1) && index < kMaxVariables) define(into, *atom, party);
    if (effort_.multiplies && index < kMaxVariables) note_multiples(into, *atom, scale, party, index);
    return index;
  }

  void note_multiples(Case& into, const Atom& atom, Lanes scale, unsigned party, uint32_t index) {
    if (atom.index_width > 64 || (atom.kind != Kind::Product && scale.is(1))) return;
    const std::vector<Value> factors = atom.kind == Kind::Product ? atom.operands : std::vector{atom.value};
    if (std::ranges::any_of(factors, [](Value one) { return one->range == Range{0, 1}; })) return;
    for (size_t i = 0; i < factors.size() && into.multiples.size() < kMaxMultiples; ++i) {
      if (factors[i]->atom() == nullptr || factors[i]->level > shared_) continue;
      Value rest = algebra_.constant(scale);
      for (size_t j = 0; j < factors.size(); ++j) rest = j == i ? rest : algebra_.multiply(rest, factors[j]);
      const auto factor = linearize(into, factors[i], party), count = linearize(into, rest, party);
      if (!factor || !count) continue;
      const Multiple own{factors[i]->atom(), *count, {0, {{index, 1}}}};
      for (const Multiple& other : into.multiples) {
        if (other.factor == own.factor) compare_multiples(into, *factor, own, other);
      }
      compare_multiples(into, *factor, own, {});
      into.multiples.push_back(own);
    }
  }

  /// Two multiples of a natural number are equal, or lie at least that number apart.
  void compare_multiples(Case& into, const Linear& factor, const Multiple& a, const Multiple& b) const {
    const auto counts = Linear::combine(1, a.count, -1, b.count),
               products = Linear::combine(1, a.product, -1, b.product);
    if (!counts || !products || into.choices.size() >= effort_.choices) return;
    into.choices.push_back({{},
                            0,
                            {{{}, {*counts, *products}},
                             {{factor, sum(1, *counts, 0, {}, -1), sum(1, *products, -1, factor, 0)}},
                             {{factor, sum(-1, *counts, 0, {}, -1), sum(-1, *products, -1, factor, 0)}},
                             {{sum(-1, factor, 0, {}, -1)}}}});
  }

  std::optional<int64_t> as_scalar(Lanes coefficient, unsigned party) const {
    if (coefficient.is_uniform()) return coefficient.offset;
    const LaneMask& lanes = parties_[party].lanes;
    if (lanes.empty()) return std::nullopt;
    const int64_t first = coefficient[lanes.front()];
    return lanes.where([&](unsigned lane) { return coefficient[lane] != first; }).empty() ? std::optional(first)
                                                                                          : std::nullopt;
  }

  std::optional<Linear> linearize(Case& into, Value value, unsigned party) {
    Linear form{value->constant.offset};
    form.terms.reserve(value->terms.size() + 1);
    if (const LaneTable* table = value->constant.table) {
      if (value->constant.range().largest_magnitude() > INT64_MAX / 4) return std::nullopt;
      form.terms.push_back(parameter(table, party));
    }
    for (const Term& term : value->terms) {
      const auto factor = as_scalar(term.coefficient, party);
      if (!factor && effort_.multiplies && term.coefficient.range().largest_magnitude() < kLargestUsefulBound) {
        // So that `(t + 1) * n` and `t * n` are seen to differ by n.
        const auto [primitive, times] = algebra_.pool().factorize(term.coefficient.table);
        form.terms.emplace_back(variable(into, term.atom, {0, primitive}, party), times);
        if (term.coefficient.offset != 0)
          form.terms.emplace_back(variable(into, term.atom, {1}, party), term.coefficient.offset);
      } else if (factor != 0) {
        form.terms.emplace_back(variable(into, term.atom, factor ? Lanes{1} : term.coefficient, party),
                                factor.value_or(1));
      }
    }
    std::sort(form.terms.begin(), form.terms.end());
    const auto is_same = [](const auto& a, const auto& b) { return a.first == b.first; };
    const auto is_plain = [](const auto& term) {
      return term.second != 0 && magnitude(term.second) < kLargestRegisterBound;
    };
    if (magnitude(form.constant) < kLargestRegisterBound && std::ranges::all_of(form.terms, is_plain) &&
        std::ranges::adjacent_find(form.terms, is_same) == form.terms.end())
      return form;
    return Linear::combine(1, form, 0, {});
  }

  void constrain(Case& into, Value value, unsigned party, bool to_zero) {
    if (auto form = linearize(into, value, party))
      (to_zero ? into.system.zero : into.system.non_negative).push_back(std::move(*form));
  }

  void choose(Case& into, std::vector<Value> conditions, unsigned party) {
    if (into.choices.size() < effort_.choices) into.choices.push_back({std::move(conditions), party});
  }

  void define(Case& into, const Atom& atom, unsigned party) {
    Algebra& a = algebra_;
    if (atom.is_condition()) return choose(into, {atom.value, a.negate(atom.value)}, party);
    if (atom.kind == Kind::Product) return define_product(into, atom, party);
    if (is_name(atom)) return constrain(into, a.subtract(atom.value, atom.operands[0]), party, true);
    if (atom.kind == Kind::Opaque) return define_operation(into, atom, party);
    if (atom.kind == Kind::Symbol) return;
    const Value dividend = atom.operands[0];
    if (dividend->index_width > 64 || atom.modulus > int64_t{1} << 32) return;
    const Value quotient = atom.kind == Kind::Quotient ? atom.value : a.quotient(dividend, atom.modulus);
    const Value rest = a.subtract(dividend, a.scale(quotient, {atom.modulus}));
    if (atom.kind == Kind::Remainder) return constrain(into, a.subtract(atom.value, rest), party, true);
    constrain(into, rest, party, false);
    constrain(into, a.subtract(a.constant(atom.modulus - 1), rest), party, false);
  }

  void define_product(Case& into, const Atom& atom, unsigned party) {
    Algebra& a = algebra_;
    if (atom.operands.size() != 2 || atom.operands[0]->index_width > 64 || atom.operands[1]->index_width > 64) return;
    for (const size_t side : {0, 1}) {
      const Value factor = atom.operands[side], other = atom.operands[1 - side];
      if (factor->range.within({0, 1})) {
        return choose(
            into, {a.both(factor, a.equal(atom.value, other)), a.both(a.negate(factor), a.is_zero(atom.value))}, party);
      }
    }
    const Value x = atom.operands[0], y = atom.operands[1];
    // A place in a ring may be a count of tiles times their length, whose sign only the facts give.
    for (const auto& [count, length] : {std::pair(x, y), std::pair(y, x)}) {
      if (count->atom() != nullptr && count->atom()->counts_rounds && count->range.low >= 0 && length->range.low < 0)
        choose(into, {a.less(length, a.zero()), a.non_negative(atom.value)}, party);
    }
    // (x - low x) * (y - low y) is not negative, which is linear in the product.
    if (x->range.low < 0 || y->range.low < 0 || x->range.low > INT32_MAX || y->range.low > INT32_MAX) return;
    const Value linear = a.add(a.scale(x, {y->range.low}), a.scale(y, {x->range.low}));
    constrain(into, a.add(a.subtract(atom.value, linear), x->range.low * y->range.low), party, false);
  }

  void define_operation(Case& into, const Atom& atom, unsigned party) {
    Algebra& a = algebra_;
    const ir::Op op = atom.operation.op;
    const Value x = atom.operands[0], y = atom.operands.back();
    if (x->index_width > 64 || y->index_width > 64) return;
    if (op == ir::Op::SMin || op == ir::Op::SMax) {
      const Lanes sign{op == ir::Op::SMin ? 1 : -1};
      for (const Value operand : {x, y}) constrain(into, a.scale(a.subtract(operand, atom.value), sign), party, false);
      choose(into, {a.equal(atom.value, x), a.equal(atom.value, y)}, party);
    } else if (effort_.multiplies && is_run_time_division(atom) && atom.operation.width <= 32) {
      define_division(into, atom, party);
    } else if ((op == ir::Op::URem || op == ir::Op::SRem) && y->range.within(Range::of_width(atom.operation.width))) {
      const Value lowest = op == ir::Op::URem ? a.non_negative(atom.value) : a.one();
      choose(into, {a.less(y, a.one()), a.both(lowest, a.less(atom.value, y))}, party);
    }
  }

  /// Only where both operands are natural numbers that fit their register.
  void define_division(Case& into, const Atom& atom, unsigned party) {
    Algebra& a = algebra_;
    const Value x = atom.operands[0], y = atom.operands[1];
    const Value largest = a.constant(Range::of_width(atom.operation.width).high);
    ir::Operation division = atom.operation;
    division.op = division.op == ir::Op::UDiv || division.op == ir::Op::URem ? ir::Op::UDiv : ir::Op::SDiv;
    const Value quotient = a.opaque(division, {x, y}), rest = a.subtract(x, a.multiply(y, quotient));
    const Value meaning = atom.value == quotient
                              ? a.all({a.non_negative(quotient), a.non_negative(rest), a.less(rest, y)})
                              : a.equal(atom.value, rest);
    choose(into, {a.less(y, a.one()), a.less(x, a.zero()), a.less(largest, x), a.less(largest, y), meaning}, party);
  }

  void require(Case& into, Value condition, unsigned party) {
    const auto is_required = [&](Value value) {
      const auto entry = std::pair(value, owner(value->level, party));
      return std::find(into.required.begin(), into.required.end(), entry) != into.required.end();
    };
    if (condition->is(1) || is_required(condition)) return;
    into.contradictory |= condition->is(0) || is_required(algebra_.negate(condition));
    into.required.emplace_back(condition, owner(condition->level, party));
    const bool positive = condition->atom() != nullptr;
    const Atom* atom = positive ? condition->atom() : condition->negated_atom();
    if (atom == nullptr || !atom->is_condition()) return constrain(into, algebra_.add(condition, -1), party, true);
    const Value operand = atom->operands[0];
    if (atom->kind == Kind::All) {
      std::vector<Value> parts = atom->operands;
      for (Value& part : parts) positive ? require(into, part, party) : void(part = algebra_.negate(part));
      if (!positive) choose(into, std::move(parts), party);
    } else if (atom->kind == Kind::NonNegative) {
      constrain(into, positive ? operand : algebra_.subtract(algebra_.constant(-1), operand), party, false);
    } else if (positive) {
      constrain(into, operand, party, true);
    } else {
      choose(into, {algebra_.less(algebra_.zero(), operand), algebra_.less(operand, algebra_.zero())}, party);
    }
  }

  void require_overlap(Case& into) {
    const auto first = linearize(into, parties_[0].address, 0), second = linearize(into, parties_[1].address, 1);
    if (!first || !second) return;
    for (const unsigned party : {0U, 1U}) {
      // Each access starts before the other one ends.
      if (auto gap = party == 0 ? Linear::combine(1, *first, -1, *second) : Linear::combine(-1, *first, 1, *second)) {
        gap->constant += parties_[party].bytes - 1;
        into.system.non_negative.push_back(std::move(*gap));
      }
    }
    for (const RowLayout& layout :
         find_rows(algebra_, parties_[0].address, parties_[1].address, effort_.multiplies ? kMaxPitches : 1))
      compare_rows(into, layout);
  }

  /// The two accesses are in one row, or else at least one pitch apart but for their columns.
  void compare_rows(Case& into, const RowLayout& layout) {
    const auto difference = [&](const std::array<Value, 2>& values) {
      const auto first = linearize(into, values[0], 0), second = linearize(into, values[1], 1);
      return first && second ? Linear::combine(1, *first, -1, *second) : std::nullopt;
    };
    const auto rows = difference(layout.rows), columns = difference(layout.columns),
               pitch = linearize(into, layout.pitch, 0);
    if (!rows || !columns || !pitch) return;
    const std::array reach{parties_[1].bytes - 1, parties_[0].bytes - 1};
    into.choices.push_back(
        {{},
         0,
         {{{sum(-1, *columns, 0, {}, reach[0]), sum(1, *columns, 0, {}, reach[1])}, {*rows}},
          {{*pitch, sum(1, *rows, 0, {}, -layout.step), sum(-1, *columns, -layout.step, *pitch, reach[0])}},
          {{*pitch, sum(-1, *rows, 0, {}, -layout.step), sum(1, *columns, -layout.step, *pitch, reach[1])}},
          {{sum(-1, *pitch, 0, {}, -1)}}}});
    std::rotate(into.choices.begin(), into.choices.end() - 1, into.choices.end());
  }

  void take(Case& current, const Choice& choice, size_t alternative) {
    if (choice.systems.empty()) return require(current, choice.conditions[alternative], choice.party);
    const LinearSystem& more = choice.systems[alternative];
    current.system.non_negative.insert(current.system.non_negative.end(), more.non_negative.begin(),
                                       more.non_negative.end());
    current.system.zero.insert(current.system.zero.end(), more.zero.begin(), more.zero.end());
  }

  /// Tries one alternative of a choice, and leaves the case as it was. Taking one only ever adds to a case.
  bool is_possible(Case& current, size_t choice, size_t alternative) {
    const auto lists = std::tie(current.system.non_negative, current.system.zero, current.multiples, current.choices,
                                current.defined, current.required);
    const auto sizes = std::apply([](const auto&... list) { return std::array{list.size()...}; }, lists);
    take(current, current.choices[choice], alternative);
    const bool holds = evaluate(current).has_value();
    std::apply([&, i = size_t{0}](auto&... list) mutable { (list.resize(sizes[i++]), ...); }, lists);
    current.contradictory = false;
    return holds;
  }

  /// The case's inequalities between parameters, or nothing if it has no solution.
  std::optional<std::vector<Linear>> evaluate(Case& current) {
    if (current.contradictory) return std::nullopt;
    std::vector<Linear>& equations = current.system.zero;
    const size_t own_equations = equations.size();
    // A condition that also occurs as a number has the value that was required of it.
    for (size_t i = 0; i < current.required.size() && has_condition_as_number_; ++i) {
      const auto& [condition, party] = current.required[i];
      const Atom* atom = condition->atom() != nullptr ? condition->atom() : condition->negated_atom();
      const auto found = atom == nullptr ? variables_.end() : variables_.find({atom->id, 1, 0, party});
      if (found != variables_.end()) equations.push_back({condition->atom() != nullptr ? -1 : 0, {{found->second, 1}}});
    }
    auto inequalities = project(current.system, work_);
    equations.resize(own_equations);
    if (!inequalities) return std::nullopt;
    bool possible = true;
    std::erase_if(*inequalities, [&](const Linear& form) {
      Range range{form.constant, form.constant};
      for (const auto& [index, factor] : form.terms) {
        const LaneRelation::Parameter& known = result_.parameters_[index - LinearSystem::kFirstParameter];
        range = range + known.table->range * Range{factor, factor};
      }
      possible &= range.high >= 0;
      return range.low >= 0;
    });
    return possible ? inequalities : std::nullopt;
  }

  /// Settles the choices that have only one possible outcome. Returns false if one has none.
  bool propagate(Case& current) {
    for (size_t i = 0; i < current.choices.size() && work_ < work_limit_;) {
      size_t outcomes = 0, last = 0;
      for (size_t alternative = 0; alternative < current.choices[i].size() && outcomes < 2; ++alternative) {
        if (is_possible(current, i, alternative)) std::tie(outcomes, last) = std::pair(outcomes + 1, alternative);
      }
      if (outcomes == 0) return false;
      if (outcomes > 1) {
        ++i;
        continue;
      }
      take(current, current.choices[i], last);
      current.choices.erase(current.choices.begin() + static_cast<ptrdiff_t>(i));
    }
    return true;
  }

  void explore(Case current, int depth) {
    if (result_.is_total()) return;
    if (!current.choices.empty() && (!evaluate(current) || ((depth == 0 || effort_.multiplies) && !propagate(current))))
      return;
    if (current.choices.empty() || depth == effort_.depth || work_ >= work_limit_) {
      if (depth > 0 && !effort_.multiplies && !propagate(current)) return;
      std::vector<std::vector<Linear>>& known = result_.alternatives_;
      auto inequalities = evaluate(current);
      if (inequalities && std::find(known.begin(), known.end(), *inequalities) == known.end())
        known.push_back(std::move(*inequalities));
      return;
    }
    const Choice choice = current.choices.front();
    current.choices.erase(current.choices.begin());
    for (size_t i = 0; i < choice.size() && !result_.is_total(); ++i) {
      Case next = current;
      take(next, choice, i);
      explore(std::move(next), depth + 1);
    }
  }

  Algebra& algebra_;
  const std::array<Party, 2>& parties_;
  Level shared_;
  Effort effort_;
  uint64_t& work_;
  const uint64_t work_limit_ = work_ + effort_.work;
  std::map<std::tuple<uint32_t, int64_t, uint32_t, unsigned>, uint32_t> variables_;
  bool has_condition_as_number_ = false;
  LaneRelation result_;
};

bool LaneRelation::may_hold(unsigned first, unsigned second) const {
  const auto is_met = [&](const Linear& form) {
    __int128 sum = form.constant;
    for (const auto& [index, factor] : form.terms) {
      const Parameter& parameter = parameters_[index - LinearSystem::kFirstParameter];
      const int64_t value = parameter.table->values[parameter.party == 0 ? first : second];
      sum += __int128{factor} * value;
    }
    return sum >= 0;
  };
  return std::any_of(alternatives_.begin(), alternatives_.end(),
                     [&](const std::vector<Linear>& all) { return std::all_of(all.begin(), all.end(), is_met); });
}

LaneRelation Solver::relate(const std::array<Party, 2>& parties, Level shared) {
  return Query(algebra_, parties, shared, work_).solve();
}

LaneRelation Solver::relate_products(const std::array<Party, 2>& parties, Level shared) {
  return Query(algebra_, parties, shared, work_, kOnProducts).solve();
}

const LaneMask& Solver::lanes_below(const LaneTable* table, __int128 limit) {
  std::vector<std::pair<int64_t, LaneMask>>& levels = levels_[table];
  if (levels.empty()) {
    std::vector<std::pair<int64_t, unsigned>> sorted;
    for (unsigned lane = 0; lane < algebra_.pool().size(); ++lane) sorted.emplace_back(table->values[lane], lane);
    std::sort(sorted.begin(), sorted.end());
    LaneMask below;
    for (const auto& [number, lane] : sorted) {
      if (levels.empty() || levels.back().first != number) levels.emplace_back(number, below);
      below.add(lane);
    }
  }
  const auto next =
      std::partition_point(levels.begin(), levels.end(), [&](const auto& level) { return level.first < limit; });
  return next != levels.end() ? next->second : algebra_.pool().all();
}

LaneMask Solver::partners(const LaneRelation& relation, unsigned first) {
  LaneMask found;
  for (const std::vector<Linear>& alternative : relation.alternatives_) {
    LaneMask lanes = algebra_.pool().all();
    for (auto form = alternative.begin(); form != alternative.end() && !lanes.empty(); ++form) {
      // rest + factor * number >= 0, where that is the only one of the second thread's numbers in it.
      __int128 rest = form->constant, factor = 0;
      const LaneTable* table = nullptr;
      int unknowns = 0;
      for (const auto& [index, times] : form->terms) {
        const LaneRelation::Parameter& parameter = relation.parameters_[index - LinearSystem::kFirstParameter];
        if (parameter.party == 0) {
          rest += __int128{times} * parameter.table->values[first];
        } else {
          std::tie(factor, table) = std::pair(times, parameter.table);
          ++unknowns;
        }
      }
      if (unknowns == 0 && rest < 0) lanes = {};
      if (unknowns != 1) continue;
      const __int128 size = factor < 0 ? -factor : factor;
      const __int128 whole = size == 1 ? rest : rest / size - (rest % size < 0 ? 1 : 0);
      lanes = factor > 0 ? lanes - lanes_below(table, -whole) : lanes & lanes_below(table, whole + 1);
    }
    found = found | lanes;
  }
  return found;
}

LaneMask Solver::possible_lanes(const Conditions& conditions) {
  std::vector<uint32_t> key;
  key.reserve(conditions.size());
  for (const Value condition : conditions) key.push_back(condition->id);
  const auto [entry, is_new] = known_lanes_.try_emplace(std::move(key));
  if (!is_new) return entry->second;
  LaneMask lanes = algebra_.pool().all();
  for (const Value condition : conditions) lanes = lanes & algebra_.possible_lanes(condition);
  const LaneRelation relation =
      lanes.empty() ? LaneRelation() : relate({Party{conditions, nullptr, 0, lanes}}, Level::Thread);
  if (!relation.is_total()) lanes = lanes.where([&](unsigned lane) { return relation.may_hold(lane, lane); });
  work_ += relation.size() * algebra_.pool().size() / 16;
  return entry->second = lanes;
}

LaneMask Solver::possible_lanes(const Conditions& known, Value condition) {
  if (condition->is_concrete() || work_ > kMaxWorkOnFacts) return algebra_.possible_lanes(condition);
  Conditions related = nearest_facts(known, condition->symbols);
  if (related.empty() && condition->size <= 2) return algebra_.possible_lanes(condition);
  add_condition(related, condition);
  return possible_lanes(related);
}

bool Solver::proves_within(const Conditions& known, const LaneMask& lanes, Value value, Range range) {
  const auto excludes = [&](Value excess) {
    if (excess->is(0)) return true;
    Party party{nearest_facts(known, value->symbols), nullptr, 0, lanes & algebra_.possible_lanes(excess)};
    if (party.lanes.empty()) return true;
    add_condition(party.conditions, excess);
    const std::array<Party, 2> parties{party};
    const LaneRelation relation = Query(algebra_, parties, Level::Thread, work_, kOnRegisters).solve();
    return party.lanes.where([&](unsigned lane) { return relation.may_hold(lane, lane); }).empty();
  };
  return excludes(algebra_.less(algebra_.constant(range.high), value)) &&
         excludes(algebra_.less(value, algebra_.constant(range.low)));
}

Value lies_within(Algebra& algebra, Value value, Range range) {
  return algebra.both(algebra.non_negative(algebra.add(value, -range.low)),
                      algebra.less(value, algebra.constant(range.high + 1)));
}

Range proved_range(Algebra& algebra, Value value, const std::function<bool(Value)>& proves) {
  Range range = value->range;
  for (const bool is_low : {true, false}) {
    for (auto step = static_cast<int64_t>(std::bit_floor<uint64_t>(range.high - range.low)); step > 0; step /= 2) {
      const Range narrower = is_low ? Range{range.low + step, range.high} : Range{range.low, range.high - step};
      const Range one_end = is_low ? Range{narrower.low, value->range.high} : Range{value->range.low, narrower.high};
      if (narrower.low <= narrower.high && proves(lies_within(algebra, value, one_end))) range = narrower;
    }
  }
  return range;
}

bool is_run_time_division(const Atom& atom) {
  const ir::Op op = atom.operation.op;
  return atom.kind == Kind::Opaque &&
         (op == ir::Op::UDiv || op == ir::Op::SDiv || op == ir::Op::URem || op == ir::Op::SRem);
}

Conditions related_conditions(const Conditions& conditions, uint64_t symbols) {
  for (uint64_t before = 0; before != symbols;) {
    before = symbols;
    for (const Value condition : conditions) symbols |= (condition->symbols & symbols) != 0 ? condition->symbols : 0;
  }
  Conditions related;
  std::copy_if(conditions.begin(), conditions.end(), std::back_inserter(related),
               [&](Value condition) { return (condition->symbols & symbols) != 0; });
  return related;
}

}  // namespace syncprove::domain
