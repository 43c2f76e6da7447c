#include "ordering/walk.h"

#include <deque>

#include "domain/substitution.h"

namespace syncprove::ordering {
namespace {

using domain::Atom;
using domain::Lanes;
using Kind = Event::Kind;

/// For this many turns of a loop, an access keeps its exact distance from the current iteration.
constexpr uint32_t kExactTurns = 10;
constexpr size_t kMaxConditions = 40;
constexpr uint64_t kStepsPerComparison = 4;
constexpr uint64_t kStepsPerRewrite = 16;
constexpr size_t kMaxStatesPerEvent = 96;
constexpr uint64_t kMaxWork = 30'000'000;
constexpr uint64_t kMaxRefiningWork = 8'000'000;
constexpr uint64_t kMaxRefiningWorkPerWalk = 600'000;

/// Whether every state that `b` stands for is one that `a` stands for.
bool covers(const Pending& a, const Pending& b) {
  return a.address == b.address && a.age == b.age && a.original == b.original && a.edited == b.edited &&
         a.exited == b.exited && a.exchanged == b.exchanged && (b.lanes - a.lanes).empty() &&
         std::includes(b.conditions.begin(), b.conditions.end(), a.conditions.begin(), a.conditions.end(),
                       domain::by_id);
}

uint32_t ordered_lanes(const Order& order, unsigned lane) {
  return order.everyone ? ~0U : order.landed ? static_cast<uint32_t>(order.lanes[lane]) : 0;
}

}  // namespace

class Walk {
 public:
  Walk(Walker& walker, EventId source, const Question& question, Precision precision)
      : walker_(walker),
        algebra_(walker.algebra_),
        events_(walker.graph_.events),
        source_(events_[source]),
        question_(question),
        precision_(precision) {
    if (!source_.access.is_async) return;
    for (const SyncPlan::Choice& choice : question.plan.choices)
      oldest_age_ = std::max<int32_t>(oldest_age_, choice.count);
  }

  bool run(uint64_t limit) {
    Footprint start = walker_.footprint_of(source_, precision_);
    const LaneMask& lanes = algebra_.possible_lanes(source_.guard);
    const Order order{!source_.access.is_async, false, source_.access.by_warp ? Lanes() : walker_.own_lane_};
    leave(source_, {start.address, source_.access.by_warp ? lanes.whole_warps() & algebra_.pool().all() : lanes,
                    std::move(start.conditions), order, order});
    for (; !queue_.empty(); queue_.pop_front()) {
      auto& [id, pending] = queue_.front();
      // Straight runs of events need no trip through the queue.
      for (bool alive = true; alive;) {
        if (++walker_.steps_; walker_.work() > limit) return false;
        const Event& event = events_[id];
        alive = (!walker_.is_join_[id] || is_new(id, pending)) && pass(event, pending);
        if (alive && event.next.size() != 1) leave(event, pending);
        alive = alive && event.next.size() == 1;
        if (alive) id = event.next[0];
      }
    }
    return true;
  }

 private:
  void leave(const Event& event, const Pending& pending) {
    for (const EventId next : event.next) queue_.emplace_back(next, pending);
  }

  /// Where very many states meet, it trades precision for an end: a state that knows less covers more.
  bool is_new(EventId id, Pending& pending) {
    std::vector<Pending>& seen = seen_[id];
    walker_.steps_ += seen.size();
    if (seen.size() > kMaxStatesPerEvent)
      pending.conditions = domain::common_conditions(pending.conditions, seen.back().conditions);
    if (seen.size() > kMaxStatesPerEvent) pending.lanes = pending.lanes | seen.back().lanes;
    if (std::any_of(seen.begin(), seen.end(), [&](const Pending& old) { return covers(old, pending); })) return false;
    seen.push_back(pending);
    return true;
  }

  /// Narrows the pending access to where `condition` holds in its thread. Returns false if that is nowhere.
  bool restrict(Pending& pending, Value condition) {
    // A lane only names a warp-wide access; what holds in that lane says nothing about the one that made it.
    const bool about_other_lane = source_.access.by_warp && condition->level == Level::Thread;
    if (precision_ == Precision::Addresses || condition->is_concrete() || about_other_lane) {
      pending.lanes = pending.lanes & algebra_.possible_lanes(condition);
    } else if (!domain::holds(pending.conditions, condition)) {
      const LaneMask possible = walker_.solver_.possible_lanes(pending.conditions, condition);
      pending.lanes = pending.lanes & (source_.access.by_warp ? possible.whole_warps() : possible);
      if (pending.conditions.size() < kMaxConditions) domain::add_condition(pending.conditions, condition);
    }
    return !pending.lanes.empty();
  }

