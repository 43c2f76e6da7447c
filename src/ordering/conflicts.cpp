#include "ordering/conflicts.h"

#include <bitset>
#include <set>

#include "ir/access_patterns.h"
#include "ir/tensor_memory.h"
#include "ordering/crowds.h"
#include "ordering/same_value.h"
#include "ordering/thread_pairs.h"

namespace syncprove::ordering {
namespace {

using Excuse = Conflict::Excuse;
using ir::Strength;
using values::Access;

constexpr size_t kManyConflicts = 2000;
constexpr size_t kFewConflicts = 4;
/// No more are followed up, so a closer look at further ones would change nothing.
constexpr size_t kMaxCloseGlobalConflicts = 12;
/// Once the proof has failed, ruling out further suspects only shortens the report.
constexpr uint64_t kMaxWorkOnLostKernel = 500'000;
constexpr size_t kMaxScenarios = 16;
constexpr size_t kMaxScenariosPerAccess = 4;

/// Two strong accesses to exactly the same bytes do not race (PTX ISA, "Morally strong operations"). What the first
/// phase has followed it took in one order, and only operations of one kind give the same in any other.
bool is_morally_strong(const Access& a, const Access& b) {
  return a.strength != Strength::Weak && b.strength != Strength::Weak && a.bytes == b.bytes &&
         a.is_mbarrier == b.is_mbarrier && a.by_async_proxy == b.by_async_proxy && a.is_followed == b.is_followed &&
         (!a.is_followed || a.strength == b.strength);
}

bool may_overlap(Value first_address, const Access& first, const Access& second) {
  if ((!first.writes && !second.writes) || first_address == nullptr || second.address == nullptr || first.read_only ||
      second.read_only)
    return false;
  return first.space == ir::Space::Global || (first.variables & second.variables) != 0;
}

bool are_volatile(const Access& a, const Access& b) {
  return a.strength == Strength::Volatile && b.strength == Strength::Volatile;
}

class ConflictFinder {
 public:
  ConflictFinder(const ir::Kernel& kernel, const ir::ControlFlow& flow, ir::Shape shape, Walker& walker,
                 const GlobalPairs* pairs, Leads* leads)
      : kernel_(kernel),
        leads_(leads),
        pairs_(pairs),
        walker_(walker),
        plan_(SyncPlan::unchanged(kernel)),
        same_value_(kernel, flow, shape, walker.algebra()),
        patterns_(kernel, flow) {}

  std::optional<std::vector<Conflict>> run() {
    const std::vector<Event>& events = walker_.graph().events;
    if (pairs_ != nullptr) {
      is_in_pair_.resize(kernel_.instructions.size());
      for (const auto& [first, second] : pairs_->instructions) is_in_pair_[first] = is_in_pair_[second] = true;
    }
    const std::vector<bool> is_cleared = clear_crowds(kernel_, walker_, [&](const Event& event) {
      return (event.access.space == ir::Space::Global) == (pairs_ != nullptr) && is_wanted(event);
    });
    for (const std::vector<EventId>& alike : walker_.alike_accesses()) {
      const Event& first = events[alike[0]];
      const Access& access = first.access;
      if (access.address == nullptr || access.read_only || (access.space == ir::Space::Register && !access.is_async))
        continue;
      if (!is_wanted(first)) continue;
      for (const EventId id : alike) test_against_itself(events[id]);
      if (!is_cleared[alike[0]] && !test_against_later(alike, false)) return std::nullopt;
      if (access.space == ir::Space::Shared && !access.by_async_proxy && walker_.meets_async_proxy(first) &&
          !test_against_later(alike, true))
        return std::nullopt;
    }
    return std::move(conflicts_);
  }

 private:
  using Key = std::tuple<ir::ValueId, ir::ValueId, Conflict::Kind, bool, ir::Space>;

  static Key key_of(const Conflict& conflict) {
    return {conflict.first, conflict.second, conflict.kind, conflict.at_once, conflict.space};
  }

  /// A tensor map that the kernel builds must not change under a copy, wherever it is kept.
  bool reads_built_map(const Access& access) const {
    return access.is_async && access.bytes == ir::kTensorMapBytes && access.address->birth == 0 &&
           ir::writes_tensor_maps(kernel_);
  }

  bool is_wanted(const Event& source) const {
    if (pairs_ == nullptr) return source.access.space != ir::Space::Global || reads_built_map(source.access);
    return source.access.space == ir::Space::Global && is_in_pair_[source.instruction];
  }

