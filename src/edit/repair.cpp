#include "edit/repair.h"

#include <fmt/core.h>

#include "check/describe.h"
#include "edit/repair_moves.h"

namespace syncprove::edit {
namespace {

using ordering::Conflict;
using Kind = Repair::Kind;
using Line = std::pair<std::string, uint32_t>;

constexpr size_t kProblemScore = 1'000'000;
/// A wait that leaves a plain race behind has still made progress.
constexpr size_t kHazardScore = 3;
/// How many conflicts offer their moves at once, while a repair is being made cheaper.
constexpr size_t kBreadth = 4;
constexpr uint32_t kLoosestWait = 8;
constexpr uint64_t kWorkToMakeCheaper = 12'000'000;
/// What rebuilding an instruction and following it costs, in steps of the ordering analysis.
constexpr uint64_t kWorkPerInstruction = 30, kWorkPerTrial = 20'000;

struct Rating {
  size_t score = 0;  ///< Of what is still wrong
  uint64_t cost = 0;
  bool is_surely_unproved = false;
};

struct Trial : Rating {
  std::unique_ptr<check::Subject> subject;
  std::vector<Conflict> conflicts;
};

Repairs with(Repairs repairs, const Repairs& more) {
  for (Repair repair : more) {
    const auto same = std::find_if(repairs.begin(), repairs.end(), [&](const Repair& old) {
      return old.kind == repair.kind && old.place == repair.place;
    });
    if (same != repairs.end()) {
      repair.count += repair.kind == Kind::TightenWait ? same->count : 0;
      repairs.erase(same);
    }
    repairs.push_back(repair);
  }
  std::sort(repairs.begin(), repairs.end());
  return repairs;
}

Repairs without(Repairs repairs, const Repair& a, const Repair& b) {
  std::erase_if(repairs, [&](const Repair& repair) { return repair == a || repair == b; });
  return repairs;
}

class RepairSearch {
 public:
  RepairSearch(const RepairTarget& target, const check::Result& before, check::Options options, uint64_t work)
      : target_(target), before_(before), options_(std::move(options)), work_left_(work) {
    options_.suggest_assumptions = false;
    options_.blocks = before.report.shapes;
    note_errors(before.report);
  }

  RepairOutcome run() {
    if (std::string cause = why_hopeless(); !cause.empty()) return {{}, std::move(cause)};
    std::optional<Repairs> found = complete({}, UINT64_MAX, false);
    if (!found) return {{}, work_left_ == 0 ? "the search takes more than the limit on work" : obstacle_};
    best_ = std::move(*found);
    work_left_ = std::min(work_left_, kWorkToMakeCheaper);
    // Spare repairs go even if that passes the limit.
    for (const Repair& repair : Repairs(best_)) accept(without(best_, repair, repair));
    while (work_left_ > 0 && make_cheaper()) {
    }
    return {best_};
  }

 private:
  /// A verdict says nothing about global memory, so a race that was once seen there is remembered until it is gone.
  void note_errors(const check::KernelReport& report) {
    for (const check::Finding& finding : report.findings) {
      for (size_t i = 1; finding.severity == check::Severity::Error && i < finding.locations.size(); ++i) {
        for (size_t j = 0; j < std::min<size_t>(i, 2); ++j) {
          if (seen_races_.insert(std::minmax(finding.locations[i].identity(), finding.locations[j].identity())).second)
            ratings_.clear();
        }
      }
    }
  }

  bool matters(const ir::Kernel& kernel, const Conflict& conflict) const {
    if (conflict.excuse == Conflict::Excuse::SameValue || conflict.at_once) return false;
    if (conflict.space != ir::Space::Global || conflict.second == ir::kNone) return true;
    const Line first = check::locate(kernel, kernel[conflict.first].site).identity();
    const Line second = check::locate(kernel, kernel[conflict.second].site).identity();
    return seen_races_.contains(std::minmax(first, second));
  }

