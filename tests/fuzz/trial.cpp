#include "fuzz/trial.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "fuzz/grid/trial.h"
#include "fuzz/hopper/generator.h"
#include "fuzz/launches.h"

namespace syncprove::fuzz {
namespace {

constexpr int kLaunchesIfProved = 8;
constexpr int kLaunchesOtherwise = 4;

bool keeps_trips(Promise promise, const oracle::Launch& launch) {
  oracle::Launch kept = launch;
  keep(promise, kept);
  return kept.parameter(3) == launch.parameter(3) && kept.parameter(4) == launch.parameter(4);
}

}  // namespace

std::string describe(const oracle::Launch& launch) {
  std::string text = fmt::format(
      "launch: block {}, grid {}, block index {}, fill {}, parameters", fmt::join(launch.block, "x"),
      fmt::join(launch.grid, "x"), launch.block_index[0],
      std::array{"zero", "ones", "iota", "hash", "noise", "ramp", "tiny"}.at(static_cast<size_t>(launch.global_fill)));
  for (size_t i = 0; i < launch.parameters.size(); ++i) {
    const uint64_t value = launch.parameter(i);
    text += launch.parameters[i].size() == 8 ? fmt::format(" {:#x}", value)
                                             : fmt::format(" {}", static_cast<int32_t>(value));
  }
  return text + fmt::format(", schedule {}", launch.seed);
}

Trial::Trial(const ptx::Module& module, const std::string& kernel, Report report, const Setup& setup)
    : program_(oracle::load(module, kernel)),
      seed_(launch_seed(kernel)),
      setup_(setup),
      report_(std::move(report)),
      judgement_{kernel, report_.verdict, report_.reason} {}

oracle::Launch Trial::free_launch(int number, const Dim3& block) const {
  oracle::Launch launch = generate_launch(seed_, number, block);
  if (setup_.hopper) hopper::adapt(launch, *setup_.hopper);
  launch.shared_fill = shared_fill_;
  return launch;
}

oracle::Launch Trial::promised_launch(int number, const std::vector<Dim3>& blocks) const {
  oracle::Launch launch = free_launch(number, blocks[number / 2 % blocks.size()]);
  keep(setup_.promise, launch);
  return launch;
}

void Trial::note(std::optional<Violation> violation, const oracle::Launch& launch) {
  if (!violation) return;
  violation->detail += "\n" + describe(launch);
  judgement_.violation = std::move(violation);
}

void Trial::replay_witnesses() {
  for (const ReportedError& error : report_.errors) {
    ++judgement_.witnesses;
    if (!judgement_.violation) {
      judgement_.violation = replay(program_, error);
      // The race may be one between blocks.
      if (judgement_.violation && !setup_.hopper && error.message.find("global memory") != std::string::npos)
        judgement_.violation = grid::replay_on_grid(program_, error);
    }
    if (error.witness && !keeps_trips(setup_.promise, *error.witness))
      judgement_.violation = {"witness-breaks-promise", error.witness_text};
  }
  if ((report_.verdict == Verdict::Faulty) == report_.errors.empty()) {
    judgement_.violation = {"verdict-contradicts-findings", "exactly the kernels with an error must be faulty"};
  }
}

void Trial::test_verdict(const Run& run) {
  const bool is_proved = report_.verdict == Verdict::Proved || report_.is_shared_proved;
  const auto fault = is_proved ? confirm_fault(run) : find_fault(run.outcome);
  if (!fault) return;
  judgement_.oracle_saw_fault = true;
  if (is_proved) return note(blame("proved-but", *fault), run.launch);
  if (const auto race = find_volatile_race(run)) volatile_race_ = describe(*race) + "\n" + describe(run.launch);
}

void Trial::launch(const std::vector<Dim3>& blocks, bool tests_verdict, const oracle::Program* edited) {
  judgement_.was_edited |= edited != nullptr && !judgement_.was_restructured;
  // Blackwell's kernels have few paths, and one run shows every race on those that it takes.
  const int launches =
      (report_.verdict == Verdict::Proved ? kLaunchesIfProved : kLaunchesOtherwise) / (setup_.is_blackwell() ? 2 : 1);
  for (int number = 0; number < launches; ++number) {
    if (judgement_.violation || (judgement_.oracle_saw_fault && !edited)) return;
    const Run run(program_, promised_launch(number, blocks));
    ++judgement_.runs;
    if (is_discarded(run.outcome)) {
      ++judgement_.discarded_runs;
    } else if (tests_verdict) {
      test_verdict(run);
    }
    if (edited && !judgement_.violation) note(judge_edit(run, *edited), run.launch);
  }
}

void Trial::launch_against_flags(const Dim3& block, const oracle::Program& edited) {
  if (judgement_.violation) return;
  const oracle::Launch launch = free_launch(2, block);
  if (oracle::run(edited, launch).has(oracle::Event::Trap)) return;
  if (const auto violation = judge_edit({program_, launch}, edited))
    note(Violation{"edit-lacks-entry-check", violation->detail}, launch);
}

void Trial::launch_restructured(const oracle::Program& restructured) {
  judgement_.was_restructured = true;
  if (judgement_.violation) return;
  // Variables may have moved, so what unwritten ones hold must not depend on their place.
  shared_fill_ = oracle::Fill::Ones;
  launch(setup_.blocks, false, &restructured);
  launch_against_flags(setup_.blocks[0], restructured);
  if (judgement_.violation) judgement_.violation->kind += "-at-O2";
}

void Trial::launch_repaired(const oracle::Program& repaired) {
  judgement_.was_repaired = true;
  for (int number = 0; number < kLaunchesIfProved && !judgement_.violation; ++number) {
    const Run run(program_, promised_launch(number, setup_.blocks));
    note(judge_repair(run, repaired), run.launch);
  }
}

void Trial::judge_specialised(const Report& specialised) {
  judgement_.was_specialised = true;
  // A race in global memory contradicts no proof.
  const bool is_proved = specialised.verdict == Verdict::Proved || specialised.is_shared_proved;
  if (judgement_.violation || is_proved || specialised.leaves_arrays) return;
  // The values may break an assumption of the proof.
  for (int number = 0; number < kLaunchesOtherwise; ++number) {
    oracle::Launch launch = promised_launch(number, setup_.blocks);
    for (const auto& [index, value] : setup_.sample) launch.set_parameter(index, value, 0, 4);
    if (is_discarded(oracle::run(program_, launch))) return;
  }
  for (const ReportedError& error : specialised.errors) {
    if (error.witness && is_discarded(oracle::run(program_, *error.witness))) return;
  }
  const bool is_faulty = !specialised.errors.empty();
  judgement_.violation = {is_faulty ? "param-finds-fault" : "param-loses-proof",
                          fmt::format("with {}: {}", fmt::join(setup_.sample_flags(), " "),
                                      is_faulty ? specialised.errors[0].message : specialised.reason)};
}

void Trial::judge_allowing_races(const Report& lenient) {
  if (!judgement_.violation && lenient.verdict == Verdict::Proved)
    judgement_.violation = {"allow-hides-race", "proved with --allow race, despite an " + volatile_race_.value()};
}

}  // namespace syncprove::fuzz
