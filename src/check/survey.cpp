#include "check/survey.h"

#include "witness/block_watcher.h"
#include "witness/trials.h"

namespace syncprove::check {
namespace {

/// A survey runs each thread for about this many times the kernel's length: enough to go round its main loop.
constexpr uint64_t kPassesPerSurvey = 3;
constexpr uint64_t kLeastStepsPerSurvey = 50'000, kMostStepsPerSurvey = 1'500'000;

class SharedWatcher : public witness::BlockWatcher {
 public:
  using BlockWatcher::BlockWatcher;

  void touch(const witness::Touch& touch) override {
    saw_shared |= touch.place.space == ir::Space::Shared;
    BlockWatcher::touch(touch);
  }

  bool saw_shared = false;
};

}  // namespace

Survey survey(const Subject& subject, const values::Launch& launch) {
  const ir::Kernel& kernel = subject.kernel;
  std::vector<bool> watched;
  watched.reserve(kernel.instructions.size());
  for (const ir::Instruction& step : kernel.instructions)
    watched.push_back(ir::is_access(step.op) && step.memory.space != ir::Space::Global);
  const uint64_t steps = std::clamp(kPassesPerSurvey * kernel.instructions.size() * launch.block.threads(),
                                    kLeastStepsPerSurvey, kMostStepsPerSurvey);
  Survey result;
  const witness::Trials trials(kernel, launch);
  std::vector<witness::Inputs> all = trials.benign();
  const size_t plain = all.size();
  all.insert(all.end(), {trials.uniform(32), trials.uniform(1)});
  for (size_t i = 0; i < all.size() && (i < plain || result.is_valid); ++i) {
    const witness::Inputs& inputs = all[i];
    witness::Hazards hazards(kernel, watched, launch.block.threads());
    SharedWatcher watcher(hazards);
    const witness::Outcome outcome = witness::run_block(kernel, subject.flow, inputs, watcher, steps);
    if (outcome.end == witness::Outcome::End::OutOfBounds) result = {.overruns = true};
    if (!outcome.is_valid()) continue;
    if (result.overruns && !watcher.saw_shared) continue;
    result = {true,
              false,
              outcome.read_unwritten_shared,
              outcome.barrier_fault.has_value(),
              false,
              outcome.static_bytes_written,
              outcome.steps};
    for (const auto& [instructions, race] : hazards.races()) {
      if (witness::are_atomic(kernel, race.first, race.second) || race.stores_agree()) continue;
      result.fails = true;
      result.writes_collide |= race.first.instruction == race.second.instruction && race.crosses_warps();
    }
    // A run that returns before it gets to shared memory says nothing.
    if (watcher.saw_shared || !subject.slice.has_shared_memory || outcome.end != witness::Outcome::End::Finished) break;
  }
  return result;
}

}  // namespace syncprove::check
