#include "roles/knowledge.h"

#include <numeric>

#include "domain/names.h"
#include "roles/outline.h"

namespace syncprove::roles {
namespace {

using domain::Atom;

constexpr size_t kMaxRules = 12;
/// A remainder by this much is a register's wraparound, or a mask of its low bits.
constexpr int64_t kLeastWrap = 1 << 20;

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

Value Knowledge::unwrap(Value number, int64_t modulus) {
  // A remainder's constant is kept positive, so `n - 1` is a whole modulus too large.
  for (const int64_t excess : {int64_t{0}, modulus}) {
    const Value rest = algebra_.add(number, -excess);
    const std::array bounds{algebra_.non_negative(rest), algebra_.less(rest, algebra_.constant(modulus))};
    if (!bounds[0]->is(0) && !bounds[1]->is(0) &&
        std::ranges::all_of(bounds, [&](Value bound) { return decide_locally(bound) == true; }))
      return rest;
  }
  return nullptr;
}

Value Knowledge::settle_choice(const Atom& atom) {
  if (domain::is_name(atom)) return atom.value;
  std::vector<Value> operands = atom.operands;
  for (Value& operand : operands) operand = settle_choices(operand);
  const Value rebuilt = operands == atom.operands ? atom.value : algebra_.rebuild(atom, operands);
  if (is_extreme(atom)) {
    for (const size_t side : {0, 1}) {
      if (decide_locally(algebra_.less(operands[side], operands[1 - side])) == false)
        return operands[atom.operation.op == ir::Op::SMax ? side : 1 - side];
    }
  } else if (atom.kind == Atom::Kind::Remainder && atom.modulus >= kLeastWrap && operands[0]->range.is_bounded()) {
    if (const Value number = unwrap(operands[0], atom.modulus)) return number;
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
  // With the minimum goes what its definition said of its operands.
  for (size_t i = 0; is_extreme(*atom) && i < 2; ++i) {
    const Value excess = algebra_.subtract(atom->operands[i], by);
    domain::add_condition(rewritten,
                          algebra_.non_negative(algebra_.scale(excess, {atom->operation.op == ir::Op::SMin ? 1 : -1})));
  }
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
    const Atom* bit = fact->atom() != nullptr ? fact->atom() : fact->negated_atom();
    if (bit != nullptr && bit->kind == Atom::Kind::Remainder) {
      const Value set = algebra_.rebuild(*bit, {settle_choices(bit->operands[0])});
      domain::add_condition(simple_facts_, fact->atom() != nullptr ? set : algebra_.negate(set));
    }
    if (test != nullptr) domain::add_condition(simple_facts_, denies ? algebra_.negate(simple) : simple);
  }
  for (bool solved = true; solved;) {
    simple_bounds_.emplace(algebra_, simple_facts_);
    const auto& entries = simple_bounds_->entries();
    // A choice that is still open within an atom does not keep that atom from being solved for.
    const auto is_settled = [&](const domain::Term& term) {
      const Value inner = term.atom->kind == Atom::Kind::Remainder ? term.atom->operands[0] : term.atom->value;
      return !term.atom->has_choice || (!term.atom->is_condition() && settle_choices(inner) == inner);
    };
    solved = rules_.size() < kMaxRules && std::any_of(entries.begin(), entries.end(), [&](const auto& entry) {
               const auto& [sum, range, excluded] = entry.second;
               return range.low == range.high && std::ranges::all_of(sum->terms, is_settled) &&
                      solve(algebra_.add(sum, -range.low));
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

bool Knowledge::refutes(Value simple) {
  const Atom* test = comparison_in(simple);
  const auto contradicts = [&](Value condition) {
    return condition->is(0) || contradict_in_outline(simple_facts_, condition);
  };
  const bool is_plain = test != nullptr && test->kind == Atom::Kind::Zero && simple->atom() == nullptr
                            ? contradicts(algebra_.less(test->operands[0], algebra_.zero())) &&
                                  contradicts(algebra_.less(algebra_.zero(), test->operands[0]))
                            : contradicts(simple);
  return is_plain || solver_.possible_lanes(simple_facts_, simple).empty();
}

bool Knowledge::is_contradictory() {
  solve_equalities();
  return std::ranges::any_of(simple_facts_, [&](Value fact) { return fact->is(0) || refutes(fact); }) ||
         std::ranges::any_of(facts_, [&](Value fact) { return solver_.possible_lanes(facts_, fact).empty(); });
}

bool Knowledge::proves(Value condition) {
  if (const auto known = look_up(condition)) return *known;
  return refutes(algebra_.negate(simplify(condition)));
}

std::optional<bool> Knowledge::decide(Value condition) {
  if (const auto known = look_up(condition)) return known;
  const Value simple = simplify(condition);
  if (contradict_in_outline(simple_facts_, algebra_.negate(simple))) return true;
  if (refutes(simple)) return false;
  return refutes(algebra_.negate(simple)) ? std::optional(true) : std::nullopt;
}

}  // namespace syncprove::roles
