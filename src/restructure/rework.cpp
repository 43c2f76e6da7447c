#include "restructure/rework.h"

#include <fmt/core.h>

#include "diagnose/report.h"
#include "edit/effect_free.h"
#include "ir/async.h"
#include "restructure/cost.h"
#include "restructure/rewrites.h"

namespace syncprove::restructure {
namespace {

using ordering::BarrierForm;

/// A version of the kernel that is proved, with what `-O1` would make of it.
struct Draft {
  const ir::Kernel& kernel() const { return result->subject->kernel; }
  const edit::Plan& plan() const {
    if (!known_plan) known_plan = edit::Planner(*result).plan();
    return *known_plan;
  }

  Listing listing;
  Prover::Proof result;
  SharedUse shared;
  std::shared_ptr<const Traced> traced;  ///< Null if it has no Flow
  std::vector<edit::Restructuring> restructurings;
  mutable std::optional<edit::Plan> known_plan;
};

/// By sync point: whether all threads of the block are there whenever one is.
std::vector<bool> find_gathering_barriers(const check::Result& result) {
  std::vector<bool> gathers(result.subject->kernel.sync_points.size(), true);
  for (const auto& analysis : result.edit_basis().analyses) {
    for (const values::Event& event : analysis->graph.events) {
      if (event.kind != values::Event::Kind::Barrier) continue;
      if (event.number == kNone) return std::vector<bool>(gathers.size());
      if (event.guard->level != values::Level::Block) gathers[event.number] = false;
    }
  }
  return gathers;
}

/// Whether the threads at each barrier are surely those that the trace has there.
bool always_gathers(const Draft& draft) {
  if (draft.traced == nullptr) return false;
  std::map<uint32_t, LaneMask> members;
  for (const Epoch& epoch : draft.traced->trace.epochs) {
    if (epoch.opener != kNone) members[draft.listing[epoch.opener].span.begin] = epoch.members;
  }
  for (const auto& analysis : draft.result->edit_basis().analyses) {
    for (const values::Event& event : analysis->graph.events) {
      if (event.kind != values::Event::Kind::Barrier) continue;
      if (event.number == kNone || (event.guard->level != values::Level::Block && !event.guard->is_concrete()))
        return false;
      if (members[draft.kernel().sync_points[event.number].origin] != analysis->algebra.possible_lanes(event.guard))
        return false;
    }
  }
  return true;
}

/// The block barriers that the plan keeps, with one in a loop counting for several.
uint64_t barrier_cost(const Draft& draft) {
  const std::vector<uint64_t> weights = edit::sync_weights(draft.kernel(), draft.result->subject->flow);
  uint64_t cost = 0;
  for (size_t point = 0; point < weights.size(); ++point) {
    if (draft.kernel().sync_points[point].kind == ir::SyncPoint::Kind::Barrier &&
        draft.plan().sync.choices[point].form == BarrierForm::Block)
      cost += weights[point];
  }
  return cost;
}

/// The line of the user's PTX that a barrier or wait stems from.
uint32_t input_line_of(const Draft& draft, size_t point) {
  const ir::Kernel& kernel = draft.kernel();
  return draft.listing.input_lines()[kernel.sites[kernel.sync_points[point].site].input_line - 1];
}

bool reads_shared_size(const Listing& listing) {
  const auto is_size = [](std::string_view name) { return name.starts_with('%') && name.ends_with("_smem_size"); };
  return std::any_of(listing.kernel().body.begin(), listing.kernel().body.end(), [&](const ptx::Statement& statement) {
    return statement.operands.size() > 1 && any_name(statement.operands[1], is_size);
  });
}

/// It must let some copy of a barrier be weaker than the loop's own could be. The last copy alone is not enough.
bool pays_to_unroll(const Draft& rolled, const Draft& unrolled) {
  std::map<uint32_t, BarrierForm> in_loop;
  for (size_t point = 0; point < rolled.plan().sync.choices.size(); ++point)
    in_loop[input_line_of(rolled, point)] = rolled.plan().sync.choices[point].form;
  std::map<uint32_t, unsigned> weakened;
  for (size_t point = 0; point < unrolled.plan().sync.choices.size(); ++point) {
    const uint32_t line = input_line_of(unrolled, point);
    if (unrolled.plan().sync.choices[point].form < in_loop[line] && ++weakened[line] > 1) return true;
  }
  return false;
}

bool reaches_into_calls(const Draft& draft) {
  return std::ranges::any_of(draft.kernel().sites, [](const ir::Site& site) { return site.caller != kNone; });
}

class Restructurer {
 public:
  Restructurer(Prover& prover, const Settings& settings, Use use)
      : prover_(prover), options_(prover.options()), settings_(settings), use_(use) {}