  std::string why_hopeless() const {
    for (const auto& analysis : before_.analyses) {
      const ir::Kernel& kernel = before_.subject->kernel;
      if (!analysis->is_faithful()) return first_cause(before_.report);
      for (const Conflict& conflict : analysis->conflicts) {
        if (conflict.at_once && conflict.space == ir::Space::Shared && conflict.excuse == Conflict::Excuse::None &&
            options_.allowed_rules.empty())
          return fmt::format("two threads may write the same bytes in one instruction, at {}",
                             line_of(kernel, conflict.first));
      }
    }
    return before_.analyses.empty() ? first_cause(before_.report) : "";
  }

  static std::string line_of(const ir::Kernel& kernel, ir::ValueId access) {
    return check::locate(kernel, kernel[access].site).line_text();
  }

  static std::string first_cause(const check::KernelReport& report) {
    if (!report.unproved.empty()) return report.unproved[0];
    return fmt::format("{}, at {}", report.findings[0].message, report.findings[0].locations[0].line_text());
  }

  Trial analyse(const Repairs& repairs) {
    ir::Kernel kernel = target_.rebuild(repairs);
    for (const check::Assumption& assumption : before_.assumptions)
      ir::assume_on_entry(kernel, {&assumption.condition, 1});
    Trial trial{{}, std::make_unique<check::Subject>(std::move(kernel))};
    const check::Subject& subject = *trial.subject;
    trial.cost = sync_cost(subject);
    size_t skipped_barriers = 0;
    for (const ir::Shape shape : options_.blocks) {
      const auto analyses = check::analyse(subject, shape, before_.assumptions, options_);
      trial.score += analyses.empty() ? kProblemScore : 0;
      for (const auto& analysis : analyses) {
        work_left_ -= std::min(
            work_left_, analysis->walker.work() + analysis->solver.work() + kWorkPerTrial +
                            kWorkPerInstruction * (subject.kernel.instructions.size() + analysis->graph.events.size()));
        for (const values::Problem& problem : analysis->graph.problems) {
          const bool is_advice =
              problem.kind != values::Problem::Kind::NotModelled && check::describe_problem(subject, problem).is_advice;
          is_advice ? ++skipped_barriers : trial.score += kProblemScore;
        }
        for (const Conflict& conflict : analysis->conflicts) {
          if (!matters(subject.kernel, conflict)) continue;
          const bool is_plain = conflict.kind == Conflict::Kind::Race;
          trial.score += is_plain ? 1 : kHazardScore;
          trial.is_surely_unproved |=
              conflict.excuse == Conflict::Excuse::None && (is_plain || conflict.kind == Conflict::Kind::AsyncHazard);
          trial.conflicts.push_back(conflict);
        }
      }
    }
    // A barrier that some threads never reach is legal, but the last resort.
    trial.cost += skipped_barriers;
    ratings_[repairs] = trial;
    return trial;
  }

  Rating rate(const Repairs& repairs) {
    const auto known = ratings_.find(repairs);
    return known != ratings_.end() ? known->second : analyse(repairs);
  }

  bool is_mended(const Repairs& repairs) {
    if (rate(repairs).is_surely_unproved) return false;
    const check::KernelReport report = check::check_kernel(target_.rebuild(repairs), options_).report;
    if (report.verdict == check::Verdict::Proved) return true;
    obstacle_ = first_cause(report);
    note_errors(report);
    return false;
  }

