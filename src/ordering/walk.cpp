#include "ordering/walk.h"

#include "domain/substitution.h"
#include "ordering/traversal.h"

namespace syncprove::ordering {
namespace {

using domain::Atom;
using domain::Lanes;
using Kind = Event::Kind;

/// For this many turns of a loop, an access keeps its exact distance from the current iteration.
constexpr uint32_t kExactTurns = 10;
/// Among roles, one turn of a ring may pass several checkpoints.
constexpr uint32_t kExactCheckpoints = 24;
constexpr size_t kMaxConditions = 40;
constexpr uint64_t kStepsPerComparison = 4;
constexpr uint64_t kStepsPerRewrite = 16;
constexpr size_t kMaxStatesPerEvent = 96;

/// Whether `a` finds all that `b` would, in the lanes that both have. Unless two orders are compared, one that has
/// spread further only finds less.
bool stands_for(const Pending& a, const Pending& b, bool compares) {
  return a.address == b.address && a.age == b.age && a.exited == b.exited && a.exchanged == b.exchanged &&
         a.late_fencers == b.late_fencers &&
         (compares ? a.original == b.original && a.edited == b.edited
                   : a.original.precedes(b.original) &&
                         (a.edited == a.original ? b.edited == b.original : a.edited == b.edited)) &&
         std::includes(b.conditions.begin(), b.conditions.end(), a.conditions.begin(), a.conditions.end(),
                       domain::by_id);
}

uint32_t ordered_lanes(const Order& order, unsigned lane) {
  return order.everyone ? ~0U : order.is_done() ? static_cast<uint32_t>(order.lanes[lane]) : 0;
}

}  // namespace

class Walk {
 public:
  Walk(Walker& walker, EventId source, const Question& question, Precision precision, uint64_t limit)
      : walker_(walker),
        algebra_(walker.algebra_),
        events_(walker.graph_.events),
        source_(events_[source]),
        question_(question),
        precision_(precision),
        limit_(limit),
        has_roles_(walker.graph_.has_roles) {
    if (has_roles_) rivals_ = &walker.rivals_of(source_, question.about_edit, question.across_proxies);
    if (!source_.access.is_async) return;
    for (const SyncPlan::Choice& choice : question.plan.choices)
      oldest_age_ = std::max<int32_t>(oldest_age_, choice.count);
  }

  bool run(std::span<const EventId> sources, Value common_address) {
    Footprint start = walker_.footprint_of(source_, precision_);
    if (common_address != nullptr) start.address = common_address;
    const LaneMask& lanes = algebra_.possible_lanes(source_.guard);
    const values::Access& access = source_.access;
    Order order{!access.is_async, false,
                access.is_collective ? Lanes{-1}
                : access.by_warp     ? Lanes()
                                     : walker_.relay_.own_lane()};
    if (access.is_async && access.queue == ir::Queue::Mbarrier)
      order.reach = walker_.relay_.with_arrival(nullptr, access.channel);
    Pending pending{start.address, access.by_warp ? lanes.whole_warps() & algebra_.pool().all() : lanes,
                    std::move(start.conditions), order, order};
    warps_ = pending.lanes.warps();
    pending.edited.fenced = !question_.across_proxies;
    pending.original.fenced = !question_.across_proxies || !question_.about_edit;
    if (receivers_fence()) pending.edited.reach = nullptr;
    if (common_address != nullptr) std::tie(joint_sources_, start_) = std::pair(sources, pending);
    for (const EventId id : sources) {
      if (goes_on(pending)) leave(events_[id], pending);
    }
    return traversal_.run();
  }

 private:
  using Paths = Traversal<Pending, Walk>;
  friend Paths;

  bool affords(uint64_t steps) {
    walker_.steps_ += steps;
    return walker_.work() <= limit_;
  }
  bool is_done() const { return is_answered_; }

