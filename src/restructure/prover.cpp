#include "restructure/prover.h"

#include "edit/entry_limits.h"
#include "ir/origins.h"

namespace syncprove::restructure {
namespace {

constexpr const char* kSameValueWrite = "same-value-write";

/// As a compiler does where every pointer is `__restrict__`: what the kernel never writes through a pointer does not
/// change, so that a loaded count of trips is the same in all threads.
void mark_inputs_read_only(ir::Kernel& kernel) {
  const ir::PointerOrigins origins(kernel);
  for (ir::Instruction& step : kernel.instructions) {
    if (step.op != ir::Op::Load || step.memory.strength != ir::Strength::Weak) continue;
    const ir::Origins read = origins.of_access(step);
    step.memory.read_only |= read != 0 && (read & (origins.written() | ir::kLoadedPointers)) == 0;
  }
}

}  // namespace

Prover::Prover(const Lower& lower, check::Options options) : lower_(lower), options_(std::move(options)) {
  options_.suggest_assumptions = options_.seeks_unwritten_reads = false;
  // What else `--allow` lets through is a race or a mismatch of barriers, and then no one store feeds a load.
  std::erase_if(options_.allowed_rules,
                [](const std::string& rule) { return rule != "proxy-fence" && rule != kSameValueWrite; });
}

ir::Kernel Prover::lower(const Listing& listing) const {
  ir::Kernel kernel = lower_(listing.program(), listing.kernel());
  if (options_.assume_no_alias && options_.equal_pointers.empty() && !options_.was_dependent &&
      options_.dependences.empty())
    mark_inputs_read_only(kernel);
  return kernel;
}

Prover::Proof Prover::if_firm(check::Result result) const {
  using ordering::Conflict;
  auto proof = std::make_shared<check::Result>(std::move(result));
  const check::EditBasis& basis = proof->edit_basis();
  // Whichever thread wins such a store, a load receives the value of that one instruction.
  const auto is_harmless = [&](const Conflict& one) {
    return one.space != ir::Space::Shared || one.kind == Conflict::Kind::MissingFence ||
           one.excuse == Conflict::Excuse::SameValue ||
           (one.at_once && basis.subject->kernel[one.first].op == ir::Op::Store);
  };
  const auto is_settled = [&](const auto& analysis) { return std::ranges::all_of(analysis->conflicts, is_harmless); };
  const bool is_race_free = options_.allowed_rules.contains(kSameValueWrite)
                                ? std::ranges::all_of(basis.analyses, is_settled)
                                : basis.is_race_free();
  return basis.allowance == check::Allowance::Everything && is_race_free ? proof : nullptr;
}

Prover::Proof Prover::prove_original(const Listing& listing, bool seeks_limits) {
  check::Result result = check::check_kernel(lower(listing), options_);
  if (result.shape_is_guess || result.shapes.size() != 1) return nullptr;
  if (std::optional<check::Result> limited = seeks_limits ? edit::limit_for_edits(result) : std::nullopt) {
    options_.entry_limits = limited->options.entry_limits;
    result = std::move(*limited);
  }
  // Only what this proof assumes is tested at entry.
  if (result.assumptions.empty()) options_.assumptions.clear();
  // No restructuring changes an access to global memory or loses an order there.
  options_.checks_global = false;
  return if_firm(std::move(result));
}

Prover::Proof Prover::prove(const Listing& listing, uint64_t dynamic_bytes) const {
  check::Options options = options_;
  if (options.dynamic_shared_bytes) options.dynamic_shared_bytes = dynamic_bytes;
  return if_firm(check::check_kernel(lower(listing), options));
}

}  // namespace syncprove::restructure