  /// Whether it is sure to stand in the way of a proof: no flag accepts it, and no fact about data can clear it.
  bool is_final(const Conflict& conflict) {
    if (leads_ == nullptr || walker_.graph().has_roles || conflict.excuse != Excuse::None || conflict.data_dependent ||
        conflict.second == ir::kNone)
      return false;
    if (writes_with_data_.empty()) writes_with_data_ = find_writes_with_data(kernel_, walker_.graph());
    return !may_be_cleared(kernel_, writes_with_data_, conflict);
  }

  void record(const Conflict& conflict) {
    const auto [entry, is_new] = index_.try_emplace(key_of(conflict), conflicts_.size());
    open_conflicts_ += is_new && conflict.excuse == Excuse::None ? 1 : 0;
    if (is_new && is_final(conflict) && ++final_conflicts_ == kFewConflicts)
      refining_limit_ = walker_.work() + kMaxWorkOnLostKernel;
    if (is_new) return conflicts_.push_back(conflict);
    Conflict& known = conflicts_[entry->second];
    known.data_dependent &= conflict.data_dependent;
    known.excuse = excuse_for_both(known.excuse, conflict.excuse);
  }

  /// For two ways in which one pair of instructions conflicts. A fence that is late on one path and missing on another
  /// is no worse than one that is always missing.
  static Excuse excuse_for_both(Excuse one, Excuse other) {
    constexpr std::array kOfFences{Excuse::UnfencedCopy, Excuse::LateFence, Excuse::UnfencedRead};
    const auto graver = std::max(std::ranges::find(kOfFences, one), std::ranges::find(kOfFences, other));
    return one == other ? one : graver != kOfFences.end() ? *graver : Excuse::None;
  }

  domain::Scenario scenario_of(Footprint first, const Event& second, std::array<unsigned, 2> threads) {
    Footprint other = walker_.footprint_of(second, Precision::Guards);
    for (unsigned& thread : threads) thread %= walker_.algebra().pool().size();
    return {{domain::Party{std::move(first.conditions), first.address, first.bytes},
             domain::Party{std::move(other.conditions), other.address, other.bytes}},
            threads};
  }

  bool wants_scenarios() const { return leads_ != nullptr && leads_->scenarios.size() < kMaxScenarios; }

  bool store_same_constants(ir::ValueId a, ir::ValueId b) const {
    const ir::Instruction &first = kernel_[a], &second = kernel_[b];
    const auto stores_zeros = [](const ir::Instruction& step) {
      return step.op == ir::Op::BulkCopy && ir::BulkCopy(step).route == ir::BulkCopy::Route::Fill;
    };
    if (stores_zeros(first) && stores_zeros(second)) return true;
    if (first.op != ir::Op::Store || second.op != ir::Op::Store || first.memory.bytes != second.memory.bytes ||
        first.memory.by_warp) {
      return false;
    }
    return std::equal(first.operands.begin() + 2, first.operands.end(), second.operands.begin() + 2,
                      second.operands.end(), [&](ir::ValueId x, ir::ValueId y) {
                        return kernel_.constant(x) && kernel_.constant(x) == kernel_.constant(y);
                      });
  }

  /// What the loops that wait on flags have to do with an access.
  struct Waits {
    bool is_flag = false;     ///< Some loop waits for the word to change
    bool is_in_wait = false;  ///< It is part of a wait, or next to one; compilers peel off a wait's first read
    std::bitset<ir::kMaxThreads / ir::kWarpSize> hasty_warps;  ///< Those that run it with no wait before
  };

  const Waits& waits_of(const Event& access) {
    const auto [known, is_new] = waits_.try_emplace(&access);
    Waits& waits = known->second;
    if (!is_new) return waits;
    const auto set_warps = [&](const Event& event, bool is_hasty) {
      walker_.algebra().possible_lanes(event.guard).for_each([&](unsigned lane) {
        waits.hasty_warps[lane / ir::kWarpSize] = is_hasty;
      });
    };
    set_warps(access, true);
    for (const std::vector<EventId>& alike : walker_.alike_accesses()) {
      for (const EventId id : alike) {
        const Event& poll = walker_.graph().events[id];
        if (!std::ranges::binary_search(patterns_.polls(), poll.instruction) ||
            !patterns_.may_follow_rendezvous(poll.instruction))
          continue;
        const bool is_poll = poll.instruction == access.instruction,
                   follows = patterns_.may_lead_to(poll.instruction, access.instruction);
        waits.is_flag = waits.is_flag || is_poll || walker_.may_rival(access, poll, false);
        waits.is_in_wait |= is_poll || follows || patterns_.may_lead_to(access.instruction, poll.instruction);
        if (follows) set_warps(poll, false);
      }
    }
    return waits;
  }