  bool ignores(const Signpost& event, const Pending& pending) const {
    const uint32_t own_warps = event.block == source_.block ? warps_ : 0;
    switch (event.kind) {
      case Kind::Access:
        return event.number != static_cast<uint32_t>(source_.access.space) ||
               (!question_.compares() && source_.access.space != ir::Space::Global && pending.edited.reach != nullptr &&
                (event.warps & ~pending.edited.reach->audience->warps[event.block].whole) == 0);
      case Kind::Commit:
      case Kind::Wait: return (own_warps & event.warps) == 0;
      case Kind::Peek: return true;
      case Kind::ProxyFence: return !question_.compares() && (own_warps & event.warps) == 0;
      // An edit leaves its mark wherever the walk passes it.
      default:
        return !question_.compares() && pending.edited == pending.original &&
               Relay::ignores(event, pending.edited, own_warps);
    }
  }

  bool pass(EventId id, Pending& pending) {
    if (question_.ends_at && events_[id].kind == Kind::Census && question_.ends_at(id, pending)) return false;
    // The walk from a later source takes over.
    return pass(events_[id], pending) &&
           (!std::ranges::binary_search(joint_sources_, id) || !stands_for(start_, pending, true) ||
            !(pending.lanes - start_.lanes).empty());
  }

  void leave(const Event& event, const Pending& pending) { traversal_.leave(event, pending); }

  /// Where very many states meet, it trades precision for an end: a state that knows less covers more.
  bool is_new(std::vector<Pending>& seen, Pending& pending) {
    walker_.steps_ += seen.size();
    if (seen.size() > kMaxStatesPerEvent)
      pending.conditions = domain::common_conditions(pending.conditions, seen.back().conditions);
    if (seen.size() > kMaxStatesPerEvent) pending.lanes = pending.lanes | seen.back().lanes;
    LaneMask unseen = pending.lanes;
    for (const Pending& old : seen) {
      if (stands_for(old, pending, question_.compares()) && (unseen = unseen - old.lanes).empty()) return false;
    }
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
    if (event.guard->is(1) ||
        (event.guard->is_concrete() && (pending.lanes - algebra_.possible_lanes(event.guard)).empty()))
      return true;
    Pending skipping = pending;
    if (restrict(skipping, algebra_.negate(event.guard))) leave(event, skipping);
    return restrict(pending, event.guard);
  }

  /// The thread that starts such a store never learns of its end, so the proxy fence falls to those who do.
  bool receivers_fence() const {
    return question_.across_proxies && !question_.about_edit && source_.access.is_async &&
           source_.access.queue == ir::Queue::Mbarrier;
  }

  /// Whether anything could still collide with the access.
  bool goes_on(const Pending& pending) const {
    const Order& order = pending.edited;
    if (source_.access.space == ir::Space::Register) return !order.landed;
    const bool may_be_abandoned = !order.landed && !order.awaited && source_.access.space == ir::Space::Shared;
    return !has_roles_ || may_be_abandoned || !Relay::covers(order.reach, *rivals_);
  }

  /// Returns whether the walk goes on.
  bool pass(const Event& event, Pending& pending) {
    switch (event.kind) {
      case Kind::Junction:
      case Kind::Peek:
      case Kind::InitFence: return true;
      case Kind::Assume:
        return precision_ != Precision::Paths ||
               std::all_of(event.known.begin(), event.known.end(),
                           [&](Value condition) { return restrict(pending, condition); });
      case Kind::Turn: return turn(event, pending);
      case Kind::Rotation: return rotate(event, pending);
      case Kind::Access: return meet(event, pending);
      case Kind::Census:
      case Kind::Arrive:
      case Kind::Init:
      case Kind::Complete:
      case Kind::Await: return relay(event, pending);
      case Kind::BlockEnd:
        return event.block != source_.access.block || !abandons_copy(pending) || report_abandoned(event, pending);
      case Kind::Exit: return has_roles_ ? relay(event, pending) : pending.exited || exit(event, pending);
      case Kind::Barrier: return has_roles_ ? relay(event, pending) : pending.exited || barrier(event, pending);
      case Kind::ProxyFence:
        return pending.exited ||
               (question_.trusts_late_fences ? fence_late(event, pending) : act_in_warp(event, pending));
      default: return pending.exited || act_in_warp(event, pending);
    }
  }

