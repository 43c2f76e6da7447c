#include "domain/substitution.h"

#include <algorithm>
#include <utility>

namespace syncprove::domain {

void Substitution::replace(const Atom* atom, Value by) {
  done_[atom] = by;
  symbols_ |= atom->symbols;
}

void Substitution::replace_born_since(uint32_t birth, std::function<Value(const Atom*)> by) {
  birth_ = birth;
  for_young_symbols_ = std::move(by);
}

void Substitution::assume(const Conditions& conditions) {
  for (const Value condition : conditions) {
    if (const Atom* atom = condition->atom()) replace(atom, algebra_.one());
    if (const Atom* atom = condition->negated_atom()) replace(atom, algebra_.zero());
  }
}

Value Substitution::rewrite(const Atom* atom) {
  if (!may_change(*atom)) return atom->value;
  if (const auto known = done_.find(atom); known != done_.end()) return known->second;
  Value result = atom->value;
  if (atom->kind == Atom::Kind::Symbol) {
    if (atom->birth >= birth_) result = for_young_symbols_(atom);
  } else {
    std::vector<Value> operands = atom->operands;
    for (Value& operand : operands) operand = (*this)(operand);
    if (operands != atom->operands) result = algebra_.rebuild(*atom, std::move(operands));
  }
  return done_[atom] = result;
}

Value Substitution::operator()(Value value) {
  if (!may_change(*value)) return value;
  LanePool& pool = algebra_.pool();
  std::vector<Term> terms;
  Lanes constant = value->constant;
  bool has_changed = false;
  for (const Term& term : value->terms) {
    const Value result = rewrite(term.atom);
    if (result == term.atom->value) {
      terms.push_back(term);
      continue;
    }
    has_changed = true;
    constant = pool.add(constant, pool.multiply(result->constant, term.coefficient));
    for (const Term& part : result->terms)
      terms.push_back({part.atom, pool.multiply(part.coefficient, term.coefficient)});
  }
  if (!has_changed) return value;
  // Adding the results one by one would intern every partial sum.
  std::sort(terms.begin(), terms.end(), [](const Term& a, const Term& b) { return a.atom->id < b.atom->id; });
  for (size_t i = 1; i < terms.size(); ++i) {
    if (terms[i].atom == terms[i - 1].atom)
      terms[i].coefficient = pool.add(terms[i].coefficient, std::exchange(terms[i - 1].coefficient, {}));
  }
  return algebra_.polynomial(constant, std::move(terms));
}

Value substitute(Algebra& algebra, Value value, const Atom* atom, Value by) {
  Substitution substitution(algebra);
  substitution.replace(atom, by);
  return substitution(value);
}

}  // namespace syncprove::domain
