#include "ordering/phases.h"

#include <numeric>
#include <set>

#include "ordering/traversal.h"

namespace syncprove::ordering {
namespace {

using values::Channel;
using values::Contribution;
using Kind = Event::Kind;

constexpr uint64_t kMaxSteps = 200'000'000;
/// A wait for the phase after next is the last thing that must follow an arrival; the rest follows from that.
constexpr uint8_t kPhasesFollowed = 3;

/// What must be ordered after an event.
enum class Duty : uint8_t {
  Count,   ///< It counts towards a phase: the next phase's contributions, and waits for that one
  Watch,   ///< It is a wait: some contribution to the next phase
  Expect,  ///< Some arrival of its own phase
  Create,  ///< Every use of the mbarrier
  Look,    ///< It is a peek: the end of the mbarrier
  See,     ///< It ends a phase: the next one's arrivals, by way of a wait
  Visit,   ///< Some thread of the block that it reaches
};

struct Trail {
  LaneMask lanes;
  Order order;
  uint32_t target = 0;     ///< The channel, or the block that is visited
  uint8_t phases = 0;      ///< Of its channel, that have ended since
  bool published = false;  ///< A fence lets even a relaxed arrival publish the new mbarrier
  std::vector<uint32_t> weakened;
  uint32_t products = 0;  ///< The groups of them that its threads have committed since, as far as any wait tells

  /// In the lanes that both have. An order that has spread further only meets more of its duties.
  bool stands_for(const Trail& other) const {
    return target == other.target && products == other.products && phases == other.phases &&
           published == other.published && order.precedes(other.order);
  }
};

bool is_arrival(Contribution kind) {
  return kind == Contribution::Arrival || kind == Contribution::AfterCopies || kind == Contribution::AfterProducts;
}
bool is_asynchronous(Contribution kind) { return kind != Contribution::Arrival && kind != Contribution::Expectation; }

class PhaseChecker {
 public:
  PhaseChecker(const ir::Kernel& kernel, Walker& walker, const SyncPlan& plan)
      : kernel_(kernel),
        walker_(walker),
        relay_(walker.relay()),
        algebra_(walker.algebra()),
        graph_(walker.graph()),
        plan_(plan),
        users_(graph_.channels.size(), values::Threads(graph_.blocks)),
        first_in_instruction_(graph_.events.size()) {
    for (const ir::SyncPoint& point : kernel.sync_points) {
      if (point.queue == ir::Queue::Matrix) deepest_product_wait_ = std::max(deepest_product_wait_, point.count);
    }
  }

  PhaseCheck run() {
    find_firsts_in_instructions();
    survey();
    for (const auto& [signature, by_instruction] : sources_) {
      duty_ = std::get<0>(signature);
      if (by_instruction.size() > 1 && have_no_slips(by_instruction)) continue;
      for (const auto& [instruction, sources] : by_instruction) judge(sources);
    }
    for (uint32_t channel = 0; channel < graph_.channels.size(); ++channel) {
      if (is_mbarrier(channel)) find_plain_access(channel);
      if (graph_.channels[channel].kind == Channel::Kind::Cell) find_changed_cell(channel);
    }
    keep(std::exchange(found_, {}), result_.slips);
    result_.finished = steps_ <= kMaxSteps;
    return std::move(result_);
  }

 private:
  using Paths = Traversal<Trail, PhaseChecker>;
  friend Paths;
  /// By guard, instruction and number.
  using Sources = std::map<std::array<uint32_t, 3>, std::vector<EventId>>;

  const LaneMask& lanes_of(const Event& event) { return algebra_.possible_lanes(event.guard); }
  bool is_mbarrier(uint32_t channel) const { return graph_.channels[channel].kind == Channel::Kind::Mbarrier; }

  bool counts_down(const Event& event) const { return kernel_[event.instruction].op == ir::Op::CountDown; }
  bool must_not_complete(const Event& event) const {
    const ir::Instruction& step = kernel_[event.instruction];
    return step.op == ir::Op::Signal && (step.index & ir::kNoComplete) != 0;
  }

