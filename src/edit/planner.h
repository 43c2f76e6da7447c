// Chooses edits by trial: it proposes the cheapest barriers that meet the clauses found so far, and a failed proposal
// yields new clauses. The last proposal has passed a whole test, so the result is sound however the search went.
#pragma once

#include <deque>

#include "check/checker.h"
#include "edit/effect_free.h"
#include "ordering/dependences.h"

namespace syncprove::edit {

struct Plan {
  ordering::SyncPlan sync;
  std::vector<Idle> idle;
  /// The edits hold only for the shapes and assumptions that were given.
  bool rests_on_launch = false;
};

/// A measure of what the plan saves, by which plans for one kernel compare.
uint64_t gain_of(const check::Subject& subject, const Plan& plan);

class Planner {
 public:
  explicit Planner(const check::Result& result);
  /// Where the basis has no analyses, those of the result can still say why a barrier is needed.
  Planner(const check::Result& result, const check::EditBasis& basis);

  /// What `opt` may do: what the basis allows, but with a guessed shape only the removal of idle barriers.
  Plan plan();
  /// The same, but taking a guessed shape as given. It is for advice, never for an edit.
  Plan plan_for_guess();

  /// Whether more than idle barriers may go.
  bool may_edit() const { return basis_.allowance == check::Allowance::Everything; }

  /// The barriers that no memory effect is beside.
  std::vector<Idle> idle_barriers() const;

  ordering::PlanTest test(const ordering::SyncPlan& plan, bool first_only, bool only_counts = false);

  /// Whether orderings can be asked about at all.
  bool can_test() const { return can_test_; }
  /// What is lost if this one barrier takes this form: its strongest clause, or nothing. Past the work limit, a clause
  /// with no accesses.
  std::optional<ordering::Clause> weaken_alone(uint32_t barrier, ordering::BarrierForm form);

  struct Loosest {
    uint32_t count = 0;
    std::optional<ordering::Clause> limit;  ///< What one more would lose; nothing if the wait then completes no copy
  };
  /// The plan's barriers must be known to be safe.
  Loosest loosen(ordering::SyncPlan plan, uint32_t wait);

  /// The steps that all walks have taken so far.
  uint64_t work() const;
  const std::string& pinned(uint32_t point) const { return pinned_[point]; }
  bool can_narrow(uint32_t barrier) const { return can_narrow_[barrier]; }
  bool is_reached(uint32_t point) const { return reached_[point]; }

 private:
  void survey_events();
  /// Each wait is loosened from the same plan, and `explain` asks again what the plan has found.
  const ordering::PlanTest& test_counts(const ordering::SyncPlan& plan);
  bool choose_barriers(ordering::SyncPlan& plan);
  Plan idle_plan() const;

  const check::Result& result_;
  const check::EditBasis& basis_;
  const std::vector<std::unique_ptr<check::Analysis>>& analyses_;
  const ir::Kernel& kernel_;
  bool can_test_;
  std::vector<std::string> pinned_;
  std::vector<bool> can_narrow_;
  std::vector<bool> reached_;
  std::vector<ordering::Clause> clauses_;
  std::deque<std::pair<ordering::SyncPlan, ordering::PlanTest>> tested_counts_;
};

}  // namespace syncprove::edit
