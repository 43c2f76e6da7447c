#include "fuzz/grid/trial.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "fuzz/grid/condition.h"
#include "fuzz/grid/launches.h"
#include "fuzz/launches.h"

namespace syncprove::fuzz::grid {
namespace {

using oracle::Event;

constexpr int kLaunchesOfAProof = 6;
constexpr int kLaunchesWithoutOne = 3;
/// How many launches are drawn in search of those that meet a proof's conditions.
constexpr int kCandidates = 300;
constexpr uint64_t kWitnessSchedules = 24;
constexpr uint64_t kMostWitnessThreads = 8192;

bool leaves_assumptions(const oracle::Outcome& outcome) {
  const std::initializer_list<Event> events{Event::OutOfBounds,   Event::Misaligned,     Event::Trap,
                                            Event::IndexOverflow, Event::NegativeOffset, Event::UndefinedValue};
  return std::any_of(events.begin(), events.end(), [&](Event event) { return outcome.has(event); });
}

bool may_spin(const oracle::Program& program) {
  const std::vector<oracle::Instruction>& code = program.routines[0].code;
  return std::any_of(code.begin(), code.end(), [](const oracle::Instruction& each) { return each.is_polled; });
}

/// The first race in launches that meet the conditions.
std::optional<Violation> seek_race(const oracle::Program& program, const Dim3& block,
                                   const std::vector<std::string>& conditions, int launches, Judgement& judgement) {
  const std::array<bool, 3> axes = axes_read_by(program);
  for (int number = 0; number < kCandidates && judgement.runs < launches; ++number) {
    oracle::Launch launch = generate_launch(launch_seed(judgement.kernel), number, block, axes);
    if (std::ranges::any_of(conditions, [](const std::string& each) { return each.starts_with("fastdiv"); }))
      prepare_division(launch);
    if (!std::all_of(conditions.begin(), conditions.end(),
                     [&](const std::string& each) { return meets(launch, each); }))
      continue;
    const Run run(program, launch);
    ++judgement.runs;
    if (leaves_assumptions(run.outcome)) {
      ++judgement.discarded_runs;
    } else if (const auto race = confirm_global_race(run)) {
      return Violation{
          conditions.empty() ? "global-proved-but-race" : "global-proved-if-but-race",
          fmt::format("{}\n{}\nconditions: {}", describe(*race), describe(launch), fmt::join(conditions, "; "))};
    }
  }
  return std::nullopt;
}

std::optional<Violation> test_conditions(const oracle::Program& program, const Dim3& block, const Report& report,
                                         const CheckAgain& check_again, Judgement& judgement) {
  Prover::Words flags;
  for (const std::string& condition : report.conditions) flags.insert(flags.end(), {"--assume", condition});
  if (const Report assumed = check_again(flags); assumed.verdict != Verdict::Proved)
    return Violation{"conditions-do-not-prove",
                     fmt::format("with {}: {}", fmt::join(report.conditions, "; "), assumed.reason)};
  judgement.is_conditional = true;
  try {
    return seek_race(program, block, report.conditions, kLaunchesOfAProof, judgement);
  } catch (const std::invalid_argument& error) {
    return Violation{"condition-unreadable", error.what()};
  }
}

}  // namespace

std::optional<Violation> replay_on_grid(const oracle::Program& program, const ReportedError& error) {
  if (!error.witness) return Violation{"witness-missing", error.message};
  oracle::Launch launch = *error.witness;
  launch.runs_grid = true;
  const uint64_t threads = uint64_t{launch.grid[0]} * launch.grid[1] * launch.grid[2] * oracle::volume(launch.block);
  if (threads > kMostWitnessThreads) return std::nullopt;
  launch.max_steps = 3000 * threads;
  const auto is_named = [&](const oracle::Site& site) {
    return std::count(error.ptx_lines.begin(), error.ptx_lines.end(), site.ptx_line) != 0;
  };
  const auto bears_out = [&](const oracle::Finding& finding) {
    if (finding.event == Event::Race || finding.event == Event::AsyncHazard)
      return is_named(finding.first) && is_named(finding.second);
    const bool hangs = finding.event == Event::StepLimit || finding.event == Event::Deadlock ||
                       finding.event == Event::DivergentBarrier;
    return hangs && error.rule != "race" && error.rule != "async-hazard";
  };
  bool has_race = false;
  std::string seen;
  for (; launch.seed < kWitnessSchedules; ++launch.seed) {
    // Blocks may store different values only because unwritten shared memory can hold anything.
    launch.shared_fill = launch.seed % 2 == 0 ? oracle::Fill::Zero : oracle::Fill::Hash;
    const oracle::Outcome outcome = oracle::run(program, launch);
    if (std::any_of(outcome.findings.begin(), outcome.findings.end(), bears_out)) return std::nullopt;
    // So can a shuffle from a lane that is not there, which the oracle takes to give one value.
    const auto may_differ = [&](const oracle::Finding& pair) {
      return pair.event == Event::SameValueWrite && is_named(pair.first) && is_named(pair.second);
    };
    if (outcome.has(Event::UndefinedValue) && std::ranges::any_of(outcome.findings, may_differ)) return std::nullopt;
    if (outcome.has(Event::StepLimit) && !may_spin(program)) return std::nullopt;  // The race may lie further on
    has_race |= find_global_race(outcome).has_value();
    seen.clear();
    for (const oracle::Finding& finding : outcome.findings) seen += "\n  " + describe(finding);
  }
  return Violation{
      fmt::format("global-witness-{}-{}", has_race ? "wrong-lines" : "false", error.rule),
      fmt::format("reported at lines {}: {}\nwitness: {}\nthe oracle sees:{}", fmt::join(error.ptx_lines, ", "),
                  error.message, error.witness_text, seen.empty() ? " nothing" : seen)};
}

Judgement judge(const oracle::Program& program, const std::string& kernel, const Dim3& block, const Report& report,
                const CheckAgain& check_again) {
  Judgement judgement{kernel, report.verdict, report.reason};
  if (report.verdict == Verdict::Proved) {
    judgement.violation = seek_race(program, block, {}, kLaunchesOfAProof, judgement);
  } else if (report.verdict == Verdict::Faulty) {
    if (report.errors.empty())
      judgement.violation = {"verdict-contradicts-findings", "`global` is faulty with no error"};
    for (ReportedError error : report.errors) {
      ++judgement.witnesses;
      if (error.witness) clear_control(*error.witness);
      if (!judgement.violation) judgement.violation = replay_on_grid(program, error);
    }
  } else if (!report.conditions.empty()) {
    judgement.violation = test_conditions(program, block, report, check_again, judgement);
  } else {
    judgement.oracle_saw_fault = seek_race(program, block, {}, kLaunchesWithoutOne, judgement).has_value();
  }
  return judgement;
}

}  // namespace syncprove::fuzz::grid
