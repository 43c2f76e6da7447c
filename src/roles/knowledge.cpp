#include "roles/knowledge.h"

#include <numeric>

namespace syncprove::roles {
namespace {

using domain::Atom;

constexpr size_t kMaxRules = 12;

bool is_extreme(const Atom& atom) {
  return atom.kind == Atom::Kind::Opaque && (atom.operation.op == ir::Op::SMin || atom.operation.op == ir::Op::SMax);
}

/// The atom if the value is that atom plus a constant.
const Atom* shifted_atom(Value value) {
  return value->terms.size() == 1 && value->terms[0].coefficient.is(1) ? value->terms[0].atom : nullptr;
}

}  // namespace

Knowledge::Knowledge(domain::Algebra& algebra, domain::Solver& solver, Conditions facts)
    : algebra_(algebra), solver_(solver), facts_(std::move(facts)), bounds_(algebra, facts_) {}

std::optional<bool> Knowledge::decide_locally(Value condition) {
  if (const auto known = bounds_.decide(condition); known || condition->level != domain::Level::Block) return known;
  Conditions related;
  for (const Value fact : facts_) {
    if ((fact->symbols & ~condition->symbols) == 0) related.push_back(fact);
  }
  if (related.empty()) return std::nullopt;
  if (solver_.possible_lanes(related, condition).empty()) return false;
  return solver_.possible_lanes(related, algebra_.negate(condition)).empty() ? std::optional(true) : std::nullopt;
}

Value Knowledge::settle_choice(const Atom& atom) {
  std::vector<Value> operands = atom.operands;
  for (Value& operand : operands) operand = settle_choices(operand);
  const Value rebuilt = operands == atom.operands ? atom.value : algebra_.rebuild(atom, operands);
  if (is_extreme(atom)) {
    for (const size_t side : {0, 1}) {
      if (decide_locally(algebra_.less(operands[side], operands[1 - side])) == false)
        return operands[atom.operation.op == ir::Op::SMax ? side : 1 - side];
    }
  } else if (atom.range == domain::Range{0, 1}) {
    auto known = bounds_.decide(atom.value);
    if (!known && atom.is_condition() && atom.kind != Atom::Kind::All) known = decide_locally(rebuilt);
    if (known) return algebra_.constant(*known ? 1 : 0);
  }
  return rebuilt;
}

Value Knowledge::settle_choices(Value value) {
  if (value->is_concrete()) return value;
  if (const auto known = settled_.find(value); known != settled_.end()) return known->second;
  Value result = value;
  if (const Atom* atom = value->atom()) {
    result = settle_choice(*atom);
  } else {
    for (const domain::Term& term : value->terms) {
      const Value change = algebra_.subtract(settle_choices(term.atom->value), term.atom->value);
      result = algebra_.add_multiple(result, change, term.coefficient);
    }
  }
  return settled_[value] = result;
}

bool Knowledge::solve(Value zero) {
  const Atom* atom = nullptr;
  Value by = nullptr;
  for (const domain::Term& term : zero->terms) {
    if (domain::magnitude(term.coefficient.offset) != 1 || (atom != nullptr && atom->birth <= term.atom->birth))
      continue;
    const Value rest = algebra_.subtract(term.atom->value, algebra_.scale(zero, term.coefficient));
    // A stage must keep its few values.
    if (domain::mentions(rest, term.atom) || (term.atom->kind == Atom::Kind::Remainder && !rest->is_concrete()))
      continue;
    atom = term.atom;
    by = rest;
  }
  if (atom == nullptr) return false;
  uint64_t modulus = 0;
  for (const domain::Term& term : by->terms) modulus = std::gcd(modulus, term.coefficient.gcd());
  if (modulus != 1 && atom->kind != Atom::Kind::Remainder)
    congruences_.push_back({atom->value, by->constant.offset, static_cast<int64_t>(modulus)});
  // Other quotients of the same number do not contain this one, so the change goes down to the number itself.
  while (atom->kind == Atom::Kind::Quotient || atom->kind == Atom::Kind::Remainder) {
    const Value number = atom->operands[0];
    const Atom* inner = shifted_atom(number);
    if (inner == nullptr || (atom->kind == Atom::Kind::Remainder && !by->is_concrete())) break;
    const Value quotient = atom->kind == Atom::Kind::Quotient ? by : algebra_.quotient(number, atom->modulus);
    const Value remainder = atom->kind == Atom::Kind::Remainder ? by : algebra_.remainder(number, atom->modulus);
    by = algebra_.add(algebra_.add(algebra_.scale(quotient, {atom->modulus}), remainder), -number->constant.offset);
    atom = inner;
  }
  domain::Substitution& rule = rules_.emplace_back(algebra_);
  rule.replace(atom, by);
  Conditions rewritten;
  for (const Value fact : simple_facts_) domain::add_condition(rewritten, rule(fact));
  simple_facts_ = std::move(rewritten);
  return true;
}

void Knowledge::solve_equalities() {
  if (simple_bounds_) return;
  for (const Value fact : bounds_.tightened()) {
    const Atom* test = comparison_in(fact);
    const Value simple = test == nullptr ? fact : algebra_.rebuild(*test, {settle_choices(test->operands[0])});
    const bool denies = test != nullptr && fact->atom() == nullptr;
    // A fact about the sign of a number may be what settled the choices within itself.
    if (simple->is_concrete() || test == nullptr || test->operands[0]->has_choice)
      domain::add_condition(simple_facts_, fact);
    if (test != nullptr) domain::add_condition(simple_facts_, denies ? algebra_.negate(simple) : simple);
  }
  for (bool solved = true; solved;) {
    simple_bounds_.emplace(algebra_, simple_facts_);
    const auto& entries = simple_bounds_->entries();
    solved = rules_.size() < kMaxRules && std::any_of(entries.begin(), entries.end(), [&](const auto& entry) {
               const auto& [sum, range, excluded] = entry.second;
               return range.low == range.high && !sum->has_choice && solve(algebra_.add(sum, -range.low));
             });
  }
}

Value Knowledge::simplify(Value value) {
  if (value->is_concrete() || facts_.empty()) return value;
  const auto [entry, is_new] = simplified_.try_emplace(value);
  if (!is_new) return entry->second;
  solve_equalities();
  Value result = settle_choices(value);
  for (domain::Substitution& rule : rules_) result = rule(result);
  return entry->second = result;
}

std::optional<bool> Knowledge::look_up(Value condition) {
  if (const auto known = bounds_.decide(condition)) return known;
  solve_equalities();
  return simple_bounds_->decide(simplify(condition));
}

domain::Range Knowledge::range_of(Value value) {
  solve_equalities();
  return bounds_.range_of(value).meet(simple_bounds_->range_of(simplify(value)));
}

const std::vector<Congruence>& Knowledge::congruences() {
  solve_equalities();
  return congruences_;
}

bool Knowledge::refutes(Value simple) { return solver_.possible_lanes(simple_facts_, simple).empty(); }

bool Knowledge::proves(Value condition) {
  if (const auto known = look_up(condition)) return *known;
  return refutes(algebra_.negate(simplify(condition)));
}

std::optional<bool> Knowledge::decide(Value condition) {
  if (const auto known = look_up(condition)) return known;
  const Value simple = simplify(condition);
  if (refutes(simple)) return false;
  return refutes(algebra_.negate(simple)) ? std::optional(true) : std::nullopt;
}

}  // namespace syncprove::roles