  /// The move that leaves the fewest conflicts, or with `is_thrifty` the one that pays least for each that it removes.
  std::optional<Repairs> step(const Repairs& repairs, uint64_t bound, bool is_thrifty) {
    const Trial now = analyse(repairs);
    std::optional<std::pair<std::pair<double, double>, Repairs>> best;
    size_t tried = 0;
    for (const Conflict& conflict : now.conflicts) {
      for (const Move& move : moves_against(conflict, *now.subject, target_)) {
        const bool is_settled =
            best && !is_thrifty && best->first.first == 0 && static_cast<double>(move.least_cost) >= best->first.second;
        if (work_left_ == 0 || now.cost + move.least_cost >= bound || is_settled) break;
        Repairs more = with(repairs, move.repairs);
        const Rating then = rate(more);
        if (then.score >= now.score || then.cost >= bound) continue;
        const double left = static_cast<double>(then.score),
                     paid = static_cast<double>(then.cost) - static_cast<double>(now.cost);
        const auto rank =
            is_thrifty ? std::pair(paid / static_cast<double>(now.score - then.score), left) : std::pair(left, paid);
        if (!best || rank < best->first) best = {rank, std::move(more)};
      }
      if (bound == UINT64_MAX ? best.has_value() : ++tried == kBreadth) break;
    }
    if (best) return best->second;
    if (now.is_surely_unproved) {
      const Conflict& stuck = now.conflicts[0];
      const ir::Kernel& kernel = now.subject->kernel;
      const std::string first = line_of(kernel, stuck.first),
                        second = stuck.second == ir::kNone ? "the exit" : line_of(kernel, stuck.second);
      obstacle_ = fmt::format("no place between {} that all the threads reach will do",
                              first == second ? "the accesses of " + first : first + " and " + second);
    }
    return std::nullopt;
  }

  /// Adds to the repairs until the kernel is proved, at a cost below `bound`.
  std::optional<Repairs> complete(Repairs repairs, uint64_t bound, bool is_thrifty) {
    while (!is_mended(repairs)) {
      std::optional<Repairs> more = work_left_ > 0 ? step(repairs, bound, is_thrifty) : std::nullopt;
      if (!more) return std::nullopt;
      repairs = std::move(*more);
    }
    return repairs;
  }

  bool accept(const std::optional<Repairs>& repairs) {
    if (!repairs || rate(*repairs).cost >= rate(best_).cost || !is_mended(*repairs)) return false;
    best_ = *repairs;
    return true;
  }

  bool loosen(const Repair& repair) {
    if (repair.kind != Kind::Wait && repair.kind != Kind::WaitForAll) return false;
    const Repair looser{Kind::Wait, repair.place, repair.count + 1};
    return looser.count <= kLoosestWait && accept(with(without(best_, repair, repair), {looser}));
  }

  bool make_cheaper() {
    const Repairs repairs = best_;
    for (size_t distance = 0; distance < repairs.size(); ++distance) {
      for (size_t i = 0; i + distance < repairs.size() && work_left_ > 0; ++i) {
        const Repairs rest = without(repairs, repairs[i], repairs[i + distance]);
        const uint64_t bound = rate(best_).cost;
        if ((distance == 0 && loosen(repairs[i])) || accept(complete(rest, bound, true)) ||
            accept(complete(rest, bound, false)))
          return true;
      }
    }
    return false;
  }

