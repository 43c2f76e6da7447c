#include "edit/planner.h"

#include "edit/selection.h"

namespace syncprove::edit {
namespace {

using ordering::BarrierForm;
using ordering::Clause;
using ordering::PlanTest;
using ordering::SyncPlan;
using values::Event;

constexpr int kMaxProposals = 200;
/// No pipeline is deeper; a wait that could be looser still is not needed at all.
constexpr uint32_t kMaxLoosening = 16;

/// A plan keeps the orders between accesses, which do not say where a fence by some other thread stands between them.
bool rests_on_late_fence(const check::Result& result) {
  return std::any_of(result.analyses.begin(), result.analyses.end(), [](const auto& analysis) {
    return std::any_of(analysis->conflicts.begin(), analysis->conflicts.end(), [](const ordering::Conflict& conflict) {
      return conflict.excuse == ordering::Conflict::Excuse::LateFence;
    });
  });
}

}  // namespace

uint64_t gain_of(const check::Subject& subject, const Plan& plan) {
  const std::vector<uint64_t> weights = sync_weights(subject.kernel, subject.flow);
  uint64_t gain = 0;
  for (size_t point = 0; point < weights.size(); ++point) {
    const auto [form, count] = plan.sync.choices[point];
    const uint64_t steps = form == BarrierForm::None   ? 2
                           : form == BarrierForm::Warp ? 1
                                                       : count - subject.kernel.sync_points[point].count;
    gain += steps * weights[point];
  }
  return gain;
}

Planner::Planner(const check::Result& result) : Planner(result, result.edit_basis()) {}

Planner::Planner(const check::Result& result, const check::EditBasis& basis)
    : result_(result),
      basis_(basis),
      analyses_(basis.analyses.empty() ? result.analyses : basis.analyses),
      kernel_(basis.subject->kernel),
      can_test_(!analyses_.empty() &&
                std::ranges::all_of(analyses_, [](const auto& analysis) { return analysis->is_faithful(); })),
      pinned_(pinned_reasons(kernel_, basis.subject->flow)),
      can_narrow_(kernel_.sync_points.size(), kernel_.has_warps),
      reached_(kernel_.sync_points.size()) {
  survey_events();
  if (rests_on_late_fence(result))
    pinned_.assign(pinned_.size(), "it may be what puts a proxy fence after another thread's write");
}

void Planner::survey_events() {
  bool pairs_across_instructions = false;
  for (const auto& analysis : analyses_) {
    const values::LaneMask& all = analysis->algebra.pool().all();
    for (const Event& event : analysis->graph.events) {
      if (event.kind == Event::Kind::Arrive && kernel_[event.instruction].op == ir::Op::Barrier) {
        const uint32_t point = kernel_[event.instruction].index;
        reached_[point] = true;
        can_narrow_[point] = false;
        pinned_[point] = "it is a named barrier with a count, and other threads' arrivals pair up with it";
      }
      if (event.kind != Event::Kind::Barrier && event.kind != Event::Kind::Wait) continue;
      pairs_across_instructions |= event.number == ir::kNone;
      if (event.number == ir::kNone) continue;
      reached_[event.number] = true;
      // A warp barrier must not name a lane that has exited.
      const values::LaneMask& present = analysis->algebra.possible_lanes(event.guard);
      if (event.guard->level > values::Level::Warp || (present.whole_warps() & all) != present)
        can_narrow_[event.number] = false;
    }
  }
  for (size_t point = 0; point < pinned_.size(); ++point) {
    if (kernel_.sync_points[point].queue == ir::Queue::Matrix && pinned_[point].empty())
      pinned_[point] = "ptxas places the uses of the accumulators by it";
    if (pairs_across_instructions && kernel_.sync_points[point].kind == ir::SyncPoint::Kind::Barrier) {
      pinned_[point] = "threads of this kernel meet at different barrier instructions, which pair up by their count";
    }
  }
}

PlanTest Planner::test(const SyncPlan& plan, bool first_only, bool only_counts) {
  PlanTest total{.wait_lands = std::vector<bool>(pinned_.size())};
  for (const auto& analysis : analyses_) {
    PlanTest one =
        ordering::test_plan(kernel_, analysis->walker, plan, result_.options.assume_no_alias, first_only, only_counts);
    std::move(one.broken.begin(), one.broken.end(), std::back_inserter(total.broken));
    total.finished &= one.finished;
    for (size_t point = 0; point < pinned_.size(); ++point)
      total.wait_lands[point] = total.wait_lands[point] || one.wait_lands[point];
    if (first_only && !total.is_safe()) break;
  }
  return total;
}

const PlanTest& Planner::test_counts(const SyncPlan& plan) {
  for (const auto& [known, outcome] : tested_counts_) {
    if (known == plan) return outcome;
  }
  return tested_counts_.emplace_back(plan, test(plan, true, true)).second;
}

uint64_t Planner::work() const {
  uint64_t total = 0;
  for (const auto& analysis : analyses_) total += analysis->walker.work();
  return total;
}

bool Planner::choose_barriers(SyncPlan& plan) {
  const std::vector<uint64_t> weights = sync_weights(kernel_, basis_.subject->flow);
  std::vector<BarrierOption> options;
  for (size_t point = 0; point < weights.size(); ++point) options.push_back({weights[point], can_narrow_[point]});
  for (int proposal = 0; proposal < kMaxProposals; ++proposal) {
    const std::vector<BarrierForm> forms = select_barriers(options, clauses_);
    for (size_t point = 0; point < forms.size(); ++point) {
      if (kernel_.sync_points[point].kind == ir::SyncPoint::Kind::Barrier && pinned_[point].empty() && reached_[point])
        plan.choices[point].form = forms[point];
    }
    PlanTest outcome = test(plan, false);
    if (outcome.is_safe()) return true;
    if (!outcome.finished ||
        std::any_of(outcome.broken.begin(), outcome.broken.end(), [](const Clause& c) { return c.barriers.empty(); }))
      break;
    std::move(outcome.broken.begin(), outcome.broken.end(), std::back_inserter(clauses_));
  }
  return false;
}

Planner::Loosest Planner::loosen(SyncPlan plan, uint32_t wait) {
  uint32_t& count = plan.choices[wait].count;
  const uint32_t original = count;
  for (bool lands = test_counts(plan).wait_lands[wait]; lands && count < original + kMaxLoosening;) {
    ++count;
    const PlanTest& outcome = test_counts(plan);
    if (!outcome.is_safe()) return {count - 1, outcome.broken.empty() ? Clause() : outcome.broken[0]};
    lands = outcome.wait_lands[wait];
  }
  return {count};
}

std::optional<Clause> Planner::weaken_alone(uint32_t barrier, BarrierForm form) {
  const auto is_decisive = [&](const Clause& clause) {
    return clause.form > form && clause.barriers == std::vector{barrier};
  };
  if (const auto known = std::find_if(clauses_.begin(), clauses_.end(), is_decisive); known != clauses_.end())
    return *known;
  SyncPlan plan = SyncPlan::unchanged(kernel_);
  plan.choices[barrier].form = form;
  PlanTest outcome = test(plan, true);
  if (outcome.is_safe()) return std::nullopt;
  return outcome.broken.empty() ? Clause() : std::move(outcome.broken[0]);
}

std::vector<Idle> Planner::idle_barriers() const {
  if (basis_.allowance == check::Allowance::Nothing) return std::vector<Idle>(pinned_.size());
  return find_idle_barriers(kernel_, basis_.subject->flow);
}

Plan Planner::idle_plan() const {
  Plan plan{SyncPlan::unchanged(kernel_), idle_barriers()};
  for (size_t point = 0; point < plan.idle.size(); ++point) {
    if (plan.idle[point] != Idle::No) plan.sync.choices[point].form = BarrierForm::None;
  }
  return plan;
}

Plan Planner::plan_for_guess() {
  Plan plan = idle_plan();
  SyncPlan full = SyncPlan::unchanged(kernel_);
  if (!may_edit() || !choose_barriers(full)) return plan;
  for (uint32_t point = 0; point < full.choices.size(); ++point) {
    if (kernel_.sync_points[point].kind == ir::SyncPoint::Kind::Wait && pinned_[point].empty())
      full.choices[point].count = loosen(full, point).count;
  }
  if (full == plan.sync || full == SyncPlan::unchanged(kernel_)) return plan;
  return {std::move(full), std::vector<Idle>(pinned_.size()), true};
}

Plan Planner::plan() { return result_.shape_is_guess ? idle_plan() : plan_for_guess(); }

}  // namespace syncprove::edit