  /// Sends on, unchanged, the threads that skip an event, and keeps those that take part.
  bool takes_part(const Event& event, Pending& pending) {
    if (event.guard->is(1)) return true;
    Pending skipping = pending;
    if (restrict(skipping, algebra_.negate(event.guard))) leave(event, skipping);
    return restrict(pending, event.guard);
  }

  /// Returns whether the walk goes on.
  bool pass(const Event& event, Pending& pending) {
    switch (event.kind) {
      case Kind::Junction: return true;
      case Kind::Assume:
        return precision_ != Precision::Paths ||
               std::all_of(event.known.begin(), event.known.end(),
                           [&](Value condition) { return restrict(pending, condition); });
      case Kind::Turn: return turn(event, pending);
      case Kind::Access: return meet(event, pending);
      default: break;
    }
    if (pending.exited) return true;
    if (event.kind == Kind::Exit) return exit(event, pending);
    if (event.kind == Kind::Barrier) return barrier(event, pending);
    Pending after{
        .original = pending.original, .edited = pending.edited, .age = pending.age, .exchanged = pending.exchanged};
    synchronize(event, after);
    if (after.original == pending.original && after.edited == pending.edited && after.age == pending.age &&
        after.exchanged == pending.exchanged) {
      return true;
    }
    if (!takes_part(event, pending)) return false;
    if (question_.on_landing && after.edited.landed && !pending.edited.landed) question_.on_landing(event.number);
    std::tie(pending.original, pending.edited, pending.age, pending.exchanged) =
        std::tie(after.original, after.edited, after.age, after.exchanged);
    return true;
  }

  void synchronize(const Event& event, Pending& state) {
    if (event.kind == Kind::Commit && !state.edited.landed) {
      state.age = std::min(state.age + 1, oldest_age_);
    } else if (event.kind == Kind::Wait && !state.edited.landed) {
      state.original.landed |= state.age >= static_cast<int32_t>(walker_.kernel_.sync_points[event.number].count);
      state.edited.landed = state.age >= static_cast<int32_t>(question_.plan.choices[event.number].count);
      if (state.edited.landed) state.age = -1;
    } else if (event.kind == Kind::WarpBarrier) {
      for (Order* order : {&state.original, &state.edited}) meet_in_warp(*order, event.members, event.guard);
    } else if (event.kind == Kind::Exchange) {
      state.exchanged |= !question_.about_edit && !source_.access.writes;
    }
  }

  /// A lane that is ordered after the access passes that on to the lanes that it meets.
  void meet_in_warp(Order& order, Lanes members, Value guard) {
    if (!order.landed || order.everyone) return;
    if (members.is(-1)) {
      order.lanes = members;
      return;
    }
    const LaneMask present = guard->is_concrete() ? algebra_.possible_lanes(guard) : LaneMask();
    order.lanes = algebra_.pool().generate([&](unsigned lane) {
      auto after = static_cast<uint32_t>(order.lanes[lane] | members[lane]);
      for (uint32_t rest = order.lanes[lane] & present.warp(lane / 32); rest != 0; rest &= rest - 1) {
        after |= members[lane / 32 * 32 + std::countr_zero(rest)];
      }
      return static_cast<int32_t>(after);
    });
  }

  bool barrier(const Event& event, Pending& pending) {
    const BarrierForm form = event.number == ir::kNone ? BarrierForm::Block : question_.plan.choices[event.number].form;
    if (pending.original.landed) pending.original = {true, true};
    if (!pending.edited.landed) return true;
    if (form == BarrierForm::Block) return false;
    if (form == BarrierForm::Warp) pending.edited.lanes = {-1};
    std::vector<uint32_t>& weakened = pending.weakened;
    if (const auto place = std::lower_bound(weakened.begin(), weakened.end(), event.number);
        place == weakened.end() || *place != event.number) {
      weakened.insert(place, event.number);
    }
    return !question_.is_settled || !question_.is_settled(pending);
  }

