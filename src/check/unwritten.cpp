#include "check/unwritten.h"

#include <algorithm>

#include "ir/closure.h"
#include "ir/passes.h"
#include "ordering/coverage.h"
#include "witness/trials.h"

namespace syncprove::check {
namespace {

using ir::Op;

/// This search is paid for by kernels that are correct too.
constexpr uint64_t kStepsPerRun = 250'000;

/// Where an argument or loaded data picks the words, the caller may well see to it that the two sides match.
std::vector<bool> find_picked(const ir::Kernel& kernel) {
  return ir::derived_values(
      kernel, ir::users_of(kernel),
      [&](ir::ValueId id) { return kernel[id].op == Op::Parameter || kernel[id].op == Op::Element; },
      [&](ir::ValueId id) { return !ir::has_effect(kernel[id].op); });
}

}  // namespace

std::vector<Obligation> find_unwritten_reads(const Subject& subject, Analysis& analysis) {
  const ir::Kernel& kernel = subject.kernel;
  const int64_t threads = analysis.launch.block.threads();
  if (!subject.slice.has_shared_memory || analysis.graph.has_roles || ir::has_specialised_operations(kernel) ||
      kernel.instructions.size() * threads > 2 * kStepsPerRun)
    return {};
  const std::vector<bool> reads =
      ordering::find_uncovered_reads(kernel, analysis.graph, analysis.algebra, find_picked(kernel));
  if (std::ranges::count(reads, true) == 0) return {};
  const witness::Trials trials(kernel, analysis.launch);
  // Whole and half blocks of work, as the usual unstated preconditions allow.
  for (const witness::Inputs& inputs :
       {trials.uniform(threads), trials.uniform((threads + 1) / 2, witness::Fill::Zero)}) {
    witness::Observer nobody;
    const witness::Outcome outcome = witness::run_block(kernel, subject.flow, inputs, nobody, kStepsPerRun);
    ++analysis.witness_runs;
    std::vector<Obligation> found;
    for (const auto& [read, result] : outcome.unwritten_results) {
      if (reads[read] && outcome.is_valid())
        found.push_back({Initialisation{read, result}, Status::Open, "uninitialised-read", true, inputs});
    }
    if (!found.empty() || outcome.steps > kStepsPerRun) return found;
  }
  return {};
}

}  // namespace syncprove::check
