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
  bool leaves_more = false;  ///< The condition is to be looked at again afterwards
};

/// The atom if the value is that atom plus a constant.
const Atom* shifted_atom(Value value) {
  return value->terms.size() == 1 && value->terms[0].coefficient.is(1) ? value->terms[0].atom : nullptr;
}

Rewrite fix_value(Algebra& algebra, const Atom* atom, int64_t number, bool may_rename) {
  const Atom* dividend = atom->kind == Atom::Kind::Remainder ? shifted_atom(atom->operands[0]) : nullptr;
  if (dividend == nullptr) return {atom, algebra.constant(number)};
  // A multiple of 16 that is at least 1 is at least 16. Its quotient's range would not say that it is positive.
  const domain::Range range = atom->operands[0]->range;
  if (const int64_t rest = range.low % atom->modulus, gap = atom->modulus - rest + number;
      may_rename && dividend->kind == Atom::Kind::Symbol && range.low > 0 && rest > number &&
      gap < range.high - range.low) {
    domain::SymbolSpec narrowed = Algebra::spec_of(*dividend);
    narrowed.range.low += gap;
    narrowed.pointer_if_unscaled = dividend->pointer_if_unscaled;
    return {dividend, algebra.lasting_symbol(narrowed), true};
  }
  const Value multiple = algebra.scale(algebra.quotient(atom->operands[0], atom->modulus), {atom->modulus});
  return {dividend, algebra.add(multiple, number - atom->operands[0]->constant.offset)};
}

/// Solves `sum == value` for the newest of the sum's terms that is made of parameters and has a factor of 1 or -1.
template <class IsParameter>
Rewrite solve_for_parameter(Algebra& algebra, Value sum, Value value, IsParameter is_parameter) {
  for (auto term = sum->terms.rbegin(); term != sum->terms.rend(); ++term) {
    const Value rest = algebra.add_multiple(sum, term->atom->value, {-term->coefficient.offset});
    if (domain::magnitude(term->coefficient.offset) == 1 && is_parameter(term->atom) &&
        (rest->symbols & term->atom->symbols) == 0)
      return {term->atom, algebra.scale(algebra.subtract(value, rest), term->coefficient)};
  }
  return {};
}

/// For `n == 16 * gridDim.x` and `(m + n) % 8 == 0`. A block's index stays out of it.
Rewrite rewrite_for_sum(Algebra& algebra, const ir::Kernel& kernel, const EventGraph& graph, Value condition) {
  const auto is_made_of = [&](Value value, bool or_grid) {
    bool holds = true;
    domain::for_each_atom(value, [&](const Atom* atom) {
      if (atom->kind != Atom::Kind::Symbol) return;
      const auto source = graph.sources.find(atom);
      const ir::Instruction* input = source != graph.sources.end() ? &kernel[source->second] : nullptr;
      holds &= input != nullptr && ((input->op == ir::Op::Parameter && input->width == 32) ||
                                    (or_grid && input->op == ir::Op::Builtin &&
                                     static_cast<ir::Builtin>(input->detail) == ir::Builtin::GridSize));
    });
    return holds;
  };
  const auto is_parameter = [&](const Atom* atom) { return is_made_of(atom->value, false); };
  if (condition->birth != 0 || !is_made_of(condition, true)) return {};
  if (const Atom* test = condition->atom();
      test != nullptr && test->kind == Atom::Kind::Zero && test->operands[0]->terms.size() > 1)
    return solve_for_parameter(algebra, test->operands[0], algebra.zero(), is_parameter);
  // That a remainder is 0 is held as its not being at least 1.
  const Atom* test = condition->negated_atom();
  const Atom* rest = test != nullptr && test->kind == Atom::Kind::NonNegative && test->operands[0]->constant.is(-1)
                         ? shifted_atom(test->operands[0])
                         : nullptr;
  if (rest == nullptr || rest->kind != Atom::Kind::Remainder || rest->operands[0]->terms.size() < 2) return {};
  const Value sum = rest->operands[0];
  return solve_for_parameter(algebra, sum, algebra.scale(algebra.quotient(sum, rest->modulus), {rest->modulus}),
                             is_parameter);
}

