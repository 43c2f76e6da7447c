#include <numeric>
#include <set>

#include "domain/substitution.h"
#include "values/loops.h"

namespace syncprove::values {
namespace {

using domain::Atom;
using Form = Induction::Form;

constexpr size_t kMaxCopies = 160;
constexpr size_t kMaxExactValues = 20;
/// A value that doubles or halves runs through all bits, and then stops changing.
constexpr size_t kMaxGeometricValues = 36;
constexpr uint64_t kGeometricMagnitude = uint64_t{1} << 18;
constexpr int kMaxCaseDepth = 3;
constexpr int64_t kMaxPeriod = 64;

/// A uniform condition that is born in the loop and occurs as a number in the value.
const Atom* choice_in(Value value, uint32_t first_birth) {
  const Atom* found = nullptr;
  if (value->birth < first_birth) return nullptr;
  domain::for_each_atom(value, [&](const Atom* atom) {
    const bool is_choice =
        atom->range == domain::Range{0, 1} && atom->level == Level::Block && atom->birth >= first_birth;
    if (is_choice && found == nullptr) found = atom;
  });
  return found;
}

/// One attempt to analyse a loop's body under the current plan.
class Pass {
 public:
  Pass(Context& context, Interpreter& interpreter, Evaluator& evaluator, LoopPlan& plan, const World& entry,
       ir::Loop loop, const Atom* counter)
      : context_(context),
        algebra_(context.algebra),
        recorder_(context.recorder),
        interpreter_(interpreter),
        evaluator_(evaluator),
        plan_(plan),
        entry_(entry),
        loop_(loop),
        counter_(counter),
        top_(entry),
        seen_(plan.carried.size()) {}

  /// The worlds after the loop, or nothing if the plan had to change.
  std::optional<std::vector<World>> run() {
    enter();
    first_fit_ = recorder_.fits.size();
    for (size_t copy = 0; copy < copies_.size(); ++copy) {
      if (!run_copy(copy)) return std::nullopt;
    }
    add_facts();
    std::vector<World> exits;
    for (Copy& copy : copies_) std::move(copy.exits.begin(), copy.exits.end(), std::back_inserter(exits));
    note_last_turn(exits);
    // Threads that return from the kernel do so before the others go round, and may all leave in that way.
    if (exits.empty() && has_exit_event_)
      return std::vector{World{.tails = last_tails_, .absent = entry_.absent, .rewrites = entry_.rewrites}};
    if (plan_.divergence == Level::Block || exits.empty()) return exits;
    return std::vector{join_divergent_exits(context_, interpreter_, entry_, std::move(exits), counter_,
                                            plan_.divergence, has_exit_event_)};
  }

 private:
  /// The body for one combination of exact values.
  struct Copy {
    std::vector<Value> exact;
    EventId header = 0;
    int64_t depth = 0;  ///< The first iteration that can have these values
    std::pair<size_t, size_t> events;
    std::vector<World> exits;
  };

  domain::Arithmetic& arithmetic_for(const Group& group, size_t carried) {
    return evaluator_.arithmetic_for(group, context_.slice.value_in[plan_.slots[carried]]);
  }

  void enter() {
    Group& group = top_.groups[0];
    std::vector<Value> exact;
    Conditions first_iteration{algebra_.is_zero(counter_->value)};
    for (size_t i = 0; i < plan_.carried.size(); ++i) {
      Induction& carried = plan_.carried[i];
      Value& value = group.values[plan_.slots[i]];
      const Value top = carried.begin_pass(algebra_, arithmetic_for(entry_.groups[0], i));
      exact.push_back(top == nullptr ? value : nullptr);
      value = top;
      const Atom* symbol = carried.symbol();
      if (symbol != nullptr) recorder_.graph.sources.try_emplace(symbol, context_.slice.value_in[plan_.slots[i]]);
      if (symbol != nullptr && symbol->level == Level::Block)
        domain::add_condition(first_iteration, algebra_.is_zero(symbol->value));
    }
    if (plan_.divergence != Level::Block) {
      if (plan_.leavers_wait) top_.absent = top_.absent | context_.lanes(group);
      const Value is_member = recorder_.graph.memberships[counter_] = algebra_.fresh_symbol({{0, 1}, plan_.divergence});
      group.members = context_.splits.split(group.members, is_member)[0];
    }
    recorder_.assume(top_, std::move(first_iteration));
    link_to_copy(top_, std::move(exact), 0);
  }

  void link_to_copy(World& from, std::vector<Value> exact, int64_t depth) {
    const auto found =
        std::find_if(copies_.begin(), copies_.end(), [&](const Copy& copy) { return copy.exact == exact; });
    if (found != copies_.end()) {
      recorder_.link(from.tails, found->header);
      period_ = std::gcd(period_, depth - found->depth);
      return;
    }
    for (size_t i = 0; i < exact.size(); ++i) seen_[i].insert(exact[i]);
    copies_.push_back({std::move(exact), recorder_.add(from, {}), depth});
  }