  /// For what a thread does by itself or with its warp.
  bool act_in_warp(const Event& event, Pending& pending) {
    if (event.kind == Kind::WarpBarrier) {
      for (Order* order : {&pending.original, &pending.edited})
        walker_.relay_.spread_in_warps(*order, event, event.members);
    } else if (event.kind == Kind::ProxyFence) {
      if (!event.covers(source_.access)) return true;
      if (receivers_fence() && event.guard->is_concrete()) {
        const LaneMask told =
            Relay::threads_of(pending.original.reach, event.block) & algebra_.possible_lanes(event.guard);
        pending.edited.reach = walker_.relay_.with_threads(pending.edited.reach, event.block, told);
      }
    }
    if (event.block != source_.block) return true;
    Progress after{pending.original, pending.edited, pending.age, pending.exchanged};
    synchronize(event, after);
    if ((after.original == pending.original && after.edited == pending.edited && after.age == pending.age &&
         after.exchanged == pending.exchanged) ||
        (pending.lanes & algebra_.possible_lanes(event.guard)).empty()) {
      return true;
    }
    if (!takes_part(event, pending)) return false;
    const bool lands = after.edited.landed != pending.edited.landed || after.original.landed != pending.original.landed;
    if (question_.on_landing && after.edited.landed && !pending.edited.landed) question_.on_landing(event.number);
    std::tie(pending.original, pending.edited, pending.age, pending.exchanged) =
        std::tie(after.original, after.edited, after.age, after.exchanged);
    if (lands && question_.trusts_warpgroups) credit_warpgroups(event, pending);
    return goes_on(pending);
  }

  struct Progress {
    Order original;
    Order edited;
    int32_t age;
    bool exchanged;
  };

  void synchronize(const Event& event, Progress& state) {
    const values::Access& access = source_.access;
    if (event.kind == Kind::Commit && !state.edited.landed && static_cast<ir::Queue>(event.number) == access.queue) {
      state.age = std::min(state.age + 1, oldest_age_);
    } else if (event.kind == Kind::Wait && !state.edited.landed) {
      const ir::SyncPoint& wait = walker_.kernel_.sync_points[event.number];
      if (wait.queue != access.queue || (wait.reads_only && access.writes)) return;
      land(state.original, state.age >= static_cast<int32_t>(wait.count));
      land(state.edited, state.age >= static_cast<int32_t>(question_.plan.choices[event.number].count));
      if (state.edited.landed) state.age = -1;
    } else if (event.kind == Kind::WarpBarrier || is_trusted_meeting(event)) {
      for (Order* order : {&state.original, &state.edited})
        walker_.relay_.meet_in_warp(*order, event.kind == Kind::WarpBarrier ? event.members : Lanes{-1}, event.guard);
    } else if (event.kind == Kind::Exchange) {
      state.exchanged |= !question_.compares() && (!access.writes || (event.number != 0 && state.original.landed));
    } else if (event.kind == Kind::ProxyFence) {
      for (Order* order : {&state.original, &state.edited}) order->fenced |= order->landed;
    }
  }

  bool is_trusted_meeting(const Event& event) const {
    return question_.trusts_warpgroups && !source_.access.is_async &&
           (event.kind == Kind::Exchange ? event.number != 0
                                         : ir::serves_products(walker_.kernel_, walker_.kernel_[event.instruction]));
  }

  void land(Order& order, bool is_covered) const {
    if (!is_covered || order.landed) return;
    order.landed = true;
    // A warp waits for its product as one.
    if (source_.access.by_warp) order.lanes = {-1};
  }

  void credit_warpgroups(const Event& wait, Pending& pending) {
    for (LaneMask rest = pending.lanes; !rest.empty();) {
      const unsigned first = rest.front() / ir::kWarpgroupSize * ir::kWarpgroupSize;
      const LaneMask group = LaneMask::first(first + ir::kWarpgroupSize) - LaneMask::first(first);
      Pending part = pending;
      part.lanes = rest & group;
      for (Order* order : {&part.original, &part.edited}) {
        if (order->landed) order->reach = walker_.relay_.with_threads(order->reach, source_.block, group);
      }
      rest = rest - group;
      rest.empty() ? void(pending = std::move(part)) : leave(wait, part);
    }
  }