  bool may_be_handshake(const Event& first, const Event& second) {
    if (patterns_.polls().empty()) return false;
    const Waits &of_store = waits_of(first.access.writes ? first : second),
                &of_other = waits_of(first.access.writes ? second : first);
    if (!of_store.is_flag) return false;
    if (!first.access.writes || !second.access.writes) return of_other.is_in_wait || of_store.hasty_warps.none();
    // Waiting on a flag orders the stores of two warps only if one of them comes after a wait.
    return of_store.hasty_warps.none() || of_other.hasty_warps.none() ||
           (of_store.hasty_warps | of_other.hasty_warps).count() == 1;
  }

  /// How two accesses to tensor memory stand if one thread or warp makes both.
  ir::TensorOrder tensor_order(Value first_address, const Event& first, const Event& second) {
    const Access &a = first.access, &b = second.access;
    if (a.space != ir::Space::Tensor || !a.is_async || !b.is_async || first.block != second.block)
      return ir::TensorOrder::None;
    domain::Algebra& algebra = walker_.algebra();
    const LaneMask lanes = algebra.possible_lanes(first.guard) | algebra.possible_lanes(second.guard);
    if (!a.by_warp && !lanes.where([&](unsigned lane) { return lane != lanes.front(); }).empty())
      return ir::TensorOrder::None;
    // Accumulators that are as wide as they are apart either coincide or do not meet.
    const Value distance = algebra.remainder(algebra.subtract(first_address, b.address), b.bytes);
    const bool is_same_tile = distance->is(0) && a.bytes == b.bytes && a.variables == b.variables;
    const auto [known, is_new] = tensor_orders_.try_emplace({first.instruction, second.instruction, is_same_tile});
    if (is_new) known->second = ir::order_of(kernel_, first.instruction, second.instruction, is_same_tile);
    return known->second;
  }

  /// Strong accesses do not race, but in shared memory their order is nearly always meant to come from a barrier.
  bool may_conflict(Value first_address, const Event& first, const Event& second, bool is_later = true) {
    const Access &a = first.access, &b = second.access;
    if (!may_overlap(first_address, a, b) ||
        (is_later && tensor_order(first_address, first, second) == ir::TensorOrder::Pipelined))
      return false;
    if (a.space == ir::Space::Global)
      return pairs_ != nullptr ? pairs_->instructions.contains(std::minmax(first.instruction, second.instruction))
                               : first_address == b.address;
    if (!is_morally_strong(a, b)) return true;
    if (a.space != ir::Space::Shared) return false;
    if (are_volatile(a, b)) return true;
    const auto is_plain = [&](const Event& event) { return ir::is_access(kernel_[event.instruction].op); };
    if (a.is_followed || !is_plain(first) || !is_plain(second)) return false;
    const auto [known, is_new] = commuting_.try_emplace({first.instruction, second.instruction});
    if (is_new)
      known->second = patterns_.commute(first.instruction, second.instruction) ||
                      patterns_.awaits(first.instruction, second.instruction) ||
                      patterns_.awaits(second.instruction, first.instruction);
    return !known->second;
  }

  Excuse excuse_by_kind(const Event& first, const Event& second, bool crosses_warps) {
    const Access &a = first.access, &b = second.access;
    if (are_volatile(a, b) && (!crosses_warps || may_be_handshake(first, second))) return Excuse::Volatile;
    if (!are_volatile(a, b) && is_morally_strong(a, b)) return Excuse::Atomics;
    if (a.address != b.address || first.guard != second.guard || !first.guard->has_data) return Excuse::None;
    const auto [known, is_new] = chosen_by_data_.try_emplace(first.instruction);
    if (is_new) known->second = patterns_.is_chosen_by_data(first.instruction);
    return known->second ? Excuse::ChosenByData : Excuse::None;
  }

  bool creates_mbarrier(const Event& event) const {
    const ir::Instruction& step = kernel_[event.instruction];
    return step.op == ir::Op::Signal && static_cast<ir::Signal>(step.detail) == ir::Signal::Init;
  }