  static bool is_same(const Slip& a, const Slip& b) {
    return std::tie(a.kind, a.first, a.second, a.weakened, a.trust) ==
           std::tie(b.kind, b.first, b.second, b.weakened, b.trust);
  }

  static void keep(const std::vector<Slip>& slips, std::vector<Slip>& into) {
    for (const Slip& slip : slips) {
      if (std::ranges::none_of(into, [&](const Slip& known) { return is_same(known, slip); })) into.push_back(slip);
    }
  }

  /// Lanes that wait together and go on alone are too common to report, and a lane that lags can only hang.
  std::vector<Slip> slips_of(const std::vector<EventId>& sources, Trust trust, bool wants_all) {
    std::tie(trust_, wants_all_) = std::pair(trust, wants_all || duty_ == Duty::Watch);
    follow(sources);
    if (duty_ != Duty::Watch || found_.empty()) return std::exchange(found_, {});
    const std::vector<Slip> of_lanes = std::exchange(found_, {});
    follow(sources, true);
    if (found_.empty()) keep(of_lanes, result_.slips_of_lanes);
    return std::exchange(found_, {});
  }

  /// Whether these create mbarriers, and their threads have run a fence for others on every path to them.
  bool follow_init_fence(const std::vector<EventId>& creations) {
    if (duty_ != Duty::Create) return false;
    const Event& creation = graph_.events[creations[0]];
    std::vector<bool> is_unfenced(graph_.events.size());
    for (std::vector<EventId> work{0}; !work.empty();) {
      const Event& event = graph_.events[work.back()];
      const bool is_fence = event.kind == Kind::InitFence && event.block == creation.block &&
                            event.guard->is_concrete() && (lanes_of(creation) - lanes_of(event)).empty();
      const bool goes_on = !is_fence && !is_unfenced[work.back()];
      is_unfenced[work.back()] = true;
      work.pop_back();
      if (goes_on) work.insert(work.end(), event.next.begin(), event.next.end());
    }
    return std::ranges::none_of(creations, [&](EventId id) -> bool { return is_unfenced[id]; });
  }

  /// Trails of different instructions soon become alike, so it is cheaper to clear them together.
  bool have_no_slips(const Sources& by_instruction) {
    std::vector<EventId> all;
    for (const auto& [instruction, sources] : by_instruction) all.insert(all.end(), sources.begin(), sources.end());
    std::tie(trust_, wants_all_) = std::pair(Trust(), false);
    follow(all);
    return std::exchange(found_, {}).empty();
  }

  void judge(const std::vector<EventId>& sources) {
    std::vector<Slip> strict = slips_of(sources, {}, edits_);
    if (strict.empty()) return;
    for (const Trust trust : {Trust{true, false}, Trust{false, true}, Trust{true, true}, Trust{.in_fence = true}}) {
      if ((trust.in_lanes && duty_ != Duty::Count && duty_ != Duty::See) ||
          (trust.in_fence && !follow_init_fence(sources)) || !slips_of(sources, trust, false).empty())
        continue;
      for (Slip& slip : strict) slip.trust = trust;
      return keep(strict, result_.trusted);
    }
    keep(slips_of(sources, {.in_products = true}, true), result_.slips);
  }

  void find_firsts_in_instructions() {
    const std::vector<Event>& events = graph_.events;
    const Routes& routes = walker_.routes();
    std::iota(first_in_instruction_.begin(), first_in_instruction_.end(), 0);
    for (EventId first = 0; first < events.size(); ++first) {
      if (events[first].kind != Kind::Arrive || first_in_instruction_[first] != first) continue;
      LaneMask lanes = lanes_of(events[first]);
      std::set<uint32_t> channels{events[first].number};
      for (EventId id = routes[first].next;
           id != ir::kNone && id > first && !routes[id].is_join &&
           events[id].instruction == events[first].instruction && events[id].block == events[first].block;
           id = routes[id].next) {
        if (events[id].kind == Kind::Complete) continue;
        if (events[id].kind != Kind::Arrive || !(lanes & lanes_of(events[id])).empty() ||
            !channels.insert(events[id].number).second)
          break;
        lanes = lanes | lanes_of(events[id]);
        first_in_instruction_[id] = first;
        if (graph_.channels[events[id].number].block != graph_.channels[events[first].number].block)
          reaches_several_blocks_.insert(events[id].instruction);
      }
    }
  }