  /// Those of the fence's threads that are ordered after the access can pass it on from here.
  bool fence_late(const Event& fence, Pending& pending) {
    if (!fence.covers(source_.access)) return true;
    const LaneMask& present = algebra_.possible_lanes(fence.guard);
    const LaneMask told =
        pending.original.everyone ? present : present & Relay::threads_of(pending.original.reach, fence.block);
    const auto told_in_warp = [&](unsigned lane) {
      const uint32_t ordered = fence.block == source_.block ? ordered_lanes(pending.original, lane) : 0;
      return std::has_single_bit(ordered) ? 0 : ordered & (present.warp(lane / 32) & ~told.warp(lane / 32));
    };
    // Lanes that have met different ones go on apart.
    for (LaneMask rest = pending.lanes;;) {
      const unsigned first = rest.front();
      const uint32_t near = told_in_warp(first);
      Pending part = pending;
      part.lanes = rest.where(
          [&](unsigned lane) { return told_in_warp(lane) == near && (near == 0 || lane / 32 == first / 32); });
      rest = rest - part.lanes;
      LaneMask fencers = told;
      fencers.set_warp(first / 32, told.warp(first / 32) | near);
      if (fence.guard->is_concrete()) {
        part.edited.reach = walker_.relay_.with_threads(part.edited.reach, fence.block, fencers);
      } else if (fence.block == source_.block && !fencers.empty()) {
        part.late_fencers = algebra_.both(fence.guard, walker_.guard_of(fencers));
      }
      const bool is_alive = goes_on(part) && act_in_warp(fence, part);
      if (rest.empty()) return pending = std::move(part), is_alive;
      if (is_alive) leave(fence, part);
    }
  }

  bool has_fenced_late(const Event& target, const Pending& pending) const {
    if (pending.late_fencers == nullptr || target.block != source_.block) return false;
    Conditions known = target.known;
    domain::add_condition(known, target.guard);
    return walker_.solver_.proves(known, algebra_.possible_lanes(target.guard), pending.late_fencers);
  }

  bool relay(const Event& event, Pending& pending) {
    Carriage carriage{.is_in_tensor_memory = source_.access.space == ir::Space::Tensor};
    if (source_.access.is_async) carriage.queue = source_.access.queue;
    if (source_.access.space == ir::Space::Shared) carriage.home = source_.access.block;
    const Origin origin{source_.block, pending.lanes};
    const std::optional<Passage> original = walker_.relay_.pass(event, pending.original, origin, carriage);
    const bool meets = event.kind == Kind::Barrier || (event.kind == Kind::Arrive && event.orders_memory);
    const bool is_named = meets && walker_.kernel_[event.instruction].op == ir::Op::Barrier;
    const uint32_t point = event.kind == Kind::Barrier ? event.number
                           : is_named                  ? walker_.kernel_[event.instruction].index
                                                       : ir::kNone;
    if (point != ir::kNone) carriage.form = question_.plan.choices[point].form;
    if (carriage.form != BarrierForm::Block) note_weakened(pending.weakened, point);
    const std::optional<Passage> edited = pending.edited == pending.original && carriage.form == BarrierForm::Block
                                              ? original
                                              : walker_.relay_.pass(event, pending.edited, origin, carriage);
    if (!original && !edited) return true;
    const auto split = [&](Pending& whole, const std::optional<Passage>& passage, Order Pending::*order,
                           const auto& rest) {
      if (!passage) return;
      if (!(whole.lanes - passage->lanes).empty() && !(whole.lanes & passage->lanes).empty()) {
        Pending other = whole;
        other.lanes = whole.lanes - passage->lanes;
        rest(other);
        whole.lanes = whole.lanes & passage->lanes;
      }
      if (!(whole.lanes & passage->lanes).empty()) whole.*order = passage->order;
    };
    const auto send_on = [&](Pending& part) {
      if (goes_on(part)) leave(event, part);
    };
    split(pending, original, &Pending::original, [&](Pending& part) {
      split(part, edited, &Pending::edited, send_on);
      send_on(part);
    });
    split(pending, edited, &Pending::edited, send_on);
    return goes_on(pending) && !(question_.is_settled && !pending.weakened.empty() && question_.is_settled(pending));
  }

