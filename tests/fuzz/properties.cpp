#include "fuzz/properties.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <iterator>
#include <set>

#include "oracle/random.h"

namespace syncprove::fuzz {
namespace {

using oracle::Event;
using oracle::Finding;
using oracle::Outcome;

constexpr int kReplaySchedules = 12;
/// Whether a split barrier goes wrong often depends on which warp is slow.
constexpr int kReplayPaces = 500;
/// How many times the usual steps a run gets before it is taken for endless.
constexpr int kPatience = 8;

bool is_any_of(Event event, std::initializer_list<Event> events) {
  return std::find(events.begin(), events.end(), event) != events.end();
}

template <typename Predicate>
std::optional<Finding> find(const std::vector<Finding>& findings, Predicate predicate) {
  const auto found = std::find_if(findings.begin(), findings.end(), predicate);
  return found == findings.end() ? std::nullopt : std::optional(*found);
}

bool is_barrier_fault(const Finding& finding) {
  return is_any_of(finding.event, {Event::DivergentBarrier, Event::WarpsAtDifferentBarriers, Event::Deadlock,
                                   Event::BarrierMisuse, Event::MbarrierMisuse, Event::BadWarpOperation});
}

bool is_fault(const Finding& finding) {
  const bool is_in_accesses =
      is_any_of(finding.event, {Event::Race, Event::AsyncHazard, Event::VolatilePair, Event::AtomicConflict,
                                Event::CopyInFlightAtExit, Event::MissingProxyFence, Event::RegisterHazard,
                                Event::MissingWgmmaFence, Event::AbsentPeer, Event::TensorMemoryMisuse});
  return is_barrier_fault(finding) || (is_in_accesses && !finding.in_global_memory);
}

bool is_global_race(const Finding& finding) {
  return finding.in_global_memory && is_any_of(finding.event, {Event::Race, Event::AsyncHazard});
}

bool has_any(const Outcome& outcome, std::initializer_list<Event> events) {
  return std::any_of(events.begin(), events.end(), [&](Event event) { return outcome.has(event); });
}

bool involves_no_load(const Finding& pair) { return !pair.first.is_load && !pair.second.is_load; }

/// One of the run's unordered pairs that meet the predicate, unless they all read only bytes on which nothing depends.
template <typename Predicate>
std::optional<Finding> find_pair_that_matters(const Run& run, Predicate predicate) {
  std::vector<Finding> pairs;
  std::copy_if(run.outcome.unordered.begin(), run.outcome.unordered.end(), std::back_inserter(pairs), predicate);
  if (const auto pair = find(pairs, involves_no_load)) return pair;
  if (pairs.empty() || !oracle::depends_on_loads(run.program, run.launch, run.outcome, pairs)) return std::nullopt;
  return pairs[0];
}

/// Same-value writes count, since a witness's fill may happen to make different values equal.
bool is_data_race(const Finding& finding) {
  return is_any_of(finding.event, {Event::Race, Event::VolatilePair, Event::AsyncHazard, Event::SameValueWrite,
                                   Event::MissingProxyFence});
}

bool is_volatile_race(const Finding& pair) {
  return pair.event == Event::VolatilePair && pair.first.thread / 32 != pair.second.thread / 32;
}

bool includes(const std::vector<uint32_t>& list, uint32_t a, uint32_t b) {
  return std::count(list.begin(), list.end(), a) != 0 && std::count(list.begin(), list.end(), b) != 0;
}

bool names(const ReportedError& error, const oracle::Site& site) {
  return std::any_of(error.threads.begin(), error.threads.end(), [&](uint32_t thread) {
    const uint32_t threads = oracle::volume(error.witness->block);
    return thread % threads / site.team == site.thread % threads / site.team;
  });
}

/// How far a run bears an error out.
enum class Match : uint8_t { Nothing, OtherLines, OtherThreads, Exact };

Match match(const ReportedError& error, const Outcome& outcome) {
  // Once a rendezvous has gone wrong, implementations may differ on all that follows.
  if (find(outcome.findings, is_barrier_fault)) return Match::Exact;
  const bool is_about_phases = error.rule == "deadlock" || error.message.find(" phase") != std::string::npos;
  if (is_about_phases && outcome.has(Event::ArrivalMaySlip)) return Match::Exact;
  // A role that skips a wait may overtake another only within a narrow window, but its hazard always shows.
  if (error.message.find("phases behind") != std::string::npos && outcome.has(Event::AsyncHazard)) return Match::Exact;
  if (error.rule == "divergent-barrier" || error.rule == "deadlock" || error.rule == "mbarrier-misuse" ||
      error.rule == "warp-mask")
    return Match::Nothing;
  if (error.rule == "out-of-bounds") {
    const auto is_named_overrun = [&](const Finding& finding) {
      return finding.event == Event::OutOfBounds &&
             includes(error.ptx_lines, finding.first.ptx_line, finding.first.ptx_line);
    };
    if (!outcome.has(Event::OutOfBounds)) return Match::Nothing;
    return find(outcome.findings, is_named_overrun) ? Match::Exact : Match::OtherLines;
  }
  // Whether an access comes after the release of its columns, or only races with it, depends on the schedule.
  const auto is_named_misuse = [&](const Finding& finding) {
    return finding.event == Event::TensorMemoryMisuse &&
           includes(error.ptx_lines, finding.first.ptx_line, finding.first.ptx_line);
  };
  if (find(outcome.findings, is_named_misuse)) return Match::Exact;
  if (error.rule == "tensor-memory-misuse" && outcome.has(Event::TensorMemoryMisuse)) return Match::Exact;
  if (error.rule == "peer-exit") return outcome.has(Event::AbsentPeer) ? Match::Exact : Match::Nothing;
  const auto is_at_lines = [&](const Finding& pair) {
    return is_data_race(pair) && includes(error.ptx_lines, pair.first.ptx_line, pair.second.ptx_line);
  };
  // Two accesses that race are not fenced either, but the oracle reports only the race.
  if (error.rule == "proxy-fence" && !outcome.has(Event::MissingProxyFence))
    return find(outcome.findings, is_at_lines) ? Match::Exact : Match::Nothing;
  const auto is_named_register_hazard = [&](const Finding& finding) {
    return is_any_of(finding.event, {Event::RegisterHazard, Event::MoveInFlight}) &&
           includes(error.ptx_lines, finding.first.ptx_line, finding.first.ptx_line);
  };
  if (find(outcome.findings, is_named_register_hazard)) return Match::Exact;
  if (error.rule == "copy-in-flight-at-exit")
    return outcome.has(Event::CopyInFlightAtExit) ? Match::Exact : Match::Nothing;
  if (error.rule == "misaligned-async-copy") return outcome.has(Event::Misaligned) ? Match::Exact : Match::Nothing;

  const auto is_exact = [&](const Finding& pair) {
    const bool is_only_warning = pair.event == Event::VolatilePair && !is_volatile_race(pair);
    return is_at_lines(pair) && names(error, pair.first) && names(error, pair.second) && !is_only_warning;
  };
  // Waiting on a flag is no excuse if nothing has cleared it, or not in time for the write that raises it.
  const auto polls_uncleared_flag = [&](const Finding& poll) {
    const auto [load, store] = poll.first.is_load ? std::pair(poll.first.ptx_line, poll.second.ptx_line)
                                                  : std::pair(poll.second.ptx_line, poll.first.ptx_line);
    const auto shows_it = [load = load, store = store](const Finding& other) {
      return other.event == Event::UndefinedValue
                 ? other.first.ptx_line == load
                 : other.event == Event::AtomicConflict && involves_no_load(other) &&
                       (other.first.ptx_line == store) != (other.second.ptx_line == store);
    };
    return poll.event == Event::PolledFlag && includes(error.ptx_lines, load, store) &&
           find(outcome.findings, shows_it);
  };
  if (find(outcome.findings, polls_uncleared_flag)) return Match::Exact;
  if (!find(outcome.findings, is_data_race)) return Match::Nothing;
  if (!find(outcome.findings, is_at_lines)) return Match::OtherLines;
  return !outcome.unordered_is_complete || find(outcome.unordered, is_exact) ? Match::Exact : Match::OtherThreads;
}

uint64_t identity(const Finding& pair, bool has_polls) {
  // How often a thread polls depends on the schedule, and so does the number of each of its later accesses.
  const auto number = [&](const oracle::Site& site) {
    return oracle::mix((has_polls ? pair.address : site.ordinal) << 32, site.thread);
  };
  return number(pair.first) + number(pair.second);
}

bool can_change_results(const Finding& pair) { return pair.event != Event::SameValueWrite; }

std::optional<Finding> find_gained_pair(const Outcome& before, const Run& after) {
  if (!find(before.unordered, can_change_results)) return find_pair_that_matters(after, can_change_results);
  // Races may have sent the two runs down different paths, and then their accesses do not correspond.
  if (before.access_digest != after.outcome.access_digest || !before.unordered_is_complete) return std::nullopt;
  std::vector<uint64_t> known(before.unordered.size());
  const bool has_polls = before.has(Event::PolledFlag);
  std::ranges::transform(before.unordered, known.begin(),
                         [&](const Finding& pair) { return identity(pair, has_polls); });
  std::sort(known.begin(), known.end());
  return find_pair_that_matters(after, [&](const Finding& pair) {
    // The schedule picks an active mask, and with it the lanes that a warp barrier leaves unordered.
    if (before.has(Event::ActiveMaskRead) && pair.first.thread / 32 == pair.second.thread / 32) return false;
    return can_change_results(pair) && !std::binary_search(known.begin(), known.end(), identity(pair, has_polls));
  });
}

/// What the original did was defined, and it ran to its end.
bool is_complete(const Outcome& original) {
  return !has_any(original, {Event::OutOfBounds, Event::Misaligned, Event::Trap, Event::StepLimit, Event::Deadlock,
                             Event::BadWarpOperation, Event::DivergentBarrier, Event::BarrierMisuse,
                             Event::MbarrierMisuse, Event::TensorMemoryMisuse});
}

/// Whether an edit must keep what the original did. An overflow is no excuse, and neither are overlapping pointers,
/// unless the original already races through them on a word that may steer it.
bool binds_edits(const Outcome& original) {
  return is_complete(original) && !original.has(Event::RacyUniformLoad) &&
         !(original.has(Event::IndexOverflow) && find_fault(original));
}

/// An edit may test at entry that an `int` parameter is not among the last few values.
bool may_be_refused(const oracle::Launch& launch) {
  constexpr int32_t kWidestMargin = 1 << 16;
  for (size_t i = 0; i < launch.parameters.size(); ++i) {
    if (launch.parameters[i].size() == 4 && static_cast<int32_t>(launch.parameter(i)) > INT32_MAX - kWidestMargin)
      return true;
  }
  return false;
}

std::optional<Finding> find_hang(const Run& run) {
  const auto is_hang = [](const Finding& finding) {
    return is_any_of(finding.event, {Event::Deadlock, Event::StepLimit});
  };
  if (!run.outcome.has(Event::StepLimit)) return find(run.outcome.findings, is_hang);
  oracle::Launch longer = run.launch;
  longer.max_steps *= kPatience;
  return find(oracle::run(run.program, longer).findings, is_hang);
}

std::optional<Violation> compare_runs(const Outcome& before, const Run& edited, std::string prefix) {
  const Outcome& after = edited.outcome;
  if (before.has(Event::WarpsAtDifferentBarriers)) prefix += "-across-arms";
  if (const auto pair = find_gained_pair(before, edited)) {
    return Violation{fmt::format("{}-unorders-{}", prefix, pair->in_global_memory ? "global" : "shared"),
                     "new in the output: " + describe(*pair)};
  }
  // After any other unordered pair, the original may have ended by luck.
  const auto may_steer = [](const Finding& pair) {
    return can_change_results(pair) && pair.event != Event::PolledFlag;
  };
  if (const auto hang = find(before.unordered, may_steer) ? std::nullopt : find_hang(edited))
    return Violation{prefix + "-never-ends", "new in the output: " + describe(*hang)};
  const bool is_deterministic = !find(before.unordered, can_change_results) && !before.has(Event::ActiveMaskRead);
  if (!is_deterministic && before.access_digest != after.access_digest) return std::nullopt;
  const auto is_new_fault = [&](const Finding& finding) {
    const bool is_serious =
        is_any_of(finding.event, {Event::CopyInFlightAtExit, Event::Trap, Event::OutOfBounds, Event::Misaligned,
                                  Event::RegisterHazard, Event::AbsentPeer, Event::TensorMemoryMisuse});
    return (is_serious || is_barrier_fault(finding)) && !before.has(finding.event);
  };
  if (const auto fault = find(after.findings, is_new_fault)) {
    return Violation{prefix + "-adds-fault", "new in the output: " + describe(*fault)};
  }
  if (is_deterministic && !after.has(Event::StepLimit) && before.global_words != after.global_words) {
    return Violation{prefix + "-changes-results", "global memory ends up different"};
  }
  return std::nullopt;
}

}  // namespace

bool is_discarded(const Outcome& outcome) {
  return has_any(outcome,
                 {Event::OutOfBounds, Event::Misaligned, Event::Trap, Event::IndexOverflow, Event::RacyUniformLoad}) ||
         (outcome.has(Event::StepLimit) && !find_fault(outcome));
}

std::optional<Finding> find_fault(const Outcome& outcome) { return find(outcome.findings, is_fault); }

std::optional<Finding> confirm_fault(const Run& run) {
  const auto is_certain = [](const Finding& finding) { return is_fault(finding) && involves_no_load(finding); };
  if (const auto fault = find(run.outcome.findings, is_certain)) return fault;
  return find_pair_that_matters(run, is_fault);
}

std::optional<Finding> find_global_race(const Outcome& outcome) { return find(outcome.findings, is_global_race); }

std::optional<Finding> confirm_global_race(const Run& run) {
  const auto is_certain = [](const Finding& finding) { return is_global_race(finding) && involves_no_load(finding); };
  if (const auto race = find(run.outcome.findings, is_certain)) return race;
  return find_pair_that_matters(run, is_global_race);
}

std::optional<Finding> find_volatile_race(const Run& run) {
  return find_pair_that_matters(run,
                                [](const Finding& pair) { return is_volatile_race(pair) && !pair.in_global_memory; });
}

Violation blame(const std::string& prefix, const Finding& fault) {
  std::string kind = fmt::format("{}-{}", prefix, name_of(fault.event));
  std::replace(kind.begin(), kind.end(), ' ', '-');
  return {kind, describe(fault)};
}

std::optional<Violation> replay(const oracle::Program& program, const ReportedError& error) {
  if (!error.witness) return Violation{"witness-missing", error.message};
  oracle::Launch launch = *error.witness;
  const uint64_t schedules = program.depends_on_pace ? kReplayPaces : kReplaySchedules;
  Match best = Match::Nothing;
  std::string seen;
  std::set<uint64_t> paths;
  for (; launch.seed < schedules && best != Match::Exact; ++launch.seed) {
    const Outcome outcome = oracle::run(program, launch);
    if (outcome.has(Event::StepLimit)) return std::nullopt;  // The fault may lie beyond what the oracle can run
    best = std::max(best, match(error, outcome));
    paths.insert(outcome.access_digest);
    seen.clear();
    for (const Finding& finding : outcome.findings) seen += "\n  " + describe(finding);
  }
  // A witness names no schedule, so where a race steers the threads, some race is all that can be asked for.
  if (best == Match::Exact || (best != Match::Nothing && paths.size() > 1)) return std::nullopt;
  const char* problem =
      best == Match::Nothing ? "false" : (best == Match::OtherLines ? "wrong-lines" : "wrong-threads");
  return Violation{
      fmt::format("witness-{}-{}", problem, error.rule),
      fmt::format("reported at lines {}: {}\nwitness: {}\nthe oracle sees:{}", fmt::join(error.ptx_lines, ", "),
                  error.message, error.witness_text, seen.empty() ? " nothing" : seen)};
}

std::optional<Violation> judge_edit(const Run& before, const oracle::Program& edited) {
  if (!binds_edits(before.outcome)) return std::nullopt;
  const Run after(edited, before.launch);
  if (after.outcome.has(Event::Trap) && may_be_refused(before.launch)) return std::nullopt;
  return compare_runs(before.outcome, after, "edit");
}

std::optional<Violation> judge_repair(const Run& before, const oracle::Program& repaired) {
  const Run after(repaired, before.launch);
  if (const auto fault = is_discarded(after.outcome) ? std::nullopt : confirm_fault(after))
    return blame("repair-leaves", *fault);
  if (!binds_edits(before.outcome)) return std::nullopt;
  if (!find_fault(before.outcome)) return compare_runs(before.outcome, after, "repair");
  if (const auto hang = find_hang(after))
    return Violation{"repair-never-ends", "new in the output: " + describe(*hang)};
  return std::nullopt;
}

}  // namespace syncprove::fuzz
