// What is known inside and after a summarised loop.
#include "domain/substitution.h"
#include "values/loops.h"

namespace syncprove::values {
namespace {

using domain::Algebra;
using domain::Atom;

constexpr size_t kMaxCandidates = 12;
constexpr int64_t kMaxCopiesOfBody = 16;

bool varies_only_with(Value condition, const Atom* counter) { return condition->birth == counter->birth; }

/// Compilers test a count with `!=`. Only its sign makes an invariant that is of use.
std::vector<Value> strengthenings(Algebra& algebra, Value condition) {
  const Atom* test = condition->negated_atom();
  if (test == nullptr || test->kind != Atom::Kind::Zero) return {condition};
  return {algebra.less(algebra.zero(), test->operands[0]), algebra.less(test->operands[0], algebra.zero()), condition};
}

/// An unrolled loop tests only the first of its copies, because the loop before it has taken the trips that were left
/// over. This is the same bound for the last copy, if the invariant has such a remainder in it.
Value for_last_copy(Algebra& algebra, Value invariant, const Atom* counter) {
  const Atom* test = invariant->atom() != nullptr ? invariant->atom() : invariant->negated_atom();
  if (test == nullptr || test->kind != Atom::Kind::NonNegative) return nullptr;
  const Value room =
      invariant->atom() != nullptr ? test->operands[0] : algebra.subtract(algebra.constant(-1), test->operands[0]);
  const auto step = std::ranges::find(room->terms, counter, &domain::Term::atom);
  if (step == room->terms.end() || !step->coefficient.is_uniform() || step->coefficient.offset >= 0) return nullptr;
  int64_t copies = 0;
  domain::for_each_atom(room, [&](const Atom* atom) {
    if (copies == 0 && atom->kind == Atom::Kind::Remainder && atom->modulus <= kMaxCopiesOfBody) copies = atom->modulus;
  });
  const int64_t stride = -step->coefficient.offset;
  return copies > 1 && stride % copies == 0 ? algebra.non_negative(algebra.add(room, stride / copies - stride))
                                            : nullptr;
}

/// A loop that ends on `count - step * q == 0` leaves q = count / step behind. A symbol for each thread's own q would
/// lose that equation where the exit meets the path round the loop, as before an unrolled loop's remainder.
Value final_iteration(Algebra& algebra, const Conditions& known, const Atom* counter) {
  for (const Value fact : known) {
    const Atom* test = fact->atom();
    if (test == nullptr || test->kind != Atom::Kind::Zero) continue;
    for (const int64_t sign : {1, -1}) {
      const Value solution = algebra.add(counter->value, algebra.scale(test->operands[0], {sign}));
      if (solution->birth < counter->birth) return solution;
    }
    const Value sum = test->operands[0];
    const auto term = std::ranges::find(sum->terms, counter, &domain::Term::atom);
    if (term == sum->terms.end() || !term->coefficient.is_uniform() || sum->index_width > 64) continue;
    const int64_t step = term->coefficient.offset;
    const Value rest = algebra.add_multiple(sum, counter->value, {-step});
    if (rest->birth < counter->birth) return algebra.quotient(algebra.scale(rest, {step < 0 ? 1 : -1}), std::abs(step));
  }
  return nullptr;
}

void join_group(Algebra& algebra, const Slice& slice, Level level, Group& into, const Group& other) {
  into.known = domain::common_conditions(into.known, other.known);
  for (const uint32_t slot : slice.live[into.block]) {
    Value& value = into.values[slot];
    if (value != other.values[slot])
      value = algebra.select(algebra.fresh_symbol({{0, 1}, level}), value, other.values[slot]);
  }
}

}  // namespace

Conditions find_invariants(Context& context, const Group& entry, const std::vector<Group>& returning,
                           const Atom* counter) {
  Algebra& algebra = context.algebra;
  Conditions invariants;
  if (returning.empty()) return invariants;
  const auto at = [&](Value condition, Value iteration) {
    return domain::substitute(algebra, condition, counter, iteration);
  };
  const auto is_inductive = [&](Value candidate) {
    if (!context.solver.proves(entry.known, context.lanes(entry), at(candidate, algebra.zero()))) return false;
    return std::all_of(returning.begin(), returning.end(), [&](const Group& group) {
      Conditions known = group.known;
      domain::add_condition(known, candidate);
      return context.solver.proves(known, context.lanes(group), at(candidate, algebra.add(counter->value, 1)));
    });
  };
  Conditions tests = returning[0].known;
  for (const Group& group : returning) tests = domain::common_conditions(tests, group.known);
  std::erase_if(tests, [&](Value test) { return !varies_only_with(test, counter); });
  if (tests.size() > kMaxCandidates) tests.erase(tests.begin(), tests.end() - kMaxCandidates);
  for (const Value test : tests) {
    const std::vector<Value> candidates = strengthenings(algebra, at(test, algebra.add(counter->value, -1)));
    const auto found = std::find_if(candidates.begin(), candidates.end(), is_inductive);
    if (found == candidates.end()) continue;
    domain::add_condition(invariants, *found);
    if (const Atom* count = (*found)->negated_atom(); count != nullptr && count->kind == Atom::Kind::Zero) {
      // The sign of the count is not known here, but a layout condition may give it.
      const Value left = count->operands[0];
      const Value keeps_sign =
          algebra.either(algebra.less(at(left, algebra.zero()), algebra.zero()), algebra.less(algebra.zero(), left));
      if (is_inductive(keeps_sign)) domain::add_condition(invariants, keeps_sign);
    }
    Conditions facts = entry.known;
    domain::add_condition(facts, *found);
    if (const Value more = for_last_copy(algebra, *found, counter);
        more != nullptr && context.solver.proves(facts, context.lanes(entry), more))
      domain::add_condition(invariants, more);
  }
  return invariants;
}

World join_divergent_exits(Context& context, Interpreter& interpreter, const World& entry, std::vector<World> exits,
                           const Atom* counter, Level level, bool some_exit_inside) {
  Algebra& algebra = context.algebra;
  domain::Substitution make_private(algebra);
  make_private.replace_born_since(counter->birth, [&](const Atom* symbol) {
    domain::SymbolSpec spec = Algebra::spec_of(*symbol);
    spec.level = std::max(spec.level, level);
    return algebra.fresh_symbol(spec);
  });
  World joined{.absent = entry.absent, .rewrites = entry.rewrites};
  std::vector<Group> targets;
  for (World& world : exits) {
    joined.tails.insert(joined.tails.end(), world.tails.begin(), world.tails.end());
    for (Group& group : world.groups) {
      level = std::max(level, group.guard()->level);
      targets.push_back(std::move(group));
    }
  }
  std::vector<Group> merged;
  for (Group& group : targets) {
    domain::Substitution finish(algebra);
    const Value last = final_iteration(algebra, group.known, counter);
    if (last != nullptr) finish.replace(counter, last);
    for (const uint32_t slot : context.slice.live[group.block]) {
      group.values[slot] = domain::wrap(algebra, make_private(finish(group.values[slot])), context.slice.width[slot]);
    }
    Conditions known;
    for (const Value fact : group.known) domain::add_condition(known, make_private(finish(fact)));
    if (last != nullptr) domain::add_condition(known, algebra.non_negative(last));
    group.known = std::move(known);
    const auto same = std::find_if(merged.begin(), merged.end(),
                                   [&](const Group& other) { return other.position() == group.position(); });
    same == merged.end() ? merged.push_back(std::move(group)) : join_group(algebra, context.slice, level, *same, group);
  }
  Membership remaining = entry.groups[0].members;
  for (Group& group : merged) {
    group.members = remaining;
    if (some_exit_inside || &group != &merged.back()) {
      const std::array<Membership, 2> halves = context.splits.split(remaining, algebra.fresh_symbol({{0, 1}, level}));
      group.members = halves[0];
      remaining = halves[1];
    }
    interpreter.insert(joined, std::move(group));
  }
  return joined;
}

}  // namespace syncprove::values
