// A precondition such as `n % 256 == 0` is most useful as a change of variable: with n = 256 m, the test `tid + 256 k <
// n` is seen to be the same in every thread.
#include "domain/substitution.h"
#include "values/interpreter.h"

namespace syncprove::values {
namespace {

using domain::Algebra;
using domain::Atom;

constexpr size_t kMaxEventsBeforeRenaming = 64;

struct Rewrite {
  const Atom* atom = nullptr;
  Value by = nullptr;
};

/// The atom if the value is that atom plus a constant.
const Atom* shifted_atom(Value value) {
  return value->terms.size() == 1 && value->terms[0].coefficient.is(1) ? value->terms[0].atom : nullptr;
}

Rewrite fix_value(Algebra& algebra, const Atom* atom, int64_t number) {
  const Atom* dividend = atom->kind == Atom::Kind::Remainder ? shifted_atom(atom->operands[0]) : nullptr;
  if (dividend == nullptr) return {atom, algebra.constant(number)};
  const Value multiple = algebra.scale(algebra.quotient(atom->operands[0], atom->modulus), {atom->modulus});
  return {dividend, algebra.add(multiple, number - atom->operands[0]->constant.offset)};
}

Rewrite rewrite_for(Algebra& algebra, Value condition, bool may_rename) {
  const bool positive = condition->atom() != nullptr;
  const Atom* test = positive ? condition->atom() : condition->negated_atom();
  if (test == nullptr || (test->kind != Atom::Kind::Zero && test->kind != Atom::Kind::NonNegative)) return {};
  const Atom* atom = shifted_atom(test->operands[0]);
  if (atom == nullptr || atom->birth != 0) return {};
  const int64_t limit = -test->operands[0]->constant.offset;
  if (test->kind == Atom::Kind::Zero) return positive ? fix_value(algebra, atom, limit) : Rewrite();
  domain::SymbolSpec narrowed = Algebra::spec_of(*atom);
  narrowed.range = atom->range.meet(positive ? domain::Range{limit, INT64_MAX} : domain::Range{INT64_MIN, limit - 1});
  narrowed.pointer_if_unscaled = atom->pointer_if_unscaled;
  if (narrowed.range.low == narrowed.range.high) return fix_value(algebra, atom, narrowed.range.low);
  return may_rename && atom->kind == Atom::Kind::Symbol ? Rewrite{atom, algebra.lasting_symbol(narrowed)} : Rewrite();
}

}  // namespace

void Interpreter::learn_for_good(Group& group, Value condition) {
  World world;
  rewrite_by(world, group, condition, true);
  for (const auto& [atom, by] : world.rewrites) {
    domain::Substitution substitution(algebra_);
    substitution.replace(atom, by);
    evaluator_.rewrite_inputs(substitution);
  }
}

void Interpreter::learn(World& world, Group& group, Value condition) {
  if (context_.viewpoint || !world.groups.empty() || !world.absent.empty() || context_.flow.loop_depth[group.block] > 0)
    return;
  // A new symbol would lose its relation to what has been recorded with the old one.
  const std::vector<Event>& events = recorder_.graph.events;
  const bool may_rename =
      events.size() < kMaxEventsBeforeRenaming && std::none_of(events.begin(), events.end(), [](const Event& event) {
        return event.kind == Event::Kind::Access && event.access.writes;
      });
  rewrite_by(world, group, condition, may_rename);
}

void Interpreter::rewrite_by(World& world, Group& group, Value condition, bool may_rename) {
  Conditions parts;
  domain::add_condition(parts, condition);
  while (!parts.empty()) {
    const Rewrite rewrite = rewrite_for(algebra_, parts.back(), may_rename);
    parts.pop_back();
    if (rewrite.atom == nullptr) continue;
    world.rewrites.emplace_back(rewrite.atom, rewrite.by);
    auto& sources = recorder_.graph.sources;
    if (const auto source = sources.find(rewrite.atom); source != sources.end() && rewrite.by->atom() != nullptr)
      sources.try_emplace(rewrite.by->atom(), source->second);
    domain::Substitution substitution(algebra_);
    substitution.replace(rewrite.atom, rewrite.by);
    for (Value& part : parts) part = substitution(part);
    for (uint32_t slot = 0; slot < group.values.size(); ++slot) {
      Value& value = group.values[slot];
      if (value != nullptr) value = domain::wrap(algebra_, substitution(value), slice_.width[slot]);
    }
    // That only one block gets here must not be forgotten with the block's index.
    Conditions known = may_rename && !rewrite.by->is_concrete() ? Conditions() : group.known;
    for (const Value fact : group.known) domain::add_condition(known, substitution(fact));
    group.known = std::move(known);
  }
}

}  // namespace syncprove::values
