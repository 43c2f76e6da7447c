#include "ordering/dependences.h"

#include <utility>

#include "ordering/phases.h"

namespace syncprove::ordering {
namespace {

using domain::Provenance;
using values::Access;

/// Also those that are multiplied: `a + turn * (b - a)` may lead to `b`.
uint64_t roots_within(Value address) {
  uint64_t roots = 0;
  domain::for_each_atom(address, [&](const domain::Atom* atom) { roots |= atom->provenance.other; });
  return roots;
}

bool come_from_different_pointers(Value a, Value b) {
  if (a == nullptr || b == nullptr) return false;
  const uint64_t first = a->provenance.other, second = b->provenance.other;
  return ((first | second) & ~Provenance::kRoots) == 0 && first != 0 && second != 0 && (first & second) == 0 &&
         (roots_within(a) & second) == 0 && (first & roots_within(b)) == 0;
}

class PlanTester {
 public:
  PlanTester(const ir::Kernel& kernel, Walker& walker, const SyncPlan& plan, bool assume_no_alias, bool only_counts)
      : kernel_(kernel), walker_(walker), plan_(plan), assume_no_alias_(assume_no_alias) {
    result_.wait_lands.resize(kernel.sync_points.size());
    tests_barriers_ = !only_counts && std::any_of(plan.choices.begin(), plan.choices.end(),
                                                  [](const auto& choice) { return choice.form != BarrierForm::Block; });
  }

  PlanTest run(bool first_only) {
    const values::EventGraph& graph = walker_.graph();
    const auto goes_on = [&] { return result_.finished && (!first_only || result_.broken.empty()); };
    if (graph.has_roles) find_edits();
    // Shared memory first: its reasons are the ones that a reader expects to see.
    for (const ir::Space space : {ir::Space::Shared, ir::Space::Tensor, ir::Space::Register, ir::Space::Global}) {
      for (const std::vector<EventId>& alike : walker_.alike_accesses()) {
        const Access& access = graph.events[alike[0]].access;
        const bool has_count = access.is_async && access.queue != ir::Queue::Mbarrier &&
                               access.queue != ir::Queue::TensorCore && space != ir::Space::Tensor;
        if (goes_on() && access.space == space && (tests_barriers_ || has_count)) test_all_views(alike);
      }
    }
    if (goes_on() && tests_barriers_ && graph.has_roles) test_phases();
    return std::move(result_);
  }

 private:
  void find_edits() {
    const std::vector<Event>& events = walker_.graph().events;
    std::vector<std::vector<EventId>> before(events.size());
    std::vector<EventId> work;
    for (EventId id = 0; id < events.size(); ++id) {
      const Event& event = events[id];
      for (const EventId next : event.next) before[next].push_back(id);
      const bool has_point = event.instruction != ir::kNone &&
                             (kernel_[event.instruction].op == ir::Op::Barrier || event.kind == Event::Kind::Wait);
      const uint32_t point = has_point ? kernel_[event.instruction].index : ir::kNone;
      if (has_point && plan_.choices[point] != SyncPlan::Choice{BarrierForm::Block, kernel_.sync_points[point].count})
        work.push_back(id);
    }
    for (leads_to_edit_.resize(events.size()); !work.empty();) {
      const EventId id = work.back();
      work.pop_back();
      if (!leads_to_edit_[id]) work.insert(work.end(), before[id].begin(), before[id].end());
      leads_to_edit_[id] = true;
    }
  }

  void test_phases() {
    const PhaseCheck original = check_phases(kernel_, walker_, SyncPlan::unchanged(kernel_));
    PhaseCheck check = check_phases(kernel_, walker_, plan_);
    result_.finished = check.finished;
    // Nor may it rest on trust for one more event.
    std::ranges::copy_if(check.trusted, std::back_inserter(check.slips), [&](const Slip& slip) {
      return std::ranges::none_of(original.trusted,
                                  [&](const Slip& old) { return old.first == slip.first && old.trust == slip.trust; });
    });
    for (Slip& slip : check.slips)
      result_.broken.push_back(
          {std::move(slip.weakened), BarrierForm::Block, ir::Space::Shared, slip.first, slip.second});
    // An edit must not make one more wait rest on its lanes staying together.
    for (Slip& slip : check.slips_of_lanes) {
      if (std::ranges::any_of(original.slips_of_lanes, [&](const Slip& old) { return old.first == slip.first; }))
        continue;
      const bool all_removed = std::ranges::all_of(
          slip.weakened, [&](uint32_t point) { return plan_.choices[point].form == BarrierForm::None; });
      result_.broken.push_back({std::move(slip.weakened), all_removed ? BarrierForm::Warp : BarrierForm::Block,
                                ir::Space::Shared, slip.first, slip.second});
    }
  }

