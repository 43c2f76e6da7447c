#include "restructure/restructure.h"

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

  Listing listing;
  std::shared_ptr<const check::Result> result;
  edit::Plan plan;
  SharedUse shared;
  std::vector<edit::Restructuring> restructurings;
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

/// The block barriers that the plan keeps, with one in a loop counting for several.
uint64_t barrier_cost(const Draft& draft) {
  const std::vector<uint64_t> weights = edit::sync_weights(draft.kernel(), draft.result->subject->flow);
  uint64_t cost = 0;
  for (size_t point = 0; point < weights.size(); ++point) {
    if (draft.kernel().sync_points[point].kind == ir::SyncPoint::Kind::Barrier &&
        draft.plan.sync.choices[point].form == BarrierForm::Block)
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

class Restructurer {
 public:
  Restructurer(const Lower& lower, check::Options options, const Settings& settings)
      : lower_(lower), options_(std::move(options)), settings_(settings) {
    options_.suggest_assumptions = options_.seeks_unwritten_reads = false;
    // What else `--allow` lets through is a race or a mismatch of barriers, and then no one store feeds a load.
    std::erase_if(options_.allowed_rules, [](const std::string& rule) { return rule != "proxy-fence"; });
  }

  Outcome run(const Listing& listing) {
    original_ = prove(listing, options_.dynamic_shared_bytes.value_or(0));
    if (!original_ || original_->shape_is_guess || original_->shapes.size() != 1) return {};
    if (ir::may_have_roles(original_->subject->kernel)) return {};
    // Only the kernel's own text is replaced, so no plan may reach into a function that it calls.
    const std::vector<ir::Site>& sites = original_->subject->kernel.sites;
    if (std::any_of(sites.begin(), sites.end(), [](const ir::Site& site) { return site.caller != kNone; })) return {};
    launch_ = check::launch_for(original_->shapes[0], original_->assumptions, options_);
    Draft draft{listing, original_, edit::Planner(*original_).plan(), shared_use()};
    align(draft);
    Draft unrolled = draft;
    const bool is_unrolled = attempt(unrolled, Pass::Unroll, unroll_loops, [](const Draft&) { return true; });
    if (is_unrolled) rework_memory(unrolled);
    if (is_unrolled && (settings_.ignores_cost || pays_to_unroll(draft, unrolled))) {
      draft = std::move(unrolled);
    } else {
      outcome_.restructurings.clear();
      rework_memory(draft);
    }
    return finish(std::move(draft));
  }

 private:
  using Propose = std::function<std::optional<Rewrite>(const Traced&)>;

  /// Values are moved on the strength of the proof, so it must need no assumption that an edit cannot check.
  std::shared_ptr<const check::Result> prove(const Listing& listing, uint64_t dynamic_bytes) const {
    check::Options options = options_;
    if (options.dynamic_shared_bytes) options.dynamic_shared_bytes = dynamic_bytes;
    auto result =
        std::make_shared<check::Result>(check::check_kernel(lower_(listing.program(), listing.kernel()), options));
    const check::EditBasis& basis = result->edit_basis();
    return basis.allowance == check::Allowance::Everything && basis.is_race_free() ? result : nullptr;
  }

  SharedUse shared_use() {
    SharedUse use{0, options_.dynamic_shared_bytes.value_or(0)};
    for (const ir::Variable& variable : original_->subject->kernel.variables) {
      if (variable.space != ir::Space::Shared) continue;
      use.static_bytes += (variable.bytes + variable.alignment - 1) / variable.alignment * variable.alignment;
      lacks_dynamic_size_ |= variable.bytes == 0 && !options_.dynamic_shared_bytes;
    }
    return use;
  }

  diagnose::Location locate(uint32_t input_line) const {
    const ir::Kernel& kernel = original_->subject->kernel;
    const auto site = std::find_if(kernel.sites.begin(), kernel.sites.end(),
                                   [&](const ir::Site& known) { return known.input_line == input_line; });
    return site == kernel.sites.end() ? diagnose::Location{input_line}
                                      : diagnose::locate(kernel, site - kernel.sites.begin());
  }

  /// Why a rewrite that frees a barrier is still not made, or nothing.
  std::string objection(const Rewrite& rewrite, SharedUse before, SharedUse after) const {
    const std::string_view target = rewrite.listing.program().module().target;
    if (after.total() > before.total()) {
      if (reads_shared_size(rewrite.listing))
        return "the kernel asks for the size of its shared memory, which would change";
      if (lacks_dynamic_size_) return "it needs more shared memory, so give the dynamic size with `--shared BYTES`";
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

  bool adopt(Draft& draft, Pass pass, std::optional<Rewrite> rewrite, const std::function<bool(const Draft&)>& pays) {
    const auto result =
        rewrite ? prove(rewrite->listing, rewrite->dynamic_bytes.value_or(draft.shared.dynamic_bytes)) : nullptr;
    if (result == nullptr) return false;
    Draft next{rewrite->listing, result, is_final_ ? edit::Plan() : edit::Planner(*result).plan(),
               SharedUse{draft.shared.static_bytes + rewrite->more_static_bytes,
                         rewrite->dynamic_bytes.value_or(draft.shared.dynamic_bytes)},
               draft.restructurings};
    if (!pays(next)) return false;
    const std::string_view name = kPassNames[static_cast<size_t>(pass)];
    if (std::string reason = objection(*rewrite, draft.shared, next.shared); !reason.empty()) {
      outcome_.restructurings.push_back({name, locate(rewrite->notes[0].input_line), std::move(reason), false});
      return false;
    }
    for (Rewrite::Note& note : rewrite->notes)
      next.restructurings.push_back({name, locate(note.input_line), std::move(note.text)});
    draft = std::move(next);
    return true;
  }

  bool attempt(Draft& draft, Pass pass, const Propose& propose, const std::function<bool(const Draft&)>& pays) {
    if (settings_.skipped.contains(pass)) return false;
    if (traced_ == nullptr || &traced_->listing.text() != &draft.listing.text())
      traced_ = Traced::of(draft.listing, launch_);
    return traced_ != nullptr && adopt(draft, pass, propose(*traced_), pays);
  }

  void align(Draft& draft) {
    if (settings_.skipped.contains(Pass::Align)) return;
    const std::vector<bool> gathers = find_gathering_barriers(*draft.result);
    std::set<uint32_t> origins;
    for (size_t point = 0; point < gathers.size(); ++point) {
      if (gathers[point]) origins.insert(draft.kernel().sync_points[point].origin);
    }
    const auto is_chosen = [&](LineId line) { return origins.contains(draft.listing[line].span.begin); };
    adopt(draft, Pass::Align, align_barriers(draft.listing, is_chosen), [](const Draft&) { return true; });
  }

  static bool always_gathers(const check::Result& result) {
    const std::vector<bool> gathers = find_gathering_barriers(result);
    return std::find(gathers.begin(), gathers.end(), false) == gathers.end();
  }

  void rework_memory(Draft& draft) {
    if (!always_gathers(*draft.result)) return;
    const auto frees_barrier = [&](const Draft& next) { return barrier_cost(next) < barrier_cost(draft); };
    attempt(draft, Pass::Forward, forward_exchanges,
            [&](const Draft& next) { return barrier_cost(next) <= barrier_cost(draft); });
    for (const auto& [pass, add] :
         {std::pair(Pass::SecondBuffer, &add_second_buffer), std::pair(Pass::RingSlot, &add_ring_slot)}) {
      const auto size = options_.dynamic_shared_bytes ? std::optional(draft.shared.dynamic_bytes) : std::nullopt;
      attempt(
          draft, pass, [&, add = add](const Traced& kernel) { return add(kernel, size); }, frees_barrier);
    }
  }

  /// It must let some copy of a barrier be weaker than the loop's own could be. The last copy alone is not enough.
  static bool pays_to_unroll(const Draft& rolled, const Draft& unrolled) {
    std::map<uint32_t, BarrierForm> in_loop;
    for (size_t point = 0; point < rolled.plan.sync.choices.size(); ++point)
      in_loop[input_line_of(rolled, point)] = rolled.plan.sync.choices[point].form;
    std::map<uint32_t, unsigned> weakened;
    for (size_t point = 0; point < unrolled.plan.sync.choices.size(); ++point) {
      const uint32_t line = input_line_of(unrolled, point);
      if (unrolled.plan.sync.choices[point].form < in_loop[line] && ++weakened[line] > 1) return true;
    }
    return false;
  }

  Outcome finish(Draft draft) {
    const ir::Kernel& planned = draft.kernel();
    outcome_.edits = edit::describe_edits(planned, draft.plan);
    for (edit::SyncNote& note : outcome_.edits)
      note.location = locate(draft.listing.input_lines()[note.location.input_line - 1]);
    outcome_.assumptions = diagnose::list_assumptions(*original_);
    const bool gathers = always_gathers(*draft.result);
    ptx::KernelEdit edit{&draft.listing.kernel(), sync_edits(planned, draft.plan.sync), {launch_.block}};
    draft.listing = {ptx::apply_in_place(draft.listing.program().module(), edit), draft.listing,
                     draft.listing.input_lines()};

    is_final_ = true;
    const auto always = [](const Draft&) { return true; };
    const auto is_proved = [&](const Listing& listing) {
      return prove(listing, draft.shared.dynamic_bytes) != nullptr;
    };
    attempt(
        draft, Pass::SinkWait, [&](const Traced& kernel) { return sink_waits(kernel, is_proved); }, always);
    for (const bool counts : {true, false}) {
      const auto release = [&](const Traced& kernel) { return release_idle_warps(kernel, counts); };
      if (!gathers || attempt(draft, Pass::IdleWarps, release, always)) break;
    }
    const std::optional<Listing> pinned = draft.restructurings.empty() ? std::nullopt : pin_launch(draft);
    if (!pinned) return {.restructurings = std::move(outcome_.restructurings)};
    outcome_.definition = pinned->text(definition_of(pinned->program().module(), pinned->kernel()));
    outcome_.restructurings.insert(outcome_.restructurings.begin(), draft.restructurings.begin(),
                                   draft.restructurings.end());
    return std::move(outcome_);
  }

  /// The text that will be written, if it is proved.
  std::optional<Listing> pin_launch(const Draft& draft) {
    ptx::KernelEdit edit{.kernel = &draft.listing.kernel(),
                         .shapes = {launch_.block},
                         .grid = options_.grid,
                         .assumptions = outcome_.assumptions,
                         .is_restructured = true};
    for (const check::Assumption& assumption : original_->assumptions)
      edit.preconditions.push_back(assumption.condition);
    if (draft.shared.dynamic_bytes != options_.dynamic_shared_bytes.value_or(0))
      outcome_.dynamic_bytes = edit.least_dynamic_bytes = draft.shared.dynamic_bytes;
    Listing pinned(ptx::apply_edits(draft.listing.program().module(), {edit}), draft.listing, {});
    return prove(pinned, draft.shared.dynamic_bytes) ? std::optional(std::move(pinned)) : std::nullopt;
  }

  const Lower& lower_;
  check::Options options_;
  const Settings& settings_;
  std::shared_ptr<const check::Result> original_;
  values::Launch launch_;
  bool lacks_dynamic_size_ = false;
  bool is_final_ = false;  ///< The planner has had its turn
  std::unique_ptr<Traced> traced_;
  Outcome outcome_;
};

}  // namespace

Outcome restructure(const ptx::Module& module, const ptx::Function& kernel, const Lower& lower, check::Options options,
                    const Settings& settings) {
  return Restructurer(lower, std::move(options), settings).run(Listing(module, kernel));
}

std::vector<ptx::SyncEdit> sync_edits(const ir::Kernel& kernel, const ordering::SyncPlan& plan) {
  using Action = ptx::SyncEdit::Action;
  std::vector<ptx::SyncEdit> edits;
  for (size_t point = 0; point < kernel.sync_points.size(); ++point) {
    const auto [form, count] = plan.choices[point];
    const uint32_t origin = kernel.sync_points[point].origin;
    if (form != BarrierForm::Block)
      edits.push_back({origin, form == BarrierForm::None ? Action::Remove : Action::Narrow});
    if (count != kernel.sync_points[point].count) edits.push_back({origin, Action::SetCount, count});
  }
  return edits;
}

}  // namespace syncprove::restructure
