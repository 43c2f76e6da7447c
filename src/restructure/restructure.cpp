#include "restructure/restructure.h"

#include "restructure/rework.h"
#include "restructure/specialise.h"

namespace syncprove::restructure {
namespace {

Outcome pin(const Listing& original, const Lower& lower, const check::Options& options, const Settings& settings) {
  Prover prover(lower, options);
  Reworked reworked = rework(original, prover, settings, Use::Pinned);
  Outcome& outcome = reworked.outcome;
  if (!reworked.listing) return std::move(outcome);
  reworked.launch.kernel = &reworked.listing->kernel();
  const Listing pinned(ptx::apply_edits(reworked.listing->program().module(), {reworked.launch}), *reworked.listing,
                       {});
  if (prover.prove(pinned, reworked.dynamic_bytes) == nullptr)
    return withdraw(std::move(outcome), "the result could not be proved again");
  outcome.definition = pinned.text(definition_of(pinned.program().module(), pinned.kernel()));
  return std::move(outcome);
}

}  // namespace

bool has_versions(const check::Options& options, const Settings& settings) {
  return !settings.skipped.contains(Pass::Specialise) && (!options.recorded.empty() || options.blocks.size() > 1);
}

Outcome restructure(const ptx::Module& module, const ptx::Function& kernel, const Lower& lower,
                    const check::Options& options, const Settings& settings) {
  const Listing original(module, kernel);
  for (Settings tried = settings;; tried.may_grow_dynamic = false) {
    Outcome outcome = has_versions(options, settings) ? specialise(original, lower, options, tried)
                                                      : pin(original, lower, options, tried);
    // The test of a larger size can cost the last proof.
    if (!outcome.definition.empty() || !outcome.dynamic_bytes || !tried.may_grow_dynamic) return outcome;
  }
}

std::vector<ptx::SyncEdit> sync_edits(const ir::Kernel& kernel, const ordering::SyncPlan& plan) {
  using Action = ptx::SyncEdit::Action;
  using ordering::BarrierForm;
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