  /// An order counts if it holds in any of the ways in which a proof may look at the kernel.
  void test_all_views(const std::vector<EventId>& sources) {
    const Event& source = walker_.graph().events[sources[0]];
    const Access& access = source.access;
    test(sources, false, false);
    if ((access.space != ir::Space::Shared && access.space != ir::Space::Tensor) || !result_.finished) return;
    if ((access.by_async_proxy && access.queue == ir::Queue::Matrix) || (walker_.graph().has_roles && !access.is_async))
      test(sources, false, true);
    if (access.space == ir::Space::Shared && !access.by_async_proxy && walker_.meets_async_proxy(source))
      test(sources, true, false);
  }

  bool matters(const Pending& pending, const Access& first, const Access& second) const {
    if (publishes(first) || publishes(second)) return true;
    if (!first.writes && !second.writes) return false;
    if (first.space != ir::Space::Global) return (first.variables & second.variables) != 0;
    // A read-only load promises that no other parameter reaches its bytes. A texture or a loaded pointer may be any.
    const bool is_promised = assume_no_alias_ || first.read_only || second.read_only;
    return !is_promised || !come_from_different_pointers(pending.address, second.address);
  }

  static Clause describe(const Collision& collision) {
    const Value first = collision.pending.address, second = collision.target.access.address;
    return {collision.pending.weakened,
            collision.crosses_warps ? BarrierForm::Block : BarrierForm::Warp,
            collision.source.access.space,
            collision.source.instruction,
            collision.target.instruction,
            collision.threads,
            !publishes(collision.source.access) && !publishes(collision.target.access) &&
                come_from_different_pointers(first, second)};
  }

  static bool is_implied(const std::vector<Clause>& known, const std::vector<uint32_t>& barriers, BarrierForm form) {
    return std::any_of(known.begin(), known.end(), [&](const Clause& clause) {
      return clause.form >= form &&
             std::includes(barriers.begin(), barriers.end(), clause.barriers.begin(), clause.barriers.end());
    });
  }

  void test(std::span<const EventId> sources, bool across_proxies, bool trusts_warpgroups) {
    std::vector<Clause> found;
    const auto is_known = [&](const Pending& pending, BarrierForm form) {
      return is_implied(result_.broken, pending.weakened, form) || is_implied(found, pending.weakened, form);
    };
    const Question question{
        plan_,
        true,
        [&](const Pending& pending, const Event& first, const Event& second) {
          return matters(pending, first.access, second.access);
        },
        [&](const Collision& collision) {
          Clause clause = describe(collision);
          const bool settles_path = clause.form == BarrierForm::Block || clause.barriers.empty();
          if (!is_known(collision.pending, clause.form)) found.push_back(std::move(clause));
          return !settles_path;
        },
        [&](const Pending& pending) { return is_known(pending, BarrierForm::Block); },
        [&](uint32_t wait) { result_.wait_lands[wait] = true; },
        across_proxies,
        trusts_warpgroups,
        [&](EventId id, const Pending& pending) {
          // A copy is followed until it lands, to learn which wait lands it.
          return pending.original == pending.edited && !leads_to_edit_[id] &&
                 (pending.edited.landed || walker_.graph().events[sources[0]].access.queue == ir::Queue::Mbarrier);
        }};
    result_.finished &= walker_.walk(sources, question, Precision::Addresses);
    if (found.empty()) return;
    std::vector<Clause> suspected = std::exchange(found, {});
    if (!std::all_of(sources.begin(), sources.end(),
                     [&](EventId source) { return walker_.walk(source, question, Precision::Paths); }))
      found = std::move(suspected);
    std::move(found.begin(), found.end(), std::back_inserter(result_.broken));
  }

  const ir::Kernel& kernel_;
  Walker& walker_;
  const SyncPlan& plan_;
  bool assume_no_alias_;
  bool tests_barriers_ = false;
  std::vector<bool> leads_to_edit_;  ///< By event, among roles
  PlanTest result_;
};

}  // namespace

PlanTest test_plan(const ir::Kernel& kernel, Walker& walker, const SyncPlan& plan, bool assume_no_alias,
                   bool first_only, bool only_counts) {
  return PlanTester(kernel, walker, plan, assume_no_alias, only_counts).run(first_only);
}

}  // namespace syncprove::ordering