  void test_against_itself(const Event& event) {
    const Access& access = event.access;
    if (access.space == ir::Space::Register || !may_conflict(access.address, event, event, false) ||
        walker_.overlap_with_itself(event, Precision::Addresses).empty())
      return;
    const Overlap& overlap = walker_.overlap_with_itself(event, Precision::Guards);
    // The first phase has reported the lanes of a warp that create one mbarrier together.
    if (overlap.empty() || (access.is_mbarrier && overlap.far.empty() && creates_mbarrier(event))) return;
    if (pairs_ != nullptr && !same_value_.holds(event, overlap) &&
        pairs_->is_harmless(
            {access.address, access.bytes, event.guard, walker_.footprint_of(event, Precision::Guards).conditions},
            event, event, true))
      return;
    const Excuse excuse =
        same_value_.holds(event, overlap) ? Excuse::SameValue : excuse_by_kind(event, event, !overlap.far.empty());
    record({Conflict::Kind::Race, excuse, access.space, event.instruction, event.instruction, 0, true,
            access.address->has_data, overlap.example});
    if (excuse == Excuse::None && wants_scenarios())
      leads_->scenarios.push_back(scenario_of(walker_.footprint_of(event, Precision::Guards), event, overlap.example));
  }

  Excuse excuse_for(const Collision& collision) {
    const Access &first = collision.source.access, &second = collision.target.access;
    if (!collision.crosses_warps &&
        tensor_order(collision.pending.address, collision.source, collision.target) == ir::TensorOrder::ByPractice)
      return Excuse::TensorOrder;
    if (!collision.pending.original.landed || first.by_async_proxy) return Excuse::None;
    if (store_same_constants(collision.source.instruction, collision.target.instruction)) return Excuse::SameValue;
    const Excuse excuse = excuse_by_kind(collision.source, collision.target, collision.crosses_warps);
    if (excuse != Excuse::None || collision.crosses_warps) return excuse;
    if (first.by_warp || second.by_warp) return Excuse::WarpWide;
    if (collision.pending.exchanged) return Excuse::AcrossShuffle;
    const bool is_lockstep =
        collision.source.guard == collision.target.guard && collision.source.guard->level <= Level::Warp;
    return collision.source.instruction == collision.target.instruction && is_lockstep ? Excuse::InOneLoop
                                                                                       : Excuse::None;
  }

  bool may_be_overwritten(const Event& store) const {
    const std::vector<std::vector<EventId>>& accesses = walker_.alike_accesses();
    return std::any_of(accesses.begin(), accesses.end(), [&](const std::vector<EventId>& alike) {
      const Event& copy = walker_.graph().events[alike[0]];
      return copy.access.is_async && copy.access.writes && !copy.access.by_async_proxy &&
             walker_.may_rival(store, copy, false);
    });
  }

  /// Triton reuses the word in which it was told of its tensor memory.
  static bool reuses_handed_word(const Collision& collision) {
    return collision.source.access.is_followed && !collision.target.access.is_followed &&
           collision.target.access.writes;
  }

  Conflict describe_missing_fence(const Collision& collision) const {
    const Event &source = collision.source, &target = collision.target;
    const bool is_copied = source.access.is_async && source.access.queue == ir::Queue::Copy && source.access.writes;
    const Excuse excuse = is_copied || reuses_handed_word(collision) ? Excuse::UnfencedCopy
                          : !source.access.writes                    ? Excuse::UnfencedRead
                          : may_be_overwritten(source)               ? Excuse::Overwritten
                                                                     : Excuse::None;
    return {.kind = Conflict::Kind::MissingFence,
            .excuse = excuse,
            .first = source.instruction,
            .second = target.instruction,
            .threads = collision.threads};
  }

  Conflict describe(const Collision& collision) {
    const Event &source = collision.source, &target = collision.target;
    if (target.kind != Event::Kind::Access) {
      return {.kind = Conflict::Kind::InFlightAtExit,
              .first = source.instruction,
              .exit_site = target.number,
              .threads = collision.threads};
    }
    // Whatever the data, a thread that uses the very address of its copy meets it.
    const bool meets_own_copy =
        !collision.pending.original.landed && collision.pending.address == target.access.address;
    return {collision.pending.original.landed ? Conflict::Kind::Race : Conflict::Kind::AsyncHazard,
            excuse_for(collision),
            source.access.space,
            source.instruction,
            target.instruction,
            0,
            false,
            source.access.address->has_data && target.access.address->has_data && !meets_own_copy,
            collision.threads};
  }

  struct Suspects {
    std::vector<Conflict> conflicts;
    std::set<const Event*> targets;
    std::vector<domain::Scenario> scenarios;
  };

