// Conditions that look as if they differ between threads, but do not by what is known where they are tested: a bound
// that a precondition makes the same for all, a minimum that it settles, a register that is unset only on other paths.
#include "values/evaluator.h"

namespace syncprove::values {
namespace {

using domain::Algebra;
using domain::Atom;

/// Each costs a question or two to the solver.
constexpr int kMaxAtomsToSettle = 8;

bool is_extreme(const Atom* atom) {
  return atom->kind == Atom::Kind::Opaque && (atom->operation.op == ir::Op::SMin || atom->operation.op == ir::Op::SMax);
}

/// Replaces the inner atoms for which `settle` gives a value.
template <class Settle>
Value settle_atoms(Algebra& algebra, Value value, Settle settle) {
  domain::Substitution substitution(algebra);
  int tried = 0;
  domain::for_each_atom(value, [&](const Atom* atom) {
    if (tried >= kMaxAtomsToSettle) return;
    if (const Value by = settle(atom, tried)) substitution.replace(atom, by);
  });
  return substitution(value);
}

/// `x < min(a, b)` as `x < a && x < b`, and the like; null if the test has no such form.
Value split_extreme(Algebra& algebra, const Atom& test) {
  for (const auto& [atom, factor] : test.operands[0]->terms) {
    if (!is_extreme(atom) || !factor.is_uniform()) continue;
    const auto with = [&, inner = atom, times = factor](Value side) {
      return algebra.non_negative(algebra.add_multiple(test.operands[0], algebra.subtract(side, inner->value), times));
    };
    const Value first = with(atom->operands[0]), second = with(atom->operands[1]);
    return (atom->operation.op == ir::Op::SMin) == (factor.offset > 0) ? algebra.both(first, second)
                                                                       : algebra.either(first, second);
  }
  return nullptr;
}

}  // namespace

bool Evaluator::may_be_unset(Value value) const {
  bool found = false;
  if ((value->symbols & unset_symbols_) == 0) return false;
  domain::for_each_atom(value, [&](const Atom* atom) { found |= std::ranges::binary_search(unset_, atom, ByAge()); });
  return found;
}

Value Evaluator::without_unset(const Group& group, Value value) {
  // Only a choice that has the unset register on one side can rule it out.
  std::vector<const Atom*> choices;
  domain::for_each_atom(value, [&](const Atom* atom) {
    if ((atom->kind != Atom::Kind::Product && atom->kind != Atom::Kind::All) || !may_be_unset(atom->value)) return;
    for (const Value factor : atom->operands) {
      for (const domain::Term& term : factor->terms) choices.push_back(term.atom);
    }
  });
  return settle_atoms(algebra_, value, [&](const Atom* atom, int& tried) -> Value {
    if (!atom->is_condition() || std::ranges::count(choices, atom) == 0 || may_be_unset(atom->value)) return nullptr;
    ++tried;
    if (context_.lanes_where(group, atom->value).empty()) return algebra_.zero();
    return context_.lanes_where(group, algebra_.negate(atom->value)).empty() ? algebra_.one() : nullptr;
  });
}

Conditions Evaluator::facts_with_grid(const World& world, const Group& group) {
  Conditions facts = group.known;
  for (uint32_t axis = 0; axis < 3; ++axis) {
    const auto index = inputs_.find({ir::Op::Builtin, axis, static_cast<int64_t>(ir::Builtin::BlockIndex), 32}),
               size = inputs_.find({ir::Op::Builtin, axis, static_cast<int64_t>(ir::Builtin::GridSize), 32});
    if (index == inputs_.end() || size == inputs_.end()) continue;
    Value fact = algebra_.less(index->second, size->second);
    for (const auto& [atom, by] : world.rewrites) fact = domain::substitute(algebra_, fact, atom, by);
    domain::add_condition(facts, fact);
  }
  return facts;
}

Value Evaluator::sharpen(const World& world, const Group& group, Value condition) {
  if (context_.viewpoint || condition->level == Level::Block || condition->is_concrete()) return condition;
  const LaneMask& lanes = context_.lanes(group);
  const Conditions facts = facts_with_grid(world, group);
  const auto proves = [&](Value claim) { return context_.solver.proves(facts, lanes, claim); };

  Value sharp = settle_atoms(algebra_, condition, [&](const Atom* atom, int& tried) -> Value {
    if (!is_extreme(atom) || atom->level == Level::Block || atom->has_data) return nullptr;
    ++tried;
    for (const size_t side : {0, 1}) {
      if (proves(algebra_.non_negative(algebra_.subtract(atom->operands[side], atom->operands[1 - side]))))
        return atom->operands[atom->operation.op == ir::Op::SMax ? side : 1 - side];
    }
    return nullptr;
  });
  sharp = settle_atoms(algebra_, sharp, [&](const Atom* atom, int&) {
    return atom->kind == Atom::Kind::NonNegative && atom->level != Level::Block ? split_extreme(algebra_, *atom)
                                                                                : nullptr;
  });
  // A bound that the last thread meets whenever the first does is the same for all.
  sharp = settle_atoms(algebra_, sharp, [&](const Atom* atom, int& tried) -> Value {
    if (atom->kind != Atom::Kind::NonNegative || atom->level == Level::Block) return nullptr;
    const domain::Range offsets = atom->operands[0]->constant.range();
    const Value shared = algebra_.polynomial({}, atom->operands[0]->terms);
    if (shared->level != Level::Block || !offsets.is_bounded()) return nullptr;
    ++tried;
    const Value for_all = algebra_.non_negative(algebra_.add(shared, offsets.low));
    if (proves(for_all)) return algebra_.one();
    return proves(algebra_.either(for_all, algebra_.less(algebra_.add(shared, offsets.high), algebra_.zero())))
               ? for_all
               : nullptr;
  });
  sharp = equal_values_.unify(sharp, 1, group.guard());
  return sharp->level < condition->level || sharp->is_concrete() ? sharp : condition;
}

}  // namespace syncprove::values
