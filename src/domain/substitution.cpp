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
  if (const Atom* atom = value->atom()) return rewrite(atom);
  Sum sum(algebra_, value->constant);
  bool has_changed = false;
  for (const Term& term : value->terms) {
    const Value result = rewrite(term.atom);
    has_changed |= result != term.atom->value;
    sum.add(result, term.coefficient);
  }
  return has_changed ? sum.total() : value;
}

Value substitute(Algebra& algebra, Value value, const Atom* atom, Value by) {
  Substitution substitution(algebra);
  substitution.replace(atom, by);
  return substitution(value);
}

}  // namespace syncprove::domain
