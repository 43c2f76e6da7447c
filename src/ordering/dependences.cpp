#include "ordering/dependences.h"

#include <utility>

namespace syncprove::ordering {
namespace {

using domain::Provenance;
using values::Access;

bool come_from_different_pointers(Value a, Value b) {
  const uint64_t first = a->provenance.other, second = b->provenance.other;
  return ((first | second) & ~Provenance::kRoots) == 0 && first != 0 && second != 0 && (first & second) == 0;
}

class PlanTester {
 public:
  PlanTester(const ir::Kernel& kernel, Walker& walker, const SyncPlan& plan, bool assume_no_alias)
      : walker_(walker), plan_(plan), assume_no_alias_(assume_no_alias) {
    result_.wait_lands.resize(kernel.sync_points.size());
    edits_barriers_ = std::any_of(plan.choices.begin(), plan.choices.end(),
                                  [](const auto& choice) { return choice.form != BarrierForm::Block; });
  }

  PlanTest run(bool first_only) {
    const std::vector<Event>& events = walker_.graph().events;
    // Shared memory first: its reasons are the ones that a reader expects to see.
    for (const ir::Space space : {ir::Space::Shared, ir::Space::Global}) {
      for (EventId id = 0; id < events.size() && result_.finished && (!first_only || result_.broken.empty()); ++id) {
        const Access& access = events[id].access;
        if (events[id].kind == Event::Kind::Access && access.space == space && (edits_barriers_ || access.is_async))
          test(id);
      }
    }
    return std::move(result_);
  }

 private:
  bool matters(const Pending& pending, const Access& first, const Access& second) const {
    if (publishes(first) || publishes(second)) return true;
    if (!first.writes && !second.writes) return false;
    if (first.space == ir::Space::Shared) return (first.variables & second.variables) != 0;
    return !assume_no_alias_ || !come_from_different_pointers(pending.address, second.address);
  }

  static Clause describe(const Collision& collision) {
    const Value first = collision.pending.address, second = collision.target.access.address;
    return {collision.pending.weakened,
            collision.crosses_warps ? BarrierForm::Block : BarrierForm::Warp,
            collision.source.access.space,
            collision.source.instruction,
            collision.target.instruction,
            collision.threads,
            !publishes(collision.source.access) && !publishes(collision.target.access) && second != nullptr &&
                come_from_different_pointers(first, second)};
  }

  static bool is_implied(const std::vector<Clause>& known, const std::vector<uint32_t>& barriers, BarrierForm form) {
    return std::any_of(known.begin(), known.end(), [&](const Clause& clause) {
      return clause.form >= form &&
             std::includes(barriers.begin(), barriers.end(), clause.barriers.begin(), clause.barriers.end());
    });
  }

  void test(EventId source) {
    std::vector<Clause> found;
    const auto is_known = [&](const Pending& pending, BarrierForm form) {
      return is_implied(result_.broken, pending.weakened, form) || is_implied(found, pending.weakened, form);
    };
    const Question question{plan_,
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
                            [&](uint32_t wait) { result_.wait_lands[wait] = true; }};
    result_.finished = walker_.walk(source, question, Precision::Addresses);
    if (found.empty()) return;
    std::vector<Clause> suspected = std::exchange(found, {});
    if (!walker_.walk(source, question, Precision::Paths)) found = std::move(suspected);
    std::move(found.begin(), found.end(), std::back_inserter(result_.broken));
  }

  Walker& walker_;
  const SyncPlan& plan_;
  bool assume_no_alias_;
  bool edits_barriers_ = false;
  PlanTest result_;
};

}  // namespace

PlanTest test_plan(const ir::Kernel& kernel, Walker& walker, const SyncPlan& plan, bool assume_no_alias,
                   bool first_only) {
  return PlanTester(kernel, walker, plan, assume_no_alias).run(first_only);
}

}  // namespace syncprove::ordering