  /// Nothing past the limit on work. With `among`, only those targets are tested. A trusting walk also counts
  /// the orders that only libraries rely on.
  std::optional<Suspects> find_suspects(std::span<const EventId> sources, Precision precision, const Suspects* among,
                                        bool across_proxies, bool is_trusting, bool wants_only_one = false) {
    Suspects found;
    const bool ends_at_reuse = across_proxies && !is_trusting && walker_.graph().events[sources[0]].access.is_followed;
    // A closer look may get past a copy at which the last walk ended.
    if (ends_at_reuse) among = nullptr;
    const Question question{
        .plan = plan_,
        .matters =
            [&](const Pending& pending, const Event& first, const Event& second) {
              return (among == nullptr || among->targets.contains(&second)) &&
                     may_conflict(pending.address, first, second) &&
                     (sources.size() > 1 || across_proxies || !is_recorded(first, second, pending));
            },
        .on_collision =
            [&](const Collision& collision) {
              const Pending& pending = collision.pending;
              if (pairs_ != nullptr && precision != Precision::Addresses &&
                  pairs_->is_harmless(
                      {pending.address, collision.source.access.bytes, collision.source.guard, pending.conditions},
                      collision.source, collision.target, pending.original.landed))
                return true;
              const Conflict conflict = across_proxies ? describe_missing_fence(collision) : describe(collision);
              if (std::find(found.conflicts.begin(), found.conflicts.end(), conflict) == found.conflicts.end())
                found.conflicts.push_back(conflict);
              found.targets.insert(&collision.target);
              const bool has_enough = leads_ != nullptr && conflicts_.size() > kManyConflicts &&
                                      found.conflicts.size() >= kFewConflicts && conflict.excuse == Excuse::None &&
                                      !walker_.graph().has_roles;
              if (has_enough) return !(leads_->is_partial = true);
              // What comes later meets the copy's bytes, and no longer the word.
              if (ends_at_reuse && reuses_handed_word(collision)) return false;
              if (precision != Precision::Addresses && collision.target.kind == Event::Kind::Access &&
                  conflict.excuse == Excuse::None && wants_scenarios() &&
                  found.scenarios.size() < kMaxScenariosPerAccess)
                found.scenarios.push_back(
                    scenario_of({pending.address, collision.source.access.bytes, nullptr, pending.conditions},
                                collision.target, collision.threads));
              return true;
            },
        .across_proxies = across_proxies,
        .trusts_warpgroups = is_trusting && !across_proxies,
        .ends_at_collision = wants_only_one,
        .trusts_late_fences = is_trusting && across_proxies};
    return walker_.walk(sources, question, precision) ? std::optional(std::move(found)) : std::nullopt;
  }

  /// Walks again, more precisely, for as long as suspects remain, and tests only those.
  std::optional<Suspects> narrow_suspects(std::span<const EventId> sources, bool across_proxies, bool is_trusting) {
    std::optional<Suspects> suspects =
        find_suspects(sources, Precision::Addresses, nullptr, across_proxies, is_trusting);
    // Where a product is known to lack its fence after one copy, a closer look at the next copy changes no verdict.
    const auto repeats_warning = [&](const Conflict& suspect) {
      return (suspect.excuse == Excuse::UnfencedCopy || suspect.excuse == Excuse::UnfencedRead) &&
             std::ranges::any_of(conflicts_, [&](const Conflict& known) {
               return known.excuse == suspect.excuse && known.second == suspect.second;
             });
    };
    for (const Precision precision : {Precision::Guards, Precision::Paths}) {
      if (!suspects || sources.size() > 1 || std::ranges::all_of(suspects->conflicts, repeats_warning)) break;
      if ((pairs_ != nullptr && open_conflicts_ >= kMaxCloseGlobalConflicts) || walker_.work() > refining_limit_) break;
      if (auto fewer = find_suspects(sources, precision, &*suspects, across_proxies, is_trusting))
        suspects = std::move(fewer);
    }
    return suspects;
  }

  /// Where one warp releases a buffer for its whole warpgroup, the others' products are never ordered by the letter,
  /// and to follow them to the end finds only more of one warning. Returns false if that is not all that is amiss.
  bool is_released_by_warpgroups(std::span<const EventId> products) {
    const auto trusting = find_suspects(products, Precision::Addresses, nullptr, false, true);
    auto strict = trusting && trusting->conflicts.empty()
                      ? find_suspects(products, Precision::Addresses, nullptr, false, false, true)
                      : std::nullopt;
    if (!strict) return false;
    for (Conflict& conflict : strict->conflicts) {
      conflict.excuse = Excuse::WarpgroupWait;
      record(conflict);
    }
    return true;
  }