  bool exit(const Event& event, Pending& pending) {
    const bool abandons_copy =
        !pending.edited.landed && source_.access.writes && pending.original.landed == question_.about_edit;
    if (event.next.empty() && !abandons_copy) return false;
    if (!takes_part(event, pending) ||
        !std::all_of(event.known.begin(), event.known.end(), [&](Value fact) { return restrict(pending, fact); })) {
      return false;
    }
    pending.exited = true;
    return !abandons_copy ||
           question_.on_collision({source_, event, pending, false, {pending.lanes.front(), pending.lanes.front()}});
  }

  /// Expresses the access and its conditions in the symbols of the next iteration.
  bool turn(const Event& event, Pending& pending) {
    const auto is_affected = [&](Value value) { return value != nullptr && value->birth >= event.number; };
    if (!is_affected(pending.address) &&
        std::none_of(pending.conditions.begin(), pending.conditions.end(), is_affected))
      return true;
    const Atom* counter = event.steps[0].symbol;
    // Without barriers or groups to count, nothing is gained by telling one earlier iteration from another.
    const bool exact = pending.exact_turns < kExactTurns && walker_.synchronizes(event);
    pending.exact_turns += exact ? 1 : 0;
    const uint32_t turn = pending.turns++;
    walker_.steps_ += kStepsPerRewrite * (1 + pending.conditions.size());
    bool forgot = false;
    const auto to_past = [&](const Atom* symbol) {
      forgot |= pending.address == nullptr || !domain::mentions(pending.address, symbol);
      return walker_.past_value(symbol, turn);
    };
    const auto rewrite = [&](Value value) {
      domain::Substitution past(algebra_), shift(algebra_);
      past.replace_born_since(event.number, to_past);
      shift.replace_born_since(event.number, to_past);
      for (const values::Step& step : event.steps) {
        if (exact && domain::mentions(value, step.symbol))
          shift.replace(step.symbol, algebra_.subtract(step.symbol->value, past(step.step)));
      }
      return shift(value);
    };
    Conditions conditions;
    for (const Value condition : pending.conditions) {
      forgot = false;
      const Value next = is_affected(condition) ? rewrite(condition) : condition;
      if (!forgot) domain::add_condition(conditions, next);
    }
    if (precision_ != Precision::Addresses && is_affected(pending.address) &&
        domain::mentions(pending.address, counter)) {
      domain::add_condition(conditions,
                            algebra_.less(exact ? algebra_.zero() : walker_.past_value(counter, turn), counter->value));
    }
    if (is_affected(pending.address)) pending.address = rewrite(pending.address);
    pending.conditions = std::move(conditions);
    return true;
  }

  /// A thread of the source, with one of the target, whose order the question is about.
  std::optional<std::array<unsigned, 2>> find_unordered(const Overlap& overlap, const Event& target,
                                                        const Pending& pending) const {
    const bool by_warp = source_.access.by_warp;
    const auto of_source = [&](const LaneMask& lanes) {
      return (by_warp ? lanes.whole_warps() : lanes) & pending.lanes;
    };
    // `far` hides a lane's other partners, so it also counts where the edit weakens the order within a warp.
    const bool weakened = pending.original.everyone || pending.original != pending.edited;
    if (const LaneMask far = of_source(overlap.far); !far.empty() && (!question_.about_edit || weakened)) {
      const unsigned lane = far.has(overlap.example[0]) ? overlap.example[0] : far.front();
      return std::array{lane, lane == overlap.example[0] ? overlap.example[1] : (lane + 32) % ir::kMaxThreads};
    }
    std::optional<std::array<unsigned, 2>> found;
    of_source(overlap.near).for_each([&](unsigned lane) {
      const uint32_t partners =
          by_warp || target.access.by_warp ? algebra_.pool().all().warp(lane / 32) : overlap.partners[lane];
      const uint32_t unordered = partners & ~ordered_lanes(pending.edited, lane) &
                                 (question_.about_edit ? ordered_lanes(pending.original, lane) : ~0U);
      if (unordered != 0 && !found) found = {lane, lane / 32 * 32 + std::countr_zero(unordered)};
    });
    return found;
  }