  /// All that arrive by the run of an instruction that starts with this event.
  LaneMask lanes_in_instruction(EventId first) {
    LaneMask lanes;
    for (EventId id = first; id != ir::kNone; id = walker_.routes()[id].next) {
      const Event& event = graph_.events[id];
      if (event.kind == Kind::Complete) continue;
      if (first_in_instruction_[id] != first || !(lanes & lanes_of(event)).empty()) break;
      lanes = lanes | lanes_of(event);
    }
    return lanes;
  }

  /// Sources that agree in the first key obey the same rules. Those that also agree in the second have the same slips.
  void add_source(Duty duty, EventId id, uint32_t target) {
    const Event& event = graph_.events[id];
    const bool has_own_rules = event.kind == Kind::Access || event.contribution == Contribution::ExpectedCopies;
    sources_[{duty, target, event.block, has_own_rules ? event.instruction : ir::kNone}]
            [{event.guard->id, event.instruction, event.number}]
                .push_back(id);
  }

  void survey() {
    const bool ends_mbarriers = std::ranges::any_of(kernel_.instructions, [](const ir::Instruction& step) {
      return step.op == ir::Op::CountDown ||
             (step.op == ir::Op::Signal && static_cast<ir::Signal>(step.detail) == ir::Signal::Invalidate);
    });
    for (EventId id = 0; id < graph_.events.size(); ++id) {
      const Event& event = graph_.events[id];
      const values::Access& access = event.access;
      if (event.kind == Kind::Access && access.space == ir::Space::Shared) {
        const bool lands_elsewhere = access.is_async && !access.writes && access.queue == ir::Queue::Mbarrier;
        if ((access.block != event.block && !access.is_async) || lands_elsewhere)
          add_source(Duty::Visit, id, access.block);
      }
      if (event.kind == Kind::Complete && is_mbarrier(event.number))
        sources_[{Duty::See, event.number, 0, 0}][{}].push_back(id);
      const bool uses = event.kind == Kind::Init || event.kind == Kind::Arrive || event.kind == Kind::Await ||
                        event.kind == Kind::Peek;
      const uint32_t channel = event.kind == Kind::Barrier ? access.channel : event.number;
      if ((!uses && event.kind != Kind::Barrier) || graph_.channels[channel].kind >= Channel::Kind::Cluster) continue;
      LaneMask& users = users_[graph_.first_in_row(channel)][event.block];
      users = users | lanes_of(event);
      if (event.kind == Kind::Init && !counts_down(event)) add_source(Duty::Create, id, channel);
      if (event.kind == Kind::Await && is_mbarrier(channel)) add_source(Duty::Watch, id, channel);
      if (event.kind == Kind::Peek && ends_mbarriers) add_source(Duty::Look, id, channel);
      if (event.kind != Kind::Arrive) continue;
      add_source(Duty::Count, id, channel);
      if (event.contribution == Contribution::Expectation || event.contribution == Contribution::ExpectedCopies ||
          must_not_complete(event))
        add_source(Duty::Expect, id, channel);
      if (graph_.channels[channel].block != event.block) add_source(Duty::Visit, id, graph_.channels[channel].block);
    }
  }

  /// The accesses of interest that may reach the channel's bytes.
  template <class IsOfInterest>
  std::set<EventId> accesses_to(uint32_t number, IsOfInterest is_of_interest) {
    const Channel& channel = graph_.channels[number];
    const values::Access place{
        .bytes = channel.size,
        .address = channel.address,
        .variables = channel.address->provenance.shared != 0 ? channel.address->provenance.shared : ~uint64_t{0},
        .block = channel.block};
    std::set<EventId> found;
    for (const std::vector<EventId>& alike : walker_.alike_accesses()) {
      const values::Access& access = graph_.events[alike[0]].access;
      if (!is_of_interest(access)) continue;
      for (const EventId id : alike) {
        if (walker_.may_touch(place, graph_.events[id])) {
          found.insert(id);
        } else if (graph_.events[id].known.empty()) {
          break;
        }
      }
    }
    return found;
  }

