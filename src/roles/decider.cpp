#include "roles/decider.h"

#include "domain/names.h"
#include "roles/misalignments.h"
#include "roles/rings.h"

namespace syncprove::roles {
namespace {

using domain::Atom;
using domain::Level;

constexpr int64_t kMaxCases = 32;
constexpr int kMaxSplits = 12;
constexpr size_t kMaxModes = 8;
constexpr uint64_t kStepsPerFork = 50;
constexpr uint64_t kStepsPerFact = 10;

bool is_pointer(const Atom& atom) {
  return atom.provenance.shared != 0 || (atom.provenance.other & domain::Provenance::kTensor) != 0;
}

bool has_few_values(const Atom& atom) {
  return atom.level == Level::Block && !is_pointer(atom) && atom.range.largest_magnitude() < kMaxCases;
}

void find_questions(const values::EventGraph& graph, Value value, const Atom*& remainder, const Atom*& other) {
  for (const domain::Term& term : value->terms) {
    const Atom* atom = term.atom;
    if (domain::is_name(*atom) || (is_pointer(*atom) && !atom->has_choice) || is_place_in_ring(graph, *atom)) continue;
    if (has_few_values(*atom)) {
      if (atom->kind == Atom::Kind::Remainder && (remainder == nullptr || atom->size < remainder->size))
        remainder = atom;
      if (other == nullptr) other = atom;
    }
    for (const Value operand : atom->operands) find_questions(graph, operand, remainder, other);
  }
}

/// What to ask about first: an innermost remainder, or else an outermost atom with few values.
const Atom* question_in(const values::EventGraph& graph, Value value) {
  const Atom *remainder = nullptr, *other = nullptr;
  find_questions(graph, value, remainder, other);
  return remainder != nullptr ? remainder : other;
}

/// Whether nothing else is unknown in it, so that asking is worth the forks.
bool can_settle(Value value) {
  return std::all_of(value->terms.begin(), value->terms.end(), [](const domain::Term& term) {
    const Atom& atom = *term.atom;
    return is_pointer(atom) || has_few_values(atom) ||
           (atom.kind == Atom::Kind::Product && std::all_of(atom.operands.begin(), atom.operands.end(), can_settle));
  });
}

/// Compilers write `x % 3` as `x - 3 * (x / 3)`.
Value with_remainders(domain::Algebra& algebra, Value value) {
  Value folded = value;
  for (const auto& [atom, factor] : value->terms) {
    if (atom->kind != Atom::Kind::Quotient || is_pointer(*atom) || atom->modulus > kMaxCases || !factor.is_uniform() ||
        factor.offset % atom->modulus != 0)
      continue;
    const Value whole = algebra.subtract(atom->operands[0], algebra.remainder(atom->operands[0], atom->modulus));
    folded = algebra.add_multiple(folded, algebra.add_multiple(whole, atom->value, {-atom->modulus}),
                                  {factor.offset / atom->modulus});
  }
  return folded != value && can_settle(folded) ? folded : value;
}

}  // namespace

bool Decider::is_fixed(Value value) const {
  const values::EventGraph& graph = context_.recorder.graph;
  return graph.is_steady(value) && std::ranges::all_of(value->terms, [&](const domain::Term& term) {
           const domain::Provenance origin = term.atom->provenance;
           return is_pointer(*term.atom) || is_place_in_ring(graph, *term.atom) ||
                  (origin.other & (domain::Provenance::kWindow | domain::Provenance::kPeer)) != 0;
         });
}

Knowledge* Decider::knowledge_of(const Conditions& facts) {
  std::vector<uint32_t> key;
  key.reserve(facts.size());
  for (const Value fact : facts) key.push_back(fact->id);
  std::unique_ptr<Knowledge>& knowledge = known_[std::move(key)];
  if (knowledge == nullptr) {
    context_.spend(kStepsPerFact * facts.size(), context_.kernel.site);
    knowledge = std::make_unique<Knowledge>(algebra_, context_.solver, facts);
  }
  return knowledge.get();
}

void Decider::assume(State& state, Value condition) {
  Conditions facts = state.knowledge->facts(), parts;
  domain::add_condition(facts, condition);
  domain::add_condition(parts, condition);
  state.knowledge = knowledge_of(facts);
  values::World world{.tails = std::move(state.tails)};
  context_.recorder.assume(world, std::move(parts));
  state.tails = std::move(world.tails);
}

void Decider::fork(State& state, const std::vector<Value>& conditions) {
  context_.spend(kStepsPerFork * conditions.size(), context_.kernel.site);
  for (size_t i = 1; i < conditions.size(); ++i) assume(forks.emplace_back(state), conditions[i]);
  assume(state, conditions[0]);
}

/// Compilers test a count with `!=`. Only its sign makes an invariant that is of use.
Value Decider::sharpen(Knowledge& knowledge, Value condition) {
  const Atom* test = condition->negated_atom();
  if (test == nullptr || test->kind != Atom::Kind::Zero) return condition;
  for (const int64_t sign : {1, -1}) {
    const Value number = algebra_.scale(test->operands[0], {sign});
    if (knowledge.proves(algebra_.non_negative(number))) return algebra_.less(algebra_.zero(), number);
  }
  return condition;
}

bool Decider::decide(State& state, Value condition) {
  Knowledge& knowledge = *state.knowledge;
  if (const auto plain = knowledge.bounds().decide(condition)) return *plain;

  const std::array sides{condition, algebra_.negate(condition)};
  if (const auto known = knowledge.decide(condition)) {
    if (!leaves_traces) return *known;
    Conditions facts = knowledge.facts();
    domain::add_condition(facts, sharpen(knowledge, sides[*known ? 0 : 1]));
    state.knowledge = knowledge_of(facts);
    return *known;
  }
  std::vector<Value> cases;
  cases.reserve(sides.size());
  for (const Value side : sides) cases.push_back(algebra_.both(side, sharpen(knowledge, side)));
  fork(state, cases);
  return true;
}

bool Decider::toss(State& state) {
  if (const std::optional<bool> given = std::exchange(state.tossed, std::nullopt)) return *given;
  context_.spend(kStepsPerFork, context_.kernel.site);
  forks.emplace_back(state).tossed = false;
  return true;
}

void Decider::add_mode(Value mode) {
  if (mode->birth == 0 && !mode->is_concrete() && modes_.size() < kMaxModes &&
      std::find(modes_.begin(), modes_.end(), mode) == modes_.end())
    modes_.push_back(mode);
}

bool Decider::is_compound(Value condition) {
  const Atom* atom = condition->atom() != nullptr ? condition->atom() : condition->negated_atom();
  return atom != nullptr && atom->kind == Atom::Kind::All;
}

Value Decider::resolve(State& state, Value condition) {
  if (condition->is_concrete()) return condition;
  const Atom* atom = condition->atom() != nullptr ? condition->atom() : condition->negated_atom();
  if (is_compound(condition)) {
    Value all = algebra_.one();
    for (const Value part : atom->operands) {
      if (const Atom* test = comparison_in(part);
          test != nullptr && test->birth == 0 && test->operands[0]->atom() != nullptr &&
          (!lengths_vary || test->operands[0]->atom()->kind == Atom::Kind::Symbol))
        add_mode(test->value);
      if (!all->is(0)) all = algebra_.both(all, resolve(state, part));
    }
    return condition->atom() != nullptr ? all : algebra_.negate(all);
  }
  if (condition->level == Level::Block) return algebra_.constant(decide(state, condition) ? 1 : 0);
  const Atom* choice = nullptr;
  bool has_private_symbol = false;
  domain::for_each_atom(condition, [&](const Atom* inner) {
    has_private_symbol |= inner->kind == Atom::Kind::Symbol && inner->level != Level::Block;
    if (choice == nullptr && inner->level == Level::Block && inner->range == domain::Range{0, 1}) choice = inner;
  });
  // A comparison that differs only by known numbers stays as it is, so that it keeps one form in all roles.
  if (choice == nullptr || (atom != nullptr && !has_private_symbol)) return condition;
  return resolve(state, domain::substitute(algebra_, condition, choice, resolve(state, choice->value)));
}

Value Decider::resolve_choices(State& state, Value value) {
  const auto choice = std::ranges::find_if(value->terms, [](const domain::Term& term) {
    return term.atom->is_condition() && term.atom->level == Level::Block;
  });
  if (choice == value->terms.end()) return value;
  const Atom* condition = choice->atom;
  return resolve_choices(state, domain::substitute(algebra_, value, condition, resolve(state, condition->value)));
}

/// Asks for the remainder of one term and not of the sum, so that all who need it ask the same question.
bool Decider::split_residue(State& state, const Atom& remainder) {
  const auto unknown = std::ranges::find_if(remainder.operands[0]->terms, [&](const domain::Term& term) {
    return !is_place_in_ring(context_.recorder.graph, *term.atom);
  });
  const Value residue = algebra_.remainder(unknown->atom->value, remainder.modulus);
  if (state.knowledge->simplify(residue)->is_concrete()) return false;
  std::vector<Value> cases;
  for (int64_t number = residue->range.low; number <= residue->range.high; ++number) {
    const Value is_that = algebra_.equal(residue, algebra_.constant(number));
    if (state.knowledge->decide(is_that) != false) cases.push_back(is_that);
  }
  add_mode(residue);
  if (!cases.empty()) fork(state, cases);
  return !cases.empty();
}

void Decider::settle_stages(State& state, std::vector<Value*> stages) {
  for (Value* stage : stages) *stage = with_remainders(algebra_, *stage);
  std::erase_if(stages, [&](const Value* stage) {
    return is_fixed(*stage) || !can_settle(*stage) || is_of_global_address(*stage);
  });
  // A stage comes before the phase that is computed from it.
  std::stable_sort(stages.begin(), stages.end(),
                   [](const Value* a, const Value* b) { return (*a)->size < (*b)->size; });
  for (Value* stage : stages) {
    if (const Atom* question = question_in(context_.recorder.graph, *stage);
        question != nullptr && question->kind == Atom::Kind::Remainder && context_.recorder.graph.is_steady(*stage))
      stage_symbols_ |= (*stage)->symbols;
    if (const Value settled = settle(state, *stage); is_fixed(settled)) *stage = settled;
  }
}

Value Decider::settle(State& state, Value value) {
  value = with_remainders(algebra_, value);
  std::vector<std::pair<const Atom*, Value>> answered;
  for (int splits = 0;; ++splits) {
    Value simple = with_remainders(algebra_, state.knowledge->simplify(value));
    for (const auto& [atom, answer] : answered) simple = domain::substitute(algebra_, simple, atom, answer);
    const Atom* question = splits < kMaxSplits ? question_in(context_.recorder.graph, simple) : nullptr;
    if (question == nullptr) return simple;
    const Knowledge* before = state.knowledge;
    if (question->kind == Atom::Kind::Remainder && split_residue(state, *question) && state.knowledge != before)
      continue;
    // What is left of a place in a ring is the same question for every origin.
    if (question->birth != 0 && question->birth <= context_.recorder.graph.last_origin) return simple;
    int64_t number = question->range.low;
    while (number < question->range.high &&
           !decide(state, algebra_.less(question->value, algebra_.constant(number + 1))))
      ++number;
    answered.emplace_back(question, algebra_.constant(number));
  }
}

}  // namespace syncprove::roles