Rewrite rewrite_for(Algebra& algebra, Value condition, bool may_rename) {
  const bool positive = condition->atom() != nullptr;
  const Atom* test = positive ? condition->atom() : condition->negated_atom();
  if (test == nullptr || (test->kind != Atom::Kind::Zero && test->kind != Atom::Kind::NonNegative)) return {};
  const Atom* atom = shifted_atom(test->operands[0]);
  if (atom == nullptr || atom->birth != 0) return {};
  const int64_t limit = -test->operands[0]->constant.offset;
  if (test->kind == Atom::Kind::Zero) return positive ? fix_value(algebra, atom, limit, may_rename) : Rewrite();
  domain::SymbolSpec narrowed = Algebra::spec_of(*atom);
  narrowed.range = atom->range.meet(positive ? domain::Range{limit, INT64_MAX} : domain::Range{INT64_MIN, limit - 1});
  narrowed.pointer_if_unscaled = atom->pointer_if_unscaled;
  if (narrowed.range.low == narrowed.range.high) return fix_value(algebra, atom, narrowed.range.low, may_rename);
  return may_rename && atom->kind == Atom::Kind::Symbol ? Rewrite{atom, algebra.lasting_symbol(narrowed)} : Rewrite();
}

}  // namespace

Value rewrite_products(Algebra& algebra, const World& world, Value value, unsigned width) {
  for (const auto& [product, by] : world.rewrites) {
    if (product->kind != Atom::Kind::Product) continue;
    for (const Value before = value; const auto& [atom, factor] : before->terms) {
      if (atom->kind != Atom::Kind::Product || !std::ranges::includes(atom->operands, product->operands, domain::by_id))
        continue;
      std::vector<Value> others;
      std::ranges::set_difference(atom->operands, product->operands, std::back_inserter(others), domain::by_id);
      Value same = by;
      for (const Value other : others) same = algebra.multiply(same, other);
      value = domain::wrap(algebra, algebra.add_multiple(value, algebra.subtract(same, atom->value), factor), width);
    }
  }
  return value;
}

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
    Rewrite rewrite =
        context_.viewpoint ? Rewrite() : rewrite_for_sum(algebra_, kernel_, recorder_.graph, parts.back());
    const bool solves_sum = rewrite.atom != nullptr;
    if (!solves_sum) rewrite = rewrite_for(algebra_, parts.back(), may_rename);
    if (!rewrite.leaves_more) parts.pop_back();
    if (rewrite.atom == nullptr) continue;
    // A product is rewritten where it is computed, which is from the parameters as they are now.
    for (auto& [product, by] : world.rewrites) {
      const Atom* renamed = product->kind == Atom::Kind::Product
                                ? domain::substitute(algebra_, product->value, rewrite.atom, rewrite.by)->atom()
                                : nullptr;
      if (renamed != nullptr && renamed->kind == Atom::Kind::Product)
        std::tie(product, by) = std::pair(renamed, domain::substitute(algebra_, by, rewrite.atom, rewrite.by));
    }
    world.rewrites.emplace_back(rewrite.atom, rewrite.by);
    auto& sources = recorder_.graph.sources;
    if (const auto source = sources.find(rewrite.atom);
        source != sources.end() && rewrite.by->atom() != nullptr && !solves_sum)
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
    if (const domain::Range range = rewrite.atom->range; solves_sum && range.within(domain::Range::of_width(32))) {
      domain::add_condition(known, algebra_.non_negative(algebra_.add(rewrite.by, -range.low)));
      domain::add_condition(known, algebra_.less(rewrite.by, algebra_.constant(range.high + 1)));
    }
    group.known = std::move(known);
  }
}

}  // namespace syncprove::values