  bool barrier(const Event& event, Pending& pending) {
    const BarrierForm form = event.number == ir::kNone ? BarrierForm::Block : question_.plan.choices[event.number].form;
    if (pending.original.is_done()) pending.original = {true, true};
    if (question_.trusts_late_fences && !Relay::threads_of(pending.edited.reach, event.block).empty()) return false;
    if (!pending.edited.is_done()) return true;
    if (form == BarrierForm::Block) return false;
    if (form == BarrierForm::Warp) pending.edited.lanes = {-1};
    note_weakened(pending.weakened, event.number);
    return !question_.is_settled || !question_.is_settled(pending);
  }

  bool abandons_copy(const Pending& pending) const {
    const auto is_over = [](const Order& order) { return order.landed || order.awaited; };
    return !is_over(pending.edited) && source_.access.space == ir::Space::Shared &&
           source_.access.queue != ir::Queue::Matrix && !question_.across_proxies &&
           is_over(pending.original) == question_.about_edit;
  }

  bool report_abandoned(const Event& end, const Pending& pending) const {
    return question_.on_collision({source_, end, pending, false, {pending.lanes.front(), pending.lanes.front()}});
  }

  bool exit(const Event& event, Pending& pending) {
    const bool abandons = abandons_copy(pending);
    if (event.next.empty() && !abandons) return false;
    if (!takes_part(event, pending) ||
        !std::all_of(event.known.begin(), event.known.end(), [&](Value fact) { return restrict(pending, fact); })) {
      return false;
    }
    pending.exited = true;
    return !abandons || report_abandoned(event, pending);
  }

  bool rotate(const Event& rotation, Pending& pending) {
    if (pending.address != nullptr) pending.address = walker_.rotated(pending.address, rotation);
    if (pending.late_fencers != nullptr) pending.late_fencers = walker_.rotated(pending.late_fencers, rotation);
    for (const Value condition : std::exchange(pending.conditions, {}))
      domain::add_condition(pending.conditions, walker_.rotated(condition, rotation));
    return relay(rotation, pending);
  }

  uint32_t first_forgotten(const Event& turn) const { return std::max(turn.number, walker_.graph_.last_origin + 1); }

  /// Whether the condition says that a forgotten access lies behind a counter, which this turn does not lower.
  bool keeps_behind(const Event& turn, const Pending& pending, Value condition) const {
    const uint32_t first_birth = first_forgotten(turn);
    const Atom* test = condition->atom() != nullptr ? condition->atom() : condition->negated_atom();
    if (test == nullptr || test->kind != Atom::Kind::NonNegative || pending.address == nullptr ||
        pending.address->birth >= first_birth ||
        (test->operands[0]->terms.size() > 1 && (condition->symbols & pending.address->symbols) == 0))
      return false;
    const int64_t sign = condition->atom() != nullptr ? 1 : -1;
    return std::ranges::all_of(test->operands[0]->terms, [&](const domain::Term& term) {
      const auto step = std::ranges::find(turn.steps, term.atom, &values::Step::symbol);
      return term.atom->birth < first_birth ||
             (term.coefficient.is(sign) && step != turn.steps.end() && step->step->range.low >= 0);
    });
  }

  /// That the source's thread is not in this loop, if it is known to have left; else null.
  Value absence_from(const Atom* counter, const Pending& pending) const {
    const auto found = walker_.graph_.memberships.find(counter);
    if (found == walker_.graph_.memberships.end()) return nullptr;
    const Value is_member = found->second;
    const auto speaks_of_it = [&](Value condition) { return domain::mentions(condition, is_member->atom()); };
    const bool has_left = std::ranges::any_of(pending.conditions, speaks_of_it) &&
                          (walker_.solver_.possible_lanes(pending.conditions, is_member) & pending.lanes).empty();
    return has_left ? algebra_.negate(is_member) : nullptr;
  }