  void report(Slip::Kind kind, ir::ValueId first, ir::ValueId second, std::vector<uint32_t> weakened) {
    const bool is_of_commit = first != ir::kNone && kernel_[first].op == ir::Op::Signal &&
                              static_cast<ir::Signal>(kernel_[first].detail) == ir::Signal::ArriveAfterProducts;
    keep({{kind, first, second, std::move(weakened), is_of_commit}}, found_);
  }

  /// Calls `visit(start, event)` for all that follows one of the starts, until the channel is next created or ended.
  template <class Visit>
  void until_renewed(uint32_t channel, const std::set<EventId>& starts, Visit visit) {
    std::vector<bool> seen(starts.empty() ? 0 : graph_.events.size());
    for (const EventId start : starts) {
      for (std::vector<EventId> work = graph_.events[start].next; !work.empty();) {
        const EventId id = work.back();
        work.pop_back();
        const Event& event = graph_.events[id];
        if (seen[id] || (event.kind == Kind::Init && event.number == channel)) continue;
        seen[id] = true;
        visit(graph_.events[start], id);
        work.insert(work.end(), event.next.begin(), event.next.end());
      }
    }
  }

  /// One that this schedule has outside the mbarrier's life stays there, or it conflicts with the creation or the end.
  void find_plain_access(uint32_t channel) {
    const std::set<EventId> plain = accesses_to(channel, [](const values::Access& one) { return !one.is_mbarrier; });
    std::set<EventId> creations;
    for (EventId id = 0; !plain.empty() && id < graph_.events.size(); ++id) {
      const Event& event = graph_.events[id];
      if (event.kind == Kind::Init && event.number == channel && !counts_down(event) &&
          static_cast<ir::Signal>(kernel_[event.instruction].detail) == ir::Signal::Init)
        creations.insert(id);
    }
    until_renewed(channel, creations, [&](const Event& creation, EventId id) {
      if (plain.contains(id)) report(Slip::Kind::PlainAccess, creation.instruction, graph_.events[id].instruction, {});
    });
  }

  void find_changed_cell(uint32_t cell) {
    const auto is_stray = [](const values::Access& one) { return one.writes && !one.is_followed; };
    until_renewed(cell, accesses_to(cell, is_stray), [&](const Event& write, EventId id) {
      const Event& use = graph_.events[id];
      if ((use.kind == Kind::Arrive || use.kind == Kind::Await) && use.number == cell)
        report(Slip::Kind::ChangedCell, write.instruction, use.instruction, {});
    });
  }

  /// For each thread, those of the lanes that are in its warp.
  domain::Lanes by_warp(const LaneMask& lanes) {
    return algebra_.pool().generate([&](unsigned lane) { return static_cast<int32_t>(lanes.warp(lane / 32)); });
  }

  Trail start(const Event& source, bool by_warps) {
    Trail trail{lanes_of(source), {.lanes = relay_.own_lane()}};
    trail.target = duty_ != Duty::Visit          ? source.number
                   : source.kind == Kind::Access ? source.access.block
                                                 : graph_.channels[source.number].block;
    trail.published = trust_.in_fence;
    if (duty_ == Duty::See) {
      const Order ending{.landed = false, .reach = relay_.with_arrival(nullptr, source.number)};
      trail.order = relay_.pass(source, ending, {source.block, trail.lanes}, {}).value().order;
      return trail;
    }
    const bool is_access = source.kind == Kind::Access;
    const bool lands_later =
        is_access ? source.access.is_async
                  : source.kind == Kind::Arrive && is_asynchronous(source.contribution) && duty_ != Duty::Expect;
    const bool is_named = source.kind == Kind::Arrive && !is_mbarrier(source.number);
    if (by_warps || is_named) trail.order.lanes = by_warp(trail.lanes);
    trail.order.landed = !lands_later;
    if (lands_later || (source.kind == Kind::Arrive && duty_ != Duty::Expect))
      trail.order.reach = relay_.with_arrival(nullptr, is_access ? source.access.channel : source.number);
    return trail;
  }