  Reworked run(const Listing& listing) {
    original_ = prover_.prove_original(listing, use_ == Use::Version);
    if (original_ == nullptr) return {};
    has_calls_ = listing.has_calls();
    launch_ = check::launch_for(original_->shapes[0], original_->assumptions, options_);
    const bool has_roles = ir::may_have_roles(original_->subject->kernel);
    if (has_roles && use_ == Use::Pinned) return {};
    const Draft start{listing, original_, shared_use(), has_roles ? nullptr : Traced::of(listing, launch_)};
    Draft draft = start;
    if (!has_roles && !settings_.skipped.contains(Pass::Inline)) adopt(draft, Pass::Inline, inline_calls(listing));
    // Only the kernel's own text is replaced, so no plan may reach into a function that it calls.
    if (reaches_into_calls(draft)) return {};
    if (use_ == Use::Version) attempt(draft, Pass::Specialise, state_launch);
    unroll(draft, use_ == Use::Version ? Unrolling::Loads : Unrolling::Short);
    const size_t prepared = draft.restructurings.size();
    if (!has_roles) align(draft);
    reshape(draft);
    const bool frees_barriers = barrier_cost(draft) < barrier_cost(start);
    Reworked result = finish(draft);
    const bool pays = draft.restructurings.size() > prepared || frees_barriers ||
                      (use_ == Use::Version && (!result.outcome.edits.empty() || !launch_.parameters.empty()));
    if (!pays) return {.outcome = {.restructurings = std::move(declined_)}};
    result.outcome.restructurings = std::move(draft.restructurings);
    std::ranges::move(declined_, std::back_inserter(result.outcome.restructurings));
    return result;
  }

 private:
  using Propose = std::function<std::optional<Rewrite>(const Traced&)>;
  using Pays = std::function<bool(const Draft&)>;

  SharedUse shared_use() {
    SharedUse use{0, options_.dynamic_shared_bytes.value_or(0)};
    for (const ir::Variable& variable : original_->subject->kernel.variables) {
      if (variable.space != ir::Space::Shared) continue;
      use.static_bytes += (variable.bytes + variable.alignment - 1) / variable.alignment * variable.alignment;
      has_dynamic_array_ |= variable.bytes == 0;
    }
    return use;
  }

  diagnose::Location locate(uint32_t input_line) const {
    const ir::Kernel& kernel = original_->subject->kernel;
    const auto site = std::ranges::find(kernel.sites, input_line, &ir::Site::input_line);
    return site == kernel.sites.end() ? diagnose::Location{input_line}
                                      : diagnose::locate(kernel, site - kernel.sites.begin());
  }

