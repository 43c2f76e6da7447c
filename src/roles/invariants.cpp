#include "roles/invariants.h"

#include <numeric>
#include <set>

namespace syncprove::roles {

using domain::Atom;

namespace {

constexpr int64_t kMaxRelationModulus = 256;
constexpr int64_t kMostRemaindersTried = 4;
constexpr domain::Range kNearTheEnd{-32, 32};
/// A wider bound than this is only that of a register.
constexpr domain::Range kUsefulBounds{-(1 << 24), 1 << 24};

}  // namespace

void pair_lengths(domain::Algebra& algebra, const Row& from, const Row& to, domain::Substitution& substitution) {
  for (size_t i = 0; i < from.size(); ++i) {
    if (from[i] == nullptr || to[i] == nullptr || from[i]->terms.size() != 1) continue;
    const auto& [atom, factor] = from[i]->terms[0];
    if (atom->kind != Atom::Kind::Symbol && factor.is(1) && (from[i]->birth != 0 || to[i]->birth != 0))
      substitution.replace(atom, algebra.add(to[i], -from[i]->constant.offset));
  }
}

InvariantFinder::InvariantFinder(domain::Algebra& algebra, const Lattice& lattice, Row variables, Row stand_ins,
                                 Row lengths, std::vector<Instance> instances, bool thorough)
    : algebra_(algebra),
      lattice_(lattice),
      variables_(std::move(variables)),
      stand_ins_(std::move(stand_ins)),
      lengths_(std::move(lengths)),
      instances_(std::move(instances)),
      thorough_(thorough) {
  for (const Instance& instance : instances_) {
    domain::Substitution& substitution = in_instance_.emplace_back(algebra);
    for (size_t j = 0; j < variables_.size(); ++j) substitution.replace(variables_[j]->atom(), instance.variables[j]);
    pair_lengths(algebra, lengths_, instance.lengths, substitution);
  }
}

bool InvariantFinder::guess(Value condition) {
  if (condition == nullptr || condition->is_concrete() || condition->level != domain::Level::Block) return false;
  const auto [entry, is_new] = tried_.try_emplace(condition, true);
  // What an instance knows of any other symbol is about an earlier value of it.
  if (is_new && condition->birth != 0) {
    domain::for_each_atom(condition, [&, &holds = entry->second](const Atom* atom) {
      holds &= atom->kind != Atom::Kind::Symbol || atom->birth == 0 || std::ranges::count(variables_, atom->value) > 0;
    });
  }
  for (size_t i = 0; is_new && entry->second && i < instances_.size(); ++i)
    entry->second = instances_[i].knowledge->proves(in_instance_[i](condition));
  if (is_new && entry->second) domain::add_condition(invariants_, condition);
  return entry->second;
}

Value InvariantFinder::in_variables(Value value) {
  bool forgets = false;
  domain::Substitution rename(algebra_);
  for (size_t j = 0; j < variables_.size(); ++j) rename.replace(stand_ins_[j]->atom(), variables_[j]);
  rename.replace_born_since(1, [&](const Atom* symbol) {
    forgets = true;
    return symbol->value;
  });
  const Value renamed = rename(value);
  return forgets ? nullptr : renamed;
}

std::pair<Conditions, Row> InvariantFinder::translated(const Instance& instance, Conditions facts) {
  Row zeros;
  for (size_t j = 0; j < variables_.size(); ++j)
    zeros.push_back(algebra_.subtract(stand_ins_[j], instance.variables[j]));
  // A loop that has ended leaves equations, by which its counter can be taken out of the other facts.
  for (const auto& [id, known] : instance.knowledge->bounds().entries()) {
    if (known.range.low == known.range.high && known.sum->birth != 0)
      zeros.push_back(algebra_.add(known.sum, -known.range.low));
  }
  for (size_t j = 0; j < zeros.size(); ++j) {
    const Value zero = zeros[j];
    for (const domain::Term& term : zero->terms) {
      const Value rest = algebra_.subtract(term.atom->value, algebra_.scale(zero, term.coefficient));
      if (term.atom->birth == 0 || (j >= variables_.size() && term.atom->kind != Atom::Kind::Symbol) ||
          domain::magnitude(term.coefficient.offset) != 1 || domain::mentions(rest, term.atom) ||
          std::count(stand_ins_.begin(), stand_ins_.end(), term.atom->value) > 0)
        continue;
      domain::Substitution eliminate(algebra_);
      eliminate.replace(term.atom, rest);
      for (Value& other : zeros) other = eliminate(other);
      for (Value& fact : facts) fact = eliminate(fact);
      break;
    }
  }
  // A counter that has no unit factor, as after an unrolled loop, cancels between two equations.
  const auto is_forgotten = [&](const domain::Term& term) {
    return term.atom->birth != 0 && term.atom->kind == Atom::Kind::Symbol &&
           std::ranges::count(stand_ins_, term.atom->value) == 0;
  };
  for (size_t j = variables_.size(); j < zeros.size(); ++j) {
    const auto own = std::ranges::find_if(zeros[j]->terms, is_forgotten);
    for (size_t later = j + 1; own != zeros[j]->terms.end() && later < zeros.size(); ++later) {
      const auto other = std::ranges::find(zeros[later]->terms, own->atom, &domain::Term::atom);
      if (other == zeros[later]->terms.end()) continue;
      facts.push_back(
          algebra_.equal(algebra_.scale(zeros[j], other->coefficient), algebra_.scale(zeros[later], own->coefficient)));
    }
  }
  zeros.resize(variables_.size());
  return {std::move(facts), std::move(zeros)};
}

/// If `n >= 10` holds where a counter is 9 and `n >= 2` where it is 1, then `n > counter` may hold throughout.
void InvariantFinder::extrapolate(size_t instance, Value fact, Value zero, const Lattice::Column& column) {
  const Atom* test = comparison_in(fact);
  if (test == nullptr || test->operands[0]->range.within(kUsefulBounds)) return;
  const auto holds_in_other = [&](Value condition) {
    return condition != nullptr &&
           instances_[1 - instance].knowledge->bounds().decide(in_instance_[1 - instance](condition)) == true;
  };
  const bool holds_as_it_is = holds_in_other(in_variables(fact));
  std::set<int64_t> factors;
  for (const domain::Lanes entry : column.entries) {
    if (entry.is_uniform() && !entry.is(0)) factors.insert({1, -1, entry.offset, -entry.offset});
  }
  for (const int64_t factor : factors) {
    const Value moved = algebra_.rebuild(*test, {algebra_.add(test->operands[0], algebra_.scale(zero, {factor}))});
    const Value candidate = in_variables(fact->atom() != nullptr ? moved : algebra_.negate(moved));
    if (!holds_in_other(candidate)) continue;
    const Value there = in_instance_[1 - instance](candidate);
    // What is weaker than a fact that both have anyway only clutters.
    if (!holds_as_it_is || Bounds(algebra_, {in_instance_[1 - instance](in_variables(fact))}).decide(there) != true)
      guess(candidate);
  }
}

void InvariantFinder::guess_facts(const std::function<bool(Value)>& is_wanted, bool of_latest) {
  const Instance& instance = of_latest ? instances_.front() : instances_.back();
  Conditions facts = instance.knowledge->facts();
  std::erase_if(facts, [&](Value fact) { return !is_wanted(fact); });
  domain::Substitution in_general(algebra_);
  pair_lengths(algebra_, instance.lengths, lengths_, in_general);
  for (const Value fact : facts) {
    if (const Value general = in_general(fact); general != fact) guess(general);
  }
  for (const Value fact : translated(instance, std::move(facts)).first) guess(in_variables(fact));
}

void InvariantFinder::guess_widely() {
  for (size_t i = 0; i < instances_.size(); ++i) {
    const auto [facts, zeros] = translated(instances_[i], instances_[i].knowledge->bounds().tightened());
    for (const Value fact : facts) guess(in_variables(fact));
    for (size_t j = 0; j < zeros.size() && instances_.size() > 1; ++j) {
      if (zeros[j]->is(0)) continue;
      for (const Value fact : facts) extrapolate(i, fact, zeros[j], lattice_.columns()[j]);
    }
  }
  // A bound that has just moved is likely to move again, so only those of the earlier instance are tried.
  for (size_t j = 0; j < variables_.size(); ++j) {
    const domain::Range range = instances_.back().variables[j]->range;
    if (range.low > kUsefulBounds.low) guess(algebra_.non_negative(algebra_.add(variables_[j], -range.low)));
    if (range.high < kUsefulBounds.high) guess(algebra_.less(variables_[j], algebra_.constant(range.high + 1)));
  }
}

void InvariantFinder::guess_congruences() {
  for (const Instance& instance : instances_) {
    for (Congruence known : instance.knowledge->congruences()) {
      for (const Congruence& other : instances_.back().knowledge->congruences()) {
        if (other.number == known.number)
          known.modulus = std::gcd(std::gcd(known.modulus, other.modulus), known.offset - other.offset);
      }
      if (known.modulus < 2 || known.modulus > kMaxRelationModulus) continue;
      const Value is_so = algebra_.equal(algebra_.remainder(known.number, known.modulus),
                                         algebra_.constant(domain::floor_mod(known.offset, known.modulus)));
      guess(in_variables(translated(instance, {is_so}).first.front()));
    }
  }
}

void InvariantFinder::guess_constant(Value difference, Value skipped) {
  for (const Value form : {difference, algebra_.subtract(difference, skipped)}) {
    const domain::Range known = instances_[0].knowledge->range_of(in_instance_[0](form));
    if (known.low == known.high && known.within(kNearTheEnd) &&
        guess(algebra_.equal(difference, algebra_.constant(known.low))))
      return;
  }
}

void InvariantFinder::guess_distance(Value gap) {
  domain::Range hull{INT64_MAX, INT64_MIN};
  for (size_t i = 0; i < instances_.size(); ++i) {
    const domain::Range known = instances_[i].knowledge->range_of(in_instance_[i](gap));
    hull = {std::min(hull.low, known.low), std::max(hull.high, known.high)};
  }
  if (hull.low >= kNearTheEnd.low && hull.low <= kNearTheEnd.high)
    guess(algebra_.non_negative(algebra_.add(gap, -hull.low)));
  if (hull.high >= kNearTheEnd.low && hull.high <= kNearTheEnd.high)
    guess(algebra_.less(gap, algebra_.constant(hull.high + 1)));
}

void InvariantFinder::guess_signs(Value gap) {
  // Once another role has left its loop, this one has a known way to go.
  const Value known = instances_.back().knowledge->simplify(in_instance_.back()(gap));
  if (known->scalar() && !gap->is_concrete() && known->range.within(kNearTheEnd) && guess(algebra_.equal(gap, known)))
    return;
  // The solver is asked only if the facts say nothing outright.
  for (const bool asks_solver : {thorough_, true}) {
    bool found = false;
    for (const int64_t sign : {1, -1}) {
      const Value number = algebra_.scale(gap, {sign});
      for (const Value condition : {algebra_.less(algebra_.zero(), number), algebra_.non_negative(number)}) {
        const bool is_likely = asks_solver || instances_[0].knowledge->look_up(in_instance_[0](condition)) == true;
        found |= is_likely && !asks_solver;
        if (is_likely && guess(condition)) break;
      }
    }
    if (found || asks_solver) return;
  }
}

void InvariantFinder::guess_remainder(Value gap, int64_t modulus) {
  const Value rest = algebra_.remainder(gap, modulus);
  if (rest->is_concrete()) return;
  const auto known = instances_[0].knowledge->simplify(in_instance_[0](rest))->scalar();
  for (int64_t number = 0; number < modulus; ++number) {
    if ((known ? *known == number : modulus <= kMostRemaindersTried) &&
        guess(algebra_.equal(rest, algebra_.constant(number))))
      return;
  }
}

}  // namespace syncprove::roles