  /// Expresses the access and its conditions in the symbols of the next iteration.
  bool turn(const Event& event, Pending& pending) {
    const bool is_checkpoint = event.number == Event::kEverySymbol;
    const uint32_t first_birth = first_forgotten(event);
    const auto is_affected = [&](Value value) { return value != nullptr && value->birth >= first_birth; };
    if (is_affected(pending.late_fencers)) pending.late_fencers = nullptr;
    if (!is_affected(pending.address) &&
        std::none_of(pending.conditions.begin(), pending.conditions.end(), is_affected))
      return true;
    const Atom* counter = is_checkpoint ? nullptr : event.steps[0].symbol;
    // Without barriers or groups to count, nothing is gained by telling one earlier iteration from another.
    const bool exact = is_checkpoint ? pending.exact_turns < kExactCheckpoints
                                     : pending.exact_turns < kExactTurns && walker_.synchronizes(event);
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
      past.replace_born_since(first_birth, to_past);
      shift.replace_born_since(first_birth, to_past);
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
      if (forgot && keeps_behind(event, pending, condition)) domain::add_condition(conditions, condition);
    }
    for (const values::Step& step : event.steps) {
      const bool loses_distance = is_checkpoint && !exact && precision_ != Precision::Addresses &&
                                  is_affected(pending.address) && domain::mentions(pending.address, step.symbol);
      if (loses_distance && step.step->range.low >= 0)
        domain::add_condition(
            conditions, algebra_.less(algebra_.add(walker_.past_value(step.symbol, turn), step.step->range.low - 1),
                                      step.symbol->value));
    }
    if (precision_ != Precision::Addresses && counter != nullptr && is_affected(pending.address) &&
        domain::mentions(pending.address, counter)) {
      domain::add_condition(conditions,
                            algebra_.less(exact ? algebra_.zero() : walker_.past_value(counter, turn), counter->value));
    }
    if (const Value absence = absence_from(counter, pending)) domain::add_condition(conditions, absence);
    if (is_affected(pending.address)) pending.address = rewrite(pending.address);
    pending.conditions = std::move(conditions);
    return true;
  }

  /// A thread of the source, with one of the target, whose order the question is about. With `was_ordered`, the
  /// original orders all of the target's threads after the source.
  std::optional<std::array<unsigned, 2>> find_unordered(const Overlap& overlap, const Event& target,
                                                        const Pending& pending, bool was_ordered) const {
    const bool by_warp = source_.access.by_warp;
    const auto of_source = [&](const LaneMask& lanes) {
      return (by_warp ? lanes.whole_warps() : lanes) & pending.lanes;
    };
    if (target.block != source_.block) {
      const LaneMask lanes = of_source(overlap.far | overlap.near);
      if (lanes.empty() || (question_.compares() && !was_ordered)) return std::nullopt;
      return std::array{lanes.front(), overlap.example[1]};
    }
    // `far` hides a lane's other partners, so it also counts where the edit weakens the order within a warp.
    const bool weakened = was_ordered || pending.original.lanes != pending.edited.lanes ||
                          pending.original.is_done() != pending.edited.is_done();
    if (const LaneMask far = of_source(overlap.far); !far.empty() && (!question_.compares() || weakened)) {
      const unsigned lane = far.has(overlap.example[0]) ? overlap.example[0] : far.front();
      return std::array{lane, lane == overlap.example[0] ? overlap.example[1] : (lane + 32) % ir::kMaxThreads};
    }
    std::optional<std::array<unsigned, 2>> found;
    of_source(overlap.near).for_each([&](unsigned lane) {
      const uint32_t partners = by_warp || target.access.by_warp
                                    ? algebra_.pool().all().warp(lane / 32) &
                                          ~Relay::threads_of(pending.edited.reach, target.block).warp(lane / 32)
                                    : overlap.partners[lane];
      const uint32_t unordered = partners & ~ordered_lanes(pending.edited, lane) &
                                 (question_.compares() && !was_ordered ? ordered_lanes(pending.original, lane) : ~0U);
      if (unordered != 0 && !found) found = {lane, lane / 32 * 32 + std::countr_zero(unordered)};
    });
    return found;
  }