  /// Why a rewrite that frees a barrier is still not made, or nothing.
  std::string objection(const Rewrite& rewrite, SharedUse before, SharedUse after) const {
    const std::string_view target = rewrite.listing.program().module().target;
    if (after.total() > before.total()) {
      if (reads_shared_size(rewrite.listing))
        return "the kernel asks for the size of its shared memory, which would change";
      if (has_dynamic_array_ && !options_.dynamic_shared_bytes)
        return "it needs more shared memory, so give the dynamic size with `--shared BYTES`";
      if (use_ == Use::Version && after.static_bytes > before.static_bytes && (has_dynamic_array_ || has_calls_))
        return "a larger static array could break the launches that keep the old code";
      if (std::string obstacle = find_obstacle(target, before, after, settings_.may_grow_dynamic); !obstacle.empty())
        return obstacle;
    }
    if (settings_.ignores_cost) return {};
    const unsigned threads = launch_.block.threads();
    const unsigned now = resident_blocks(target, threads, before), then = resident_blocks(target, threads, after);
    const std::string doubt =
        then < now ? fmt::format("a multiprocessor would hold {} blocks instead of {}", then, now) : rewrite.doubt;
    return doubt.empty() ? doubt : doubt + "; `tune` can time it";
  }

  std::shared_ptr<const Traced> trace(const Draft& draft) const {
    values::Launch launch = launch_;
    if (launch.dynamic_shared_bytes) launch.dynamic_shared_bytes = draft.shared.dynamic_bytes;
    return Traced::of(draft.listing, launch);
  }

  bool adopt(Draft& draft, Pass pass, std::optional<Rewrite> rewrite, const Pays& pays = nullptr) {
    if (!rewrite) return false;
    const SharedUse shared{draft.shared.static_bytes + rewrite->more_static_bytes,
                           rewrite->dynamic_bytes.value_or(draft.shared.dynamic_bytes)};
    Draft next{rewrite->listing, prover_.prove(rewrite->listing, shared.dynamic_bytes), shared, nullptr,
               draft.restructurings};
    if (next.result == nullptr || (pays && !pays(next))) return false;
    std::string reason = objection(*rewrite, draft.shared, next.shared);
    if (reason.empty()) next.traced = trace(next);
    if (reason.empty() && !rewrite->keeps_values &&
        (next.traced == nullptr || !keeps_values(*draft.traced, *next.traced, rewrite->correspondence)))
      reason = "it could not be shown to keep every value";
    if (!reason.empty()) {
      declined_.push_back({name_of(pass), locate(rewrite->notes.at(0).input_line), std::move(reason), false});
      return false;
    }
    for (Rewrite::Note& note : rewrite->notes)
      next.restructurings.push_back({name_of(pass), locate(note.input_line), std::move(note.text)});
    draft = std::move(next);
    return true;
  }

  bool attempt(Draft& draft, Pass pass, const Propose& propose, const Pays& pays = nullptr) {
    return !settings_.skipped.contains(pass) && draft.traced != nullptr &&
           adopt(draft, pass, propose(*draft.traced), pays);
  }

  bool unroll(Draft& draft, Unrolling wanted) {
    return attempt(draft, Pass::Unroll, [&](const Traced& kernel) { return unroll_loops(kernel, wanted); });
  }

  void align(Draft& draft) {
    if (settings_.skipped.contains(Pass::Align)) return;
    const std::vector<bool> gathers = find_gathering_barriers(*draft.result);
    std::set<uint32_t> origins;
    for (size_t point = 0; point < gathers.size(); ++point) {
      if (gathers[point]) origins.insert(draft.kernel().sync_points[point].origin);
    }
    const auto is_chosen = [&](LineId line) { return origins.contains(draft.listing[line].span.begin); };
    adopt(draft, Pass::Align, align_barriers(draft.listing, is_chosen));
  }

  void reshape(Draft& draft) {
    Draft unrolled = draft;
    const size_t declined = declined_.size();
    const bool is_unrolled = unroll(unrolled, Unrolling::Barriers);
    if (is_unrolled) rework_memory(unrolled);
    if (is_unrolled && (settings_.ignores_cost || pays_to_unroll(draft, unrolled)))
      return void(draft = std::move(unrolled));
    declined_.resize(declined);
    rework_memory(draft);
  }