  void follow(const std::vector<EventId>& sources, bool by_warps = false) {
    source_ = &graph_.events[sources[0]];
    warps_ = 0;
    traversal_.emplace(walker_.routes(), *this, Paths::Next::Newest);
    for (const EventId id : sources) {
      const Event& source = graph_.events[id];
      warps_ |= lanes_of(source).warps();
      if (trust_.in_lanes && duty_ == Duty::Count && !is_asynchronous(source.contribution)) {
        // Whatever the other lanes' arrivals pass on, they pass this one on too.
        const EventId first = first_in_instruction_[id];
        traversal_->enter(first,
                          Trail{lanes_of(source), {.lanes = by_warp(lanes_in_instruction(first))}, source.number});
      } else {
        leave(source, start(source, by_warps));
      }
    }
    traversal_->run();
  }

  bool affords(uint64_t steps) { return (steps_ += steps) <= kMaxSteps; }
  bool is_done() const { return !wants_all_ && !found_.empty(); }
  bool ignores(const Signpost& event, const Trail& trail) const {
    const uint32_t own_warps = event.block == source_->block ? warps_ : 0;
    if (duty_ == Duty::Visit) return false;
    if (event.kind <= Kind::Access || event.kind == Kind::ProxyFence) return true;
    if (event.kind == Kind::Commit || event.kind == Kind::Wait)
      return !trust_.in_products || (own_warps & event.warps) == 0;
    return event.number != trail.target && !(edits_ && event.kind == Kind::Barrier) &&
           (event.kind == Kind::Peek || Relay::ignores(event, trail.order, own_warps));
  }

  bool pass(EventId id, Trail& trail) { return check(graph_.events[id], trail) && pass(graph_.events[id], trail); }

  bool is_new(std::vector<Trail>& seen, const Trail& trail) {
    LaneMask unseen = trail.lanes;
    if (std::ranges::any_of(
            seen, [&](const Trail& old) { return old.stands_for(trail) && (unseen = unseen - old.lanes).empty(); }))
      return false;
    steps_ += seen.size();
    seen.push_back(trail);
    return true;
  }

  void leave(const Event& event, const Trail& trail) { traversal_->leave(event, trail); }

  bool fail(Slip::Kind kind, const Event& event, const Trail& trail) {
    report(kind, source_->instruction, event.instruction, trail.weakened);
    return false;
  }

  /// Returns whether the trail goes on.
  bool require_order(Slip::Kind kind, const Event& event, const Trail& trail) {
    return !relay_.find_unordered(trail.order, {source_->block, trail.lanes}, event.block, lanes_of(event)) ||
           fail(kind, event, trail);
  }