  /// For those of the target's threads that `guard` holds in.
  bool compare(const Event& target, const Pending& pending, Value guard, bool was_ordered) {
    walker_.steps_ += kStepsPerComparison;
    const bool with_self =
        !pending.edited.is_done() || source_.access.by_warp || target.access.by_warp || target.block != source_.block;
    const bool anywhere = question_.about_edit && (publishes(source_.access) || publishes(target.access));
    Footprint own{anywhere ? nullptr : pending.address, source_.access.bytes, source_.guard};
    const auto find = [&](Precision precision) {
      Footprint other = walker_.footprint_of(target, precision);
      other.guard = algebra_.both(other.guard, guard);
      return find_unordered(walker_.finder_.find(own, other, with_self), target, pending, was_ordered);
    };
    auto threads = find(Precision::Addresses);
    if (threads && precision_ != Precision::Addresses) {
      own.conditions = pending.conditions;
      threads = find(precision_);
    }
    is_answered_ |= threads && question_.ends_at_collision;
    return !threads || question_.on_collision(
                           {source_, target, pending,
                            (*threads)[0] / 32 != (*threads)[1] / 32 || target.block != source_.block, *threads});
  }

  bool meet(const Event& target, const Pending& pending) {
    const values::Access &first = source_.access, &second = target.access;
    if (second.space != first.space || (second.space != ir::Space::Global && second.block != first.block) ||
        (question_.compares() && pending.original == pending.edited) ||
        (question_.across_proxies && !second.by_async_proxy) ||
        (first.space == ir::Space::Register && second.is_async) || !question_.matters(pending, source_, target) ||
        walker_.lie_apart(pending.address, first.bytes, second) || has_fenced_late(target, pending)) {
      return true;
    }
    if (pending.original.reach == nullptr && pending.edited.reach == nullptr)
      return compare(target, pending, algebra_.one(), pending.original.everyone);
    // A lane that names the bytes of a warp-wide access stands for any lane of its warp.
    const auto naming = [&](const LaneMask& lanes) { return second.by_warp ? lanes.whole_warps() : lanes; };
    const LaneMask& present = algebra_.possible_lanes(target.guard);
    const LaneMask open =
        (naming(present) & algebra_.pool().all()) - Relay::threads_of(pending.edited.reach, target.block);
    const LaneMask lost =
        question_.compares() ? open & Relay::threads_of(pending.original.reach, target.block) : LaneMask();
    for (const auto& [lanes, was_ordered] :
         {std::pair(lost, true), std::pair(open - lost, pending.original.everyone)}) {
      const LaneMask named = naming(lanes) & present;
      if (!named.empty() &&
          !compare(target, pending, named == present ? algebra_.one() : walker_.guard_of(named), was_ordered))
        return false;
    }
    return true;
  }

  Walker& walker_;
  domain::Algebra& algebra_;
  const std::vector<Event>& events_;
  const Event& source_;
  const Question& question_;
  Precision precision_;
  uint64_t limit_;
  bool has_roles_;
  const values::Threads* rivals_ = nullptr;
  uint32_t warps_ = 0;  ///< Of the source
  int32_t oldest_age_ = 0;
  bool is_answered_ = false;
  std::span<const EventId> joint_sources_;
  Pending start_;
  Paths traversal_{walker_.routes_, *this, Paths::Next::Oldest};
};

bool Walker::follow(std::span<const EventId> sources, const Question& question, Precision precision, uint64_t limit,
                    Value common_address) {
  return Walk(*this, sources[0], question, precision, limit).run(sources, common_address);
}

}  // namespace syncprove::ordering