  void rework_memory(Draft& draft) {
    if (!always_gathers(draft)) return;
    const Pays frees_barrier = [&](const Draft& next) { return barrier_cost(next) < barrier_cost(draft); };
    const Pays adds_no_barrier = [&](const Draft& next) { return barrier_cost(next) <= barrier_cost(draft); };
    const auto size = [&] {
      return options_.dynamic_shared_bytes ? std::optional(draft.shared.dynamic_bytes) : std::nullopt;
    };
    const auto second_buffer = [&](const Traced& kernel) { return add_second_buffer(kernel, size()); };
    const auto ring_slot = [&](const Traced& kernel) {
      return add_ring_slot(kernel, draft.result->edit_basis(), size());
    };
    attempt(draft, Pass::Recompute, recompute_stages, frees_barrier);
    attempt(draft, Pass::Forward, forward_exchanges, adds_no_barrier);
    attempt(draft, Pass::Swizzle, swizzle_exchanges, adds_no_barrier);
    attempt(draft, Pass::SecondBuffer, second_buffer, frees_barrier);
    if (!attempt(draft, Pass::RingSlot, ring_slot, frees_barrier))
      attempt(draft, Pass::EarlyWait, wait_early, frees_barrier);
  }

  /// Applies the plan, and then the restructurings that need to know which barriers stay.
  Reworked finish(Draft& draft) {
    Reworked result{.launch = {.shapes = {launch_.block},
                               .grid = options_.grid,
                               .assumptions = diagnose::list_assumptions(*original_),
                               .is_restructured = true},
                    .dynamic_bytes = draft.shared.dynamic_bytes};
    Outcome& outcome = result.outcome;
    outcome.assumptions = result.launch.assumptions;
    outcome.edits = edit::describe_edits(draft.kernel(), draft.plan());
    for (edit::SyncNote& note : outcome.edits)
      note.location = locate(draft.listing.input_lines()[note.location.input_line - 1]);
    for (const check::Assumption& assumption : original_->assumptions)
      result.launch.preconditions.push_back(assumption.condition);
    if (draft.shared.dynamic_bytes != options_.dynamic_shared_bytes.value_or(0))
      outcome.dynamic_bytes = result.launch.least_dynamic_bytes = draft.shared.dynamic_bytes;

    const bool gathers = always_gathers(draft);
    const ptx::KernelEdit edit{&draft.listing.kernel(), sync_edits(draft.kernel(), draft.plan().sync), {launch_.block}};
    draft.listing = {ptx::apply_in_place(draft.listing.program().module(), edit), draft.listing,
                     draft.listing.input_lines()};
    if (draft.traced != nullptr) draft.traced = trace(draft);
    const auto is_proved = [&](const Listing& listing) {
      return prover_.prove(listing, draft.shared.dynamic_bytes) != nullptr;
    };
    attempt(draft, Pass::SinkWait, [&](const Traced& kernel) { return sink_waits(kernel, is_proved); });
    attempt(draft, Pass::RaiseRefill, raise_refills);
    for (const bool counts : {true, false}) {
      const auto release = [&](const Traced& kernel) { return release_idle_warps(kernel, counts); };
      if (!gathers || attempt(draft, Pass::IdleWarps, release)) break;
    }
    result.listing = draft.listing;
    return result;
  }

  Prover& prover_;
  const check::Options& options_;
  const Settings& settings_;
  const Use use_;
  Prover::Proof original_;
  values::Launch launch_;
  bool has_dynamic_array_ = false, has_calls_ = false;
  std::vector<edit::Restructuring> declined_;
};

}  // namespace

Outcome withdraw(Outcome outcome, const std::string& reason) {
  for (edit::Restructuring& one : outcome.restructurings) {
    if (std::exchange(one.is_made, false)) one.reason = reason;
  }
  return outcome;
}

Reworked rework(const Listing& listing, Prover& prover, const Settings& settings, Use use) {
  return Restructurer(prover, settings, use).run(listing);
}

}  // namespace syncprove::restructure