  /// The sources are alike. Most kernels need no more than one walk for all of them.
  bool test_against_later(std::span<const EventId> sources, bool across_proxies) {
    const Access& access = walker_.graph().events[sources[0]].access;
    const bool is_product = access.queue == ir::Queue::Matrix && access.by_async_proxy;
    if (is_product && sources.size() > 1 && is_released_by_warpgroups(sources)) return true;
    std::optional<Suspects> suspects = narrow_suspects(sources, across_proxies, false);
    if (!suspects || suspects->conflicts.empty()) return suspects.has_value();
    const auto may_be_late = [](const Conflict& conflict) { return conflict.excuse != Excuse::UnfencedCopy; };
    const bool may_gain = across_proxies ? std::ranges::any_of(suspects->conflicts, may_be_late)
                                         : is_product || (walker_.graph().has_roles && !access.is_async);
    const auto trusting = may_gain ? narrow_suspects(sources, across_proxies, true) : std::nullopt;
    const auto is_excused = [](const Conflict& conflict) { return conflict.excuse != Excuse::None; };
    for (Conflict& conflict : suspects->conflicts) {
      const auto is_same_pair = [&](const Conflict& other) { return other.second == conflict.second; };
      if (!trusting || std::ranges::any_of(trusting->conflicts, is_same_pair)) continue;
      if (across_proxies && may_be_late(conflict)) conflict.excuse = Excuse::LateFence;
      if (is_product) conflict.excuse = Excuse::WarpgroupWait;
      if (conflict.excuse == Excuse::None) conflict.excuse = Excuse::AcrossShuffle;
    }
    // One warning stands for all that are alike, and nothing is gained by telling them apart.
    const bool only_warns =
        (across_proxies || trusting) && std::all_of(suspects->conflicts.begin(), suspects->conflicts.end(), is_excused);
    if (sources.size() > 1 && !only_warns) {
      const auto is_known = [&](const Conflict& conflict) {
        const auto entry = index_.find(key_of(conflict));
        return entry != index_.end() &&
               excuse_for_both(conflicts_[entry->second].excuse, conflict.excuse) == conflicts_[entry->second].excuse;
      };
      for (const EventId& id : sources) {
        if (std::all_of(suspects->conflicts.begin(), suspects->conflicts.end(), is_known)) break;
        if (!test_against_later({&id, 1}, across_proxies)) return false;
      }
      return true;
    }
    for (const Conflict& conflict : suspects->conflicts) record(conflict);
    if (wants_scenarios()) std::ranges::move(suspects->scenarios, std::back_inserter(leads_->scenarios));
    return true;
  }

  /// Whether the pair is already known to conflict in the worst way.
  bool is_recorded(const Event& first, const Event& second, const Pending& pending) const {
    if (index_.empty()) return false;
    const auto kind = pending.original.landed ? Conflict::Kind::Race : Conflict::Kind::AsyncHazard;
    const auto entry = index_.find({first.instruction, second.instruction, kind, false, first.access.space});
    return entry != index_.end() && conflicts_[entry->second].excuse == Excuse::None;
  }

  const ir::Kernel& kernel_;
  Leads* leads_;
  const GlobalPairs* pairs_;
  Walker& walker_;
  std::vector<bool> is_in_pair_, writes_with_data_;
  size_t open_conflicts_ = 0, final_conflicts_ = 0;
  uint64_t refining_limit_ = UINT64_MAX;
  SyncPlan plan_;
  SameValueTest same_value_;
  const ir::AccessPatterns patterns_;
  std::map<const Event*, Waits> waits_;
  std::map<std::pair<ir::ValueId, ir::ValueId>, bool> commuting_;
  std::map<ir::ValueId, bool> chosen_by_data_;
  std::map<std::tuple<ir::ValueId, ir::ValueId, bool>, ir::TensorOrder> tensor_orders_;
  std::vector<Conflict> conflicts_;
  std::map<Key, size_t> index_;
};

}  // namespace

std::optional<std::vector<Conflict>> find_conflicts(const ir::Kernel& kernel, const ir::ControlFlow& flow,
                                                    ir::Shape shape, Walker& walker, const GlobalPairs* pairs,
                                                    Leads* leads) {
  return ConflictFinder(kernel, flow, shape, walker, pairs, leads).run();
}

}  // namespace syncprove::ordering