  bool check(const Event& event, Trail& trail) {
    if (duty_ == Duty::Visit) {
      const bool is_own = trail.target == source_->block && trail.order.landed;
      if (is_own || !Relay::threads_of(trail.order.reach, trail.target).empty()) return false;
      return event.kind != Kind::BlockEnd || event.block != trail.target || fail(Slip::Kind::PeerExit, event, trail);
    }
    const bool is_barrier = event.kind == Kind::Barrier && event.access.channel == trail.target;
    if (!is_barrier && (event.kind < Kind::Init || event.kind > Kind::Await || event.number != trail.target))
      return true;
    if (duty_ == Duty::See) {
      if (event.kind != Kind::Arrive) return event.kind == Kind::Await || event.kind == Kind::Peek;
      // Seeing one block's phase end is then as good as seeing the other's. The counts are followed by themselves.
      if (trust_.in_lanes && reaches_several_blocks_.contains(event.instruction)) return true;
      return !is_arrival(event.contribution) || require_order(Slip::Kind::UnseenPhase, event, trail);
    }
    if (event.kind == Kind::Init && counts_down(event)) {
      // It is enough to come before any thread's count. The creation is a write, and checked as one.
      const Reach* reach = trail.order.reach;
      if (duty_ == Duty::Create || (reach != nullptr && reach->released[event.access.channel])) return false;
      if (duty_ != Duty::Count || source_->contribution != Contribution::ExpectedCopies || !trail.weakened.empty())
        return fail(Slip::Kind::Lifetime, event, trail);
      result_.unawaited.insert(source_->instruction);
      return false;
    }
    if (event.kind == Kind::Init) {
      require_order(Slip::Kind::Lifetime, event, trail);
      return false;
    }
    if (duty_ == Duty::Create) return event.kind == Kind::Complete || require_order(Slip::Kind::Lifetime, event, trail);
    if (duty_ == Duty::Look) return true;
    if (duty_ != Duty::Count) return check_heard(event, trail);
    if (event.kind == Kind::Complete) return ++trail.phases < kPhasesFollowed;
    if (event.kind == Kind::Await || event.kind == Kind::Peek)
      return trail.phases != (event.is_early ? 1 : 2) || !is_mbarrier(trail.target) ||
             require_order(Slip::Kind::StaleWait, event, trail);
    return trail.phases != 1 || require_order(Slip::Kind::EarlyArrival, event, trail);
  }

  bool check_heard(const Event& event, Trail& trail) {
    if (event.kind == Kind::Complete)
      return fail(duty_ == Duty::Watch          ? Slip::Kind::MissedPhase
                  : must_not_complete(*source_) ? Slip::Kind::FinalArrival
                                                : Slip::Kind::LateExpectation,
                  event, trail);
    if (event.kind == Kind::Arrive && (is_arrival(event.contribution) || duty_ == Duty::Watch))
      trail.lanes =
          trail.lanes - relay_.heard_by(trail.order, {source_->block, trail.lanes}, event.block, lanes_of(event));
    return !trail.lanes.empty();
  }

  /// Sends on the lanes that a passage leaves out.
  void apply(const Event& event, Trail& trail, const Passage& passage) {
    if (passage.lanes != trail.lanes)
      leave(event, {trail.lanes - passage.lanes, trail.order, trail.target, trail.phases, trail.published,
                    trail.weakened, trail.products});
    trail.lanes = passage.lanes;
    trail.order = passage.order;
  }

  void meet_in_warps(const Event& event, Trail& trail, domain::Lanes members) {
    if (!event.guard->is_concrete()) return;
    relay_.spread_in_warps(trail.order, event, members);
    if (event.block != source_->block) return;
    Passage passage{trail.lanes & lanes_of(event), trail.order};
    if (!passage.lanes.empty()) relay_.meet_in_warp(passage.order, members, event.guard);
    if (passage.order != trail.order) apply(event, trail, passage);
  }

  void count_products(const Event& commit, Trail& trail) {
    const LaneMask lanes = trail.lanes & lanes_of(commit);
    if (lanes.empty() || !trail.order.landed || trail.products > deepest_product_wait_) return;
    apply(commit, trail, {lanes, trail.order});
    ++trail.products;
  }

  /// A product that is over has been started by every warp of its group, so those are past all that came before it.
  void meet_in_warpgroups(const Event& wait, Trail& trail) {
    if (trail.products <= kernel_.sync_points[wait.number].count) return;
    for (unsigned first = 0; first < algebra_.pool().size(); first += ir::kWarpgroupSize) {
      const LaneMask group = lanes_of(wait) & (LaneMask::first(first + ir::kWarpgroupSize) - LaneMask::first(first));
      if ((group & trail.lanes).empty()) continue;
      Passage passage{group & trail.lanes, trail.order};
      passage.order.reach = relay_.with_threads(passage.order.reach, wait.block, group);
      if (passage.lanes == trail.lanes) return apply(wait, trail, passage);
      Trail part = trail;
      part.lanes = passage.lanes;
      part.order = passage.order;
      leave(wait, part);
      trail.lanes = trail.lanes - group;
    }
  }