  /// Gives up the exact value that varies most, if there are too many.
  bool limit_copies() {
    const auto excess = [](const std::set<Value>& values) {
      const bool geometric = std::any_of(values.begin(), values.end(), [](Value value) {
        return value != nullptr && value->is_concrete() && value->range.largest_magnitude() >= kGeometricMagnitude;
      });
      return values.size() > (geometric ? kMaxGeometricValues : kMaxExactValues);
    };
    bool within = true;
    for (size_t i = 0; i < seen_.size(); ++i) {
      if (!excess(seen_[i])) continue;
      plan_.carried[i].give_up_exact_values();
      within = false;
    }
    if (!within || copies_.size() <= kMaxCopies) return within;
    const auto most =
        std::max_element(seen_.begin(), seen_.end(), [](const auto& a, const auto& b) { return a.size() < b.size(); });
    plan_.carried[most - seen_.begin()].give_up_exact_values();
    return false;
  }

  bool run_copy(size_t copy) {
    World start = top_;
    start.tails = {copies_[copy].header};
    for (size_t i = 0; i < plan_.slots.size(); ++i) {
      if (const Value exact = copies_[copy].exact[i]) start.groups[0].values[plan_.slots[i]] = exact;
    }
    const size_t first_event = recorder_.mark().events;
    std::vector<World> ends = interpreter_.run_region({std::move(start)}, loop_);
    copies_[copy].events = {first_event, recorder_.mark().events};
    const std::vector<Event>& events = recorder_.graph.events;
    has_exit_event_ |= std::any_of(events.begin() + static_cast<ptrdiff_t>(first_event), events.end(),
                                   [](const Event& event) { return event.kind == Event::Kind::Exit; });
    changed_.assign(plan_.carried.size(), false);
    bool confirmed = true;
    for (World& world : ends) {
      const std::optional<Group> group = take_returning_group(world, loop_);
      if (group) {
        confirmed &= confirm_divergence(world, *group);
        confirmed &= turn({.tails = world.tails}, *group, copies_[copy].depth + 1, 0);
        last_tails_.insert(last_tails_.end(), world.tails.begin(), world.tails.end());
        returning_.push_back({.members = group->members, .known = group->known});
      }
      if (!group || !world.groups.empty()) copies_[copy].exits.push_back(std::move(world));
    }
    return confirmed && limit_copies();
  }

  bool confirm_divergence(const World& world, const Group& group) {
    if (group.guard() == top_.groups[0].guard() && world.groups.empty()) return true;
    const Level level = std::max({plan_.divergence, group.guard()->level, Level::Warp});
    const bool leavers_wait = plan_.leavers_wait || !world.groups.empty();
    const bool matters =
        context_.slice.has_barrier(loop_) || context_.slice.has_warp_barrier(loop_) || context_.slice.has_meet(loop_);
    const bool same = level == plan_.divergence && (leavers_wait == plan_.leavers_wait || !matters);
    plan_.divergence = level;
    plan_.leavers_wait = leavers_wait;
    return same;
  }

  /// Takes the back edge once for each outcome of a condition on which an exact value depends.
  bool turn_by_cases(const World& world, const Group& group, const Atom* choice, int64_t depth, int case_depth) {
    bool confirmed = true;
    for (const bool holds : {true, false}) {
      const Value condition = holds ? choice->value : algebra_.negate(choice->value);
      if (context_.lanes_where(group, condition).empty()) continue;
      World forked = world;
      Group fixed = group;
      Conditions taken;
      domain::add_condition(taken, condition);
      domain::add_condition(fixed.known, condition);
      recorder_.assume(forked, std::move(taken));
      for (size_t i = 0; i < plan_.slots.size(); ++i) {
        Value& value = fixed.values[plan_.slots[i]];
        if (plan_.carried[i].form() != Form::Finite) continue;
        value = domain::wrap(algebra_, domain::substitute(algebra_, value, choice, algebra_.constant(holds ? 1 : 0)),
                             context_.slice.width[plan_.slots[i]]);
      }
      confirmed &= turn(std::move(forked), fixed, depth, case_depth + 1);
    }
    return confirmed;
  }