  bool meet(const Event& target, const Pending& pending) {
    if (target.access.space != source_.access.space || (question_.about_edit && pending.original == pending.edited) ||
        !question_.matters(pending, source_, target)) {
      return true;
    }
    walker_.steps_ += kStepsPerComparison;
    const bool with_self = !pending.edited.landed || source_.access.by_warp || target.access.by_warp;
    const bool anywhere = question_.about_edit && (publishes(source_.access) || publishes(target.access));
    Footprint own{anywhere ? nullptr : pending.address, source_.access.bytes, source_.guard};
    auto threads = find_unordered(
        walker_.finder_.find(own, walker_.footprint_of(target, Precision::Addresses), with_self), target, pending);
    if (threads && precision_ != Precision::Addresses) {
      own.conditions = pending.conditions;
      threads = find_unordered(walker_.finder_.find(own, walker_.footprint_of(target, precision_), with_self), target,
                               pending);
    }
    return !threads ||
           question_.on_collision({source_, target, pending, (*threads)[0] / 32 != (*threads)[1] / 32, *threads});
  }

  Walker& walker_;
  domain::Algebra& algebra_;
  const std::vector<Event>& events_;
  const Event& source_;
  const Question& question_;
  Precision precision_;
  int32_t oldest_age_ = 0;
  std::deque<std::pair<EventId, Pending>> queue_;
  std::unordered_map<EventId, std::vector<Pending>> seen_;
};

Walker::Walker(const ir::Kernel& kernel, const values::EventGraph& graph, domain::Algebra& algebra,
               domain::Solver& solver)
    : kernel_(kernel),
      graph_(graph),
      algebra_(algebra),
      solver_(solver),
      finder_(algebra, solver),
      is_join_(graph.events.size()),
      syncs_before_{0},
      own_lane_(algebra.pool().generate([](unsigned lane) { return static_cast<int32_t>(1U << lane % 32); })) {
  std::vector<bool> has_predecessor(graph.events.size());
  for (const Event& event : graph.events) {
    const bool is_sync = event.kind == Kind::Barrier || event.kind == Kind::WarpBarrier || event.kind == Kind::Commit;
    syncs_before_.push_back(syncs_before_.back() + (is_sync ? 1 : 0));
    // Where threads may skip an event, the two kinds meet again after it.
    const bool may_fork = event.kind != Kind::Access && event.guard != nullptr && !event.guard->is(1);
    for (const EventId next : event.next) {
      is_join_[next] = is_join_[next] || has_predecessor[next] || may_fork;
      has_predecessor[next] = true;
    }
  }
}

bool Walker::synchronizes(const Event& turn) const {
  const auto end = static_cast<size_t>(&turn - graph_.events.data());
  return turn.next[0] > end || syncs_before_[end] > syncs_before_[turn.next[0]];
}

bool Walker::walk(EventId source, const Question& question, Precision precision) {
  if (precision == Precision::Addresses) return Walk(*this, source, question, precision).run(kMaxWork);
  if (refining_work_ > kMaxRefiningWork) return false;
  const uint64_t before = work();
  const bool finished = Walk(*this, source, question, precision).run(before + kMaxRefiningWorkPerWalk);
  refining_work_ += work() - before;
  return finished;
}

Footprint Walker::footprint_of(const Event& access, Precision precision) {
  Footprint footprint{access.access.address, access.access.bytes, access.guard};
  if (precision == Precision::Addresses) return footprint;
  footprint.conditions = access.known;
  domain::add_condition(footprint.conditions, access.guard);
  std::erase_if(footprint.conditions, [](Value condition) { return condition->is_concrete(); });
  return footprint;
}

const Overlap& Walker::overlap_with_itself(const Event& access, Precision precision) {
  const Footprint footprint = footprint_of(access, work() > kMaxWork ? Precision::Addresses : precision);
  return finder_.find(footprint, footprint, false);
}

Value Walker::past_value(const Atom* symbol, uint32_t turn) {
  Value& past = past_values_[{symbol->id, turn}];
  if (past == nullptr) {
    domain::SymbolSpec spec = domain::Algebra::spec_of(*symbol);
    spec.pointer_if_unscaled = symbol->pointer_if_unscaled;
    past = algebra_.lasting_symbol(spec);
  }
  return past;
}

}  // namespace syncprove::ordering