  const RepairTarget& target_;
  const check::Result& before_;
  check::Options options_;
  uint64_t work_left_;
  std::set<std::pair<Line, Line>> seen_races_;
  std::map<Repairs, Rating> ratings_;
  Repairs best_;
  std::string obstacle_;
};

ir::SiteId site_on_line(const ir::Kernel& kernel, uint32_t line) {
  const auto is_there = [&](const ir::Site& site) { return site.input_line == line; };
  return std::find_if(kernel.sites.begin(), kernel.sites.end(), is_there) - kernel.sites.begin();
}

/// Compilers move arithmetic about freely, so a place is named by the accesses and barriers round it.
std::string place_text(const check::Result& result, uint32_t line) {
  const ir::Kernel& kernel = result.subject->kernel;
  const ir::ControlFlow& flow = result.subject->flow;
  const std::vector<check::Finding>& findings = result.report.findings;
  const bool is_about_global = std::any_of(findings.begin(), findings.end(), [](const check::Finding& finding) {
    return finding.variable.empty() && !finding.is_advice;
  });
  std::vector<std::pair<ir::BlockId, ir::SiteId>> marks;
  ir::BlockId own = ir::kNone;
  size_t next = 0;
  for (ir::BlockId id = 0; id < kernel.blocks.size(); ++id) {
    const auto pass = [&](ir::SiteId site) {
      if (own == ir::kNone && own_line(kernel, site) == line) own = id, next = marks.size();
    };
    for (const ir::ValueId value : kernel.blocks[id].body) {
      const ir::Instruction& step = kernel[value];
      pass(step.site);
      const bool is_access = ir::is_access(step.op) && !step.memory.read_only &&
                             (is_about_global || step.memory.space != ir::Space::Global);
      if (is_access || step.op == ir::Op::Barrier || step.op == ir::Op::Wait) marks.emplace_back(id, step.site);
    }
    pass(kernel.blocks[id].exit_site);
  }
  const std::string plain = "before " + check::locate(kernel, site_on_line(kernel, line)).line_text();
  if (own == ir::kNone || next == 0) return plain;
  // In a loop, the first mark follows the last.
  ir::BlockId header = own;
  while (header > 0 && !(flow.is_header(header) && flow.loop_at(header).contains(own))) --header;
  size_t begin = 0, end = marks.size();
  while (header > 0 && begin < next && marks[begin].first < header) ++begin;
  while (header > 0 && end > next && !flow.loop_at(header).contains(marks[end - 1].first)) --end;
  if (begin == end) return plain;
  if (header == 0 && next == end) return "at the end of the kernel";
  const auto &previous = marks[next > begin ? next - 1 : end - 1], &following = marks[next < end ? next : begin];
  std::vector<check::Frame> before = check::locate(kernel, previous.second).frames,
                            after = check::locate(kernel, following.second).frames;
  if (before.empty() || after.empty()) return plain;
  // A call that holds both says nothing.
  while (before.size() > 1 && after.size() > 1 && before.back().line == after.back().line)
    before.pop_back(), after.pop_back();
  const uint32_t first = before.back().line, second = after.back().line;
  if (first > second || next == begin || next == end)
    return fmt::format("between line {} and line {} of the next iteration", first, second);
  const char* outside = previous.first == own && following.first == own ? "" : ", where every thread passes";
  return first == second ? fmt::format("between the accesses of line {}{}", first, outside)
                         : fmt::format("between lines {} and {}{}", first, second, outside);
}

}  // namespace

RepairOutcome find_repairs(const RepairTarget& target, const check::Result& before, check::Options options,
                           uint64_t work) {
  return RepairSearch(target, before, std::move(options), work).run();
}

std::string cuda_statement(const Repair& repair) {
  const auto assembly = [](std::string_view text) { return fmt::format(R"(asm volatile("{};" ::: "memory");)", text); };
  switch (repair.kind) {
    case Kind::TightenWait: return {};
    case Kind::WaitForAll: return assembly("cp.async.wait_all");
    case Kind::Wait: return assembly(fmt::format("cp.async.wait_group {}", repair.count));
    case Kind::WarpBarrier: return "__syncwarp();";
    default: return "__syncthreads();";
  }
}

SyncNote describe_repair(const ir::Kernel& kernel, const Repair& repair) {
  static constexpr std::array kReasons{"a copy was used before it had landed", "a wait for all copies",
                                       "a wait for all but the newest copies", "a warp barrier", "a block barrier"};
  const bool is_barrier = repair.kind == Kind::WarpBarrier || repair.kind == Kind::Barrier;
  SyncNote note{is_barrier ? ir::SyncPoint::Kind::Barrier : ir::SyncPoint::Kind::Wait, SyncNote::Status::Needed,
                check::locate(kernel, site_on_line(kernel, repair.place)), kReasons[static_cast<size_t>(repair.kind)]};
  if (repair.kind != Kind::TightenWait) {
    note.count = note.loosest_count = repair.count;
    return note;
  }
  for (const ir::SyncPoint& point : kernel.sync_points) {
    if (kernel.sites[point.site].input_line == repair.place) note.count = std::max(note.count, point.count);
  }
  note.loosest_count = note.count - repair.count;
  return note;
}

std::string advise_repair(const check::Result& result, const Repair& repair) {
  if (repair.kind != Kind::TightenWait)
    return fmt::format("add `{}` {}", cuda_statement(repair), place_text(result, repair.place));
  const SyncNote note = describe_repair(result.subject->kernel, repair);
  return fmt::format("tighten the wait at {} from {} to {}", note.location.line_text(), note.count, note.loosest_count);
}

}  // namespace syncprove::edit