  bool turn(World world, const Group& group, int64_t depth, int case_depth) {
    for (size_t i = 0; i < plan_.slots.size() && case_depth < kMaxCaseDepth; ++i) {
      const bool is_exact =
          !changed_[i] && plan_.carried[i].form() == Form::Finite && context_.slice.places_shared[plan_.slots[i]];
      if (const Atom* choice = is_exact ? choice_in(group.values[plan_.slots[i]], counter_->birth) : nullptr) {
        return turn_by_cases(world, group, choice, depth, case_depth);
      }
    }
    Event event{.kind = Event::Kind::Turn, .number = counter_->birth, .steps = {{counter_, algebra_.one()}}};
    const TurnFacts facts{group.known, [&](Value hypothesis, Value claim) {
                            Conditions known = group.known;
                            domain::add_condition(known, hypothesis);
                            return context_.solver.proves(known, context_.lanes(group), claim);
                          }};
    std::vector<Value> exact;
    for (size_t i = 0; i < plan_.slots.size(); ++i) {
      const Value next = group.values[plan_.slots[i]];
      // Once a description has changed, this pass no longer speaks of it.
      changed_[i] =
          changed_[i] || !plan_.carried[i].confirm(algebra_, arithmetic_for(group, i), next, facts, event.steps);
      exact.push_back(plan_.carried[i].form() == Form::Finite ? next : nullptr);
    }
    if (std::find(changed_.begin(), changed_.end(), true) != changed_.end()) return false;
    recorder_.add(world, std::move(event));
    link_to_copy(world, std::move(exact), depth);
    return true;
  }

  /// The counter's value by an equation among the facts, or null.
  Value solve_for_counter(const Conditions& known) {
    for (const Value fact : known) {
      if (fact->atom() == nullptr || fact->atom()->kind != Atom::Kind::Zero || fact->level != Level::Block) continue;
      const Value sum = fact->atom()->operands[0];
      const auto term = std::ranges::find(sum->terms, counter_, &domain::Term::atom);
      if (term == sum->terms.end()) continue;
      const int64_t step = term->coefficient.offset;
      const Value rest = algebra_.add_multiple(sum, counter_->value, {-step});
      if (rest->birth == 0) return algebra_.quotient(algebra_.scale(rest, {step < 0 ? 1 : -1}), std::abs(step));
    }
    return nullptr;
  }

  /// The equation is lost where the exit meets the path round the loop, as before an unrolled loop's remainder.
  void note_last_turn(std::vector<World>& exits) {
    std::set<Value> turns;
    for (const World& world : exits) {
      for (const Group& group : world.groups) turns.insert(solve_for_counter(group.known));
    }
    recorder_.graph.last_turns.erase(counter_);
    if (plan_.divergence != Level::Block || turns.size() != 1 || *turns.begin() == nullptr) return;
    recorder_.graph.last_turns[counter_] = {loop_, *turns.begin()};
    // A shared address keeps the counter, by which it is compared with those in the loop.
    domain::Substitution finish(algebra_);
    finish.replace(counter_, *turns.begin());
    for (World& world : exits) {
      for (Group& group : world.groups) {
        for (const uint32_t slot : context_.slice.live[group.block]) {
          Value& value = group.values[slot];
          if (value != nullptr && !context_.slice.places_shared[slot] &&
              context_.slice.steers[context_.slice.value_in[slot]])
            value = domain::wrap(algebra_, finish(value), context_.slice.width[slot]);
        }
      }
    }
  }

  /// Adds what only the finished pass can show: the invariants, and the iterations in which each copy runs.
  void add_facts() {
    const Conditions invariants = find_invariants(context_, entry_.groups[0], returning_, counter_);
    for (TakenFit& taken : std::span(recorder_.fits).subspan(first_fit_)) {
      for (const Value invariant : invariants) domain::add_condition(taken.known, invariant);
    }
    for (Copy& copy : copies_) {
      Conditions facts = invariants;
      if (period_ == 0) {
        domain::add_condition(facts, algebra_.equal(counter_->value, algebra_.constant(copy.depth)));
      } else if (period_ > 1 && period_ <= kMaxPeriod) {
        domain::add_condition(facts, algebra_.equal(algebra_.remainder(counter_->value, period_),
                                                    algebra_.constant(copy.depth % period_)));
      }
      for (const Value fact : facts) {
        for (size_t id = copy.events.first; id < copy.events.second; ++id) {
          Event& event = recorder_.graph.events[id];
          if (event.kind == Event::Kind::Access || event.kind == Event::Kind::Exit)
            domain::add_condition(event.known, fact);
        }
        for (World& world : copy.exits) {
          for (Group& group : world.groups) domain::add_condition(group.known, fact);
        }
      }
    }
  }

  Context& context_;
  domain::Algebra& algebra_;
  Recorder& recorder_;
  Interpreter& interpreter_;
  Evaluator& evaluator_;
  LoopPlan& plan_;
  const World& entry_;
  ir::Loop loop_;
  const Atom* counter_;
  World top_;
  std::vector<Copy> copies_;
  std::vector<std::set<Value>> seen_;
  std::vector<bool> changed_;
  std::vector<Group> returning_;
  std::vector<EventId> last_tails_;  ///< Where the body ends
  int64_t period_ = 0;
  size_t first_fit_ = 0;
  bool has_exit_event_ = false;
};

}  // namespace

std::optional<std::vector<World>> try_summary(Context& context, Interpreter& interpreter, Evaluator& evaluator,
                                              LoopPlan& plan, const World& entry, ir::Loop loop, const Atom* counter) {
  return Pass(context, interpreter, evaluator, plan, entry, loop, counter).run();
}

}  // namespace syncprove::values
