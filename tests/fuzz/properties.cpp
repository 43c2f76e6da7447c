#include "fuzz/properties.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

namespace syncprove::fuzz {
namespace {

using oracle::Event;
using oracle::Finding;
using oracle::Outcome;

constexpr int kReplaySchedules = 12;
/// Whether a split barrier goes wrong often depends on which warp is slow.
constexpr int kReplayPaces = 500;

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
                                   Event::BarrierMisuse, Event::MbarrierMisuse});
}

/// Same-value writes count, since a witness's fill may happen to make different values equal.
bool is_data_race(const Finding& finding) {
  return is_any_of(finding.event, {Event::Race, Event::AsyncHazard, Event::SameValueWrite, Event::MissingProxyFence});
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
  if (find(outcome.findings, is_barrier_fault) || outcome.has(Event::BadWarpOperation)) return Match::Exact;
  const bool is_about_phases = error.rule == "deadlock" || error.message.find(" phase") != std::string::npos;
  if (is_about_phases && outcome.has(Event::ArrivalMaySlip)) return Match::Exact;
  if (error.rule == "divergent-barrier" || error.rule == "deadlock" || error.rule == "mbarrier-misuse")
    return Match::Nothing;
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
    return is_at_lines(pair) && names(error, pair.first) && names(error, pair.second);
  };
  if (!find(outcome.findings, is_data_race)) return Match::Nothing;
  if (!find(outcome.findings, is_at_lines)) return Match::OtherLines;
  return !outcome.unordered_is_complete || find(outcome.unordered, is_exact) ? Match::Exact : Match::OtherThreads;
}

std::pair<uint64_t, uint64_t> identity(const Finding& pair) {
  const auto number = [](const oracle::Site& site) { return uint64_t{site.thread} << 32 | site.ordinal; };
  return std::minmax({number(pair.first), number(pair.second)});
}

bool can_change_results(const Finding& pair) { return pair.event != Event::SameValueWrite; }

std::optional<Finding> find_gained_pair(const Outcome& before, const Outcome& after) {
  if (!find(before.unordered, can_change_results)) return find(after.unordered, can_change_results);
  // Races may have sent the two runs down different paths, and then their accesses do not correspond.
  if (before.access_digest != after.access_digest || !before.unordered_is_complete) return std::nullopt;
  std::vector<std::pair<uint64_t, uint64_t>> known(before.unordered.size());
  std::transform(before.unordered.begin(), before.unordered.end(), known.begin(), identity);
  std::sort(known.begin(), known.end());
  return find(after.unordered, [&](const Finding& pair) {
    return can_change_results(pair) && !std::binary_search(known.begin(), known.end(), identity(pair));
  });
}

}  // namespace

bool is_discarded(const Outcome& outcome) {
  const auto spoils_run = [](const Finding& finding) {
    return is_any_of(finding.event, {Event::OutOfBounds, Event::Misaligned, Event::BadWarpOperation, Event::Trap,
                                     Event::IndexOverflow, Event::RacyUniformLoad});
  };
  return find(outcome.findings, spoils_run) || (outcome.has(Event::StepLimit) && !find_fault(outcome));
}

std::optional<Finding> find_fault(const Outcome& outcome) {
  return find(outcome.findings, [](const Finding& finding) {
    const bool is_fault = is_any_of(
        finding.event, {Event::Race, Event::AsyncHazard, Event::VolatilePair, Event::CopyInFlightAtExit,
                        Event::MissingProxyFence, Event::RegisterHazard, Event::MissingWgmmaFence, Event::AbsentPeer});
    return is_barrier_fault(finding) || (is_fault && !finding.in_global_memory);
  });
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

std::optional<Violation> compare_runs(const Outcome& before, const Outcome& after) {
  if (is_discarded(before) || before.has(Event::StepLimit)) return std::nullopt;
  if (before.has(Event::DivergentBarrier) || before.has(Event::Deadlock)) return std::nullopt;
  if (before.has(Event::BarrierMisuse) || before.has(Event::MbarrierMisuse)) return std::nullopt;
  const std::string prefix = before.has(Event::WarpsAtDifferentBarriers) ? "edit-across-arms" : "edit";
  if (const auto pair = find_gained_pair(before, after)) {
    return Violation{fmt::format("{}-unorders-{}", prefix, pair->in_global_memory ? "global" : "shared"),
                     "new in the output: " + describe(*pair)};
  }
  const bool is_deterministic = !find(before.unordered, can_change_results);
  if (!is_deterministic && before.access_digest != after.access_digest) return std::nullopt;
  const auto is_new_fault = [&](const Finding& finding) {
    const bool is_fault =
        is_any_of(finding.event, {Event::CopyInFlightAtExit, Event::Trap, Event::BadWarpOperation, Event::OutOfBounds,
                                  Event::Misaligned, Event::RegisterHazard, Event::AbsentPeer});
    return (is_fault || is_barrier_fault(finding)) && !before.has(finding.event);
  };
  if (const auto fault = find(after.findings, is_new_fault)) {
    return Violation{prefix + "-adds-fault", "new in the output: " + describe(*fault)};
  }
  if (is_deterministic && !after.has(Event::StepLimit) && before.global_words != after.global_words) {
    return Violation{prefix + "-changes-results", "global memory ends up different"};
  }
  return std::nullopt;
}

}  // namespace syncprove::fuzz