  bool pass(const Event& event, Trail& trail) {
    // A load or store may still be on its way when a relaxed arrival after it is seen.
    const bool execution = duty_ != Duty::Create && (source_->kind != Kind::Access || source_->access.is_async);
    switch (event.kind) {
      case Kind::Junction:
      case Kind::Assume:
      case Kind::Turn:
      case Kind::Peek:
      case Kind::Access: return true;
      case Kind::WarpBarrier: meet_in_warps(event, trail, event.members); return true;
      case Kind::Exchange:
        if (execution && kernel_.constant(kernel_[event.instruction].operands.back()) == -1)
          meet_in_warps(event, trail, {-1});
        return true;
      case Kind::Commit:
      case Kind::Wait:
        if (!execution || !trust_.in_products || event.block != source_->block || !event.guard->is_concrete())
          return true;
        if (event.kind == Kind::Commit && static_cast<ir::Queue>(event.number) == ir::Queue::Matrix)
          count_products(event, trail);
        if (event.kind == Kind::Wait && kernel_.sync_points[event.number].queue == ir::Queue::Matrix)
          meet_in_warpgroups(event, trail);
        return true;
      case Kind::InitFence:
        if (event.block == source_->block && event.guard->is_concrete() && (trail.lanes - lanes_of(event)).empty())
          trail.published = true;
        return true;
      case Kind::Exit:
      case Kind::Census:
        if (duty_ == Duty::Visit) return true;
        break;
      case Kind::Rotation:
        if (duty_ != Duty::Visit) trail.target = graph_.rotated(trail.target, event);
        break;
      default: break;
    }
    Carriage carriage{execution || (trail.published && event.kind == Kind::Arrive)};
    carriage.home = source_->block;
    if (trust_.in_products && source_->contribution == Contribution::AfterProducts)
      carriage.queue = ir::Queue::TensorCore;
    if (event.kind == Kind::Barrier && event.number != ir::kNone) carriage.form = plan_.choices[event.number].form;
    if (carriage.form != BarrierForm::Block) note_weakened(trail.weakened, event.number);
    const auto passage = relay_.pass(event, trail.order, {source_->block, trail.lanes}, carriage);
    if (!passage) return true;
    apply(event, trail, *passage);
    if (duty_ == Duty::Visit) return true;
    const bool is_before_all = duty_ == Duty::Create || duty_ == Duty::See || duty_ == Duty::Look ||
                               (duty_ == Duty::Count && trail.phases > 0);
    return !is_before_all || !Relay::covers(trail.order.reach, users_[graph_.first_in_row(trail.target)]);
  }

  const ir::Kernel& kernel_;
  Walker& walker_;
  Relay& relay_;
  domain::Algebra& algebra_;
  const values::EventGraph& graph_;
  const SyncPlan& plan_;
  const bool edits_ = plan_ != SyncPlan::unchanged(kernel_);
  uint32_t deepest_product_wait_ = 0;
  std::vector<values::Threads> users_;  ///< By the first channel in a row
  std::map<std::tuple<Duty, uint32_t, uint8_t, ir::ValueId>, Sources> sources_;
  /// By arrival: the first of those that other lanes make by the same run of its instruction.
  std::vector<EventId> first_in_instruction_;
  std::optional<Paths> traversal_;
  std::set<ir::ValueId> reaches_several_blocks_;  ///< By different lanes in one run
  std::vector<Slip> found_;
  Trust trust_;
  bool wants_all_ = true;
  Duty duty_ = Duty::Count;
  const Event* source_ = nullptr;
  uint32_t warps_ = 0;  ///< Of the sources
  uint64_t steps_ = 0;
  PhaseCheck result_;
};

}  // namespace

PhaseCheck check_phases(const ir::Kernel& kernel, Walker& walker, const SyncPlan& plan) {
  return walker.graph().has_roles ? PhaseChecker(kernel, walker.condensed(), plan).run() : PhaseCheck();
}

}  // namespace syncprove::ordering
