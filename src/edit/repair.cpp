#include "edit/repair.h"

#include <map>

namespace syncprove::edit {
namespace {

using ir::BlockId;
using ordering::Conflict;
using Kind = Repair::Kind;

constexpr size_t kMaxTrials = 1500;
/// How many dominators of an access, or post-dominators, are tried as places.
constexpr int kMaxDistance = 5;
constexpr size_t kProblemScore = 1000;

/// Each candidate, with how deep in loops it would stand.
using Candidates = std::map<Repair, uint32_t>;

bool needs_repair(const Conflict& conflict) { return conflict.excuse != Conflict::Excuse::SameValue; }

size_t score_of(const std::vector<std::unique_ptr<check::Analysis>>& analyses) {
  size_t score = analyses.empty() ? kProblemScore : 0;
  for (const auto& analysis : analyses) {
    score += std::count_if(analysis->conflicts.begin(), analysis->conflicts.end(), needs_repair);
    for (const values::Problem& problem : analysis->graph.problems) {
      score += problem.kind == values::Problem::Kind::ExitBeforeBarrier ? 0 : kProblemScore;
    }
  }
  return score;
}

class Places {
 public:
  explicit Places(const check::Subject& subject) : kernel_(subject.kernel), flow_(subject.flow) {}

  Candidates candidates_for(const Conflict& conflict) {
    const auto [first_block, first_offset] = position_of(conflict.first);
    add(first_block, first_offset + 1);
    BlockId block = first_block;
    for (int distance = 0; distance < kMaxDistance && (block = flow_.post_dominator[block]) < kernel_.blocks.size();
         ++distance) {
      add(block, 0);
    }
    if (conflict.second == ir::kNone) {
      lines_.try_emplace(line_of(conflict.exit_site), 0);
    } else {
      add_places_before(conflict.second);
    }
    const bool in_flight = conflict.kind != Conflict::Kind::Race;
    Candidates candidates = in_flight ? tighter_waits() : Candidates();
    for (const auto& [line, depth] : lines_) {
      if (!in_flight && conflict.threads[0] / ir::kWarpSize == conflict.threads[1] / ir::kWarpSize)
        candidates[{Kind::WarpBarrier, line}] = depth;
      if (in_flight) candidates[{Kind::Wait, line}] = depth;
      candidates[{in_flight ? Kind::WaitAndBarrier : Kind::Barrier, line}] = depth;
    }
    return candidates;
  }

 private:
  std::pair<BlockId, size_t> position_of(ir::ValueId id) const {
    for (BlockId block = 0;; ++block) {
      const std::vector<ir::ValueId>& body = kernel_.blocks[block].body;
      if (const auto found = std::find(body.begin(), body.end(), id); found != body.end())
        return {block, found - body.begin()};
    }
  }

  /// Only the kernel's own body is edited, so an instruction of a callee goes by its call.
  uint32_t line_of(ir::SiteId site) const {
    while (kernel_.sites[site].caller != ir::kNone) site = kernel_.sites[site].caller;
    return kernel_.sites[site].input_line;
  }

  void add(BlockId id, size_t offset) {
    const ir::Block& block = kernel_.blocks[id];
    lines_.try_emplace(line_of(offset < block.body.size() ? kernel_[block.body[offset]].site : block.exit_site),
                       flow_.loop_depth[id]);
  }

  /// A wait is best put just before a barrier that is already there.
  void add_places_before(ir::ValueId access) {
    auto [block, end] = position_of(access);
    add(block, end);
    for (int distance = 0; distance < kMaxDistance; ++distance) {
      const std::vector<ir::ValueId>& body = kernel_.blocks[block].body;
      add(block, 0);
      for (size_t offset = 0; offset < end; ++offset) {
        if (kernel_[body[offset]].op == ir::Op::Barrier) add(block, offset);
      }
      block = flow_.dominator[block];
      end = kernel_.blocks[block].body.size();
      add(block, end);
    }
  }

  Candidates tighter_waits() const {
    Candidates candidates;
    for (const ir::SyncPoint& point : kernel_.sync_points) {
      if (point.kind != ir::SyncPoint::Kind::Wait || point.count == 0 || !point.pinned.empty()) continue;
      for (const uint32_t count : {point.count - 1, 0U})
        candidates[{Kind::TightenWait, kernel_.sites[point.site].input_line, count}] = 0;
    }
    return candidates;
  }

  const ir::Kernel& kernel_;
  const ir::ControlFlow& flow_;
  std::map<uint32_t, uint32_t> lines_;
};

class RepairSearch {
 public:
  RepairSearch(const Rebuild& rebuild, check::Options options) : rebuild_(rebuild), options_(std::move(options)) {
    options_.suggest_assumptions = false;
  }

  std::vector<Repair> run() {
    for (check::Result current = check(repairs_); current.report.verdict != check::Verdict::Proved;
         current = check(repairs_)) {
      if (!improve(current)) return {};
    }
    for (size_t i = repairs_.size(); i-- > 0;) {
      std::vector<Repair> fewer = repairs_;
      fewer.erase(fewer.begin() + static_cast<ptrdiff_t>(i));
      if (check(fewer).report.verdict == check::Verdict::Proved) repairs_ = std::move(fewer);
    }
    return repairs_;
  }

 private:
  check::Result check(const std::vector<Repair>& repairs) const {
    return check::check_kernel(rebuild_(repairs), options_);
  }

  std::vector<Repair> with(const Repair& repair) const {
    std::vector<Repair> more = repairs_;
    std::erase_if(more,
                  [&](const Repair& old) { return old.kind == repair.kind && old.input_line == repair.input_line; });
    more.push_back(repair);
    return more;
  }

  size_t score_with(const Repair& repair, const check::Result& current) {
    ++trials_;
    ir::Kernel kernel = rebuild_(with(repair));
    for (const check::Assumption& assumption : current.assumptions)
      ir::assume_on_entry(kernel, {&assumption.condition, 1});
    const check::Subject subject(std::move(kernel));
    size_t score = 0;
    for (const ir::Shape shape : current.report.shapes)
      score += score_of(check::analyse(subject, shape, current.assumptions, options_));
    return score;
  }

  bool improve(const check::Result& current, const Conflict& conflict, size_t score) {
    std::optional<std::pair<std::tuple<size_t, uint32_t, Kind, int64_t>, Repair>> best;
    for (const auto& [repair, depth] : Places(*current.subject).candidates_for(conflict)) {
      if (trials_ == kMaxTrials) return false;
      const std::tuple rank(score_with(repair, current), depth, repair.kind, -int64_t{repair.count});
      if (std::get<0>(rank) < score && (!best || rank < best->first)) best = {rank, repair};
    }
    if (best) repairs_ = with(best->second);
    return best.has_value();
  }

  bool improve(const check::Result& current) {
    const size_t score = score_of(current.analyses);
    for (const auto& analysis : current.analyses) {
      for (const Conflict& conflict : analysis->conflicts) {
        if (analysis->is_faithful() && needs_repair(conflict) && !conflict.at_once && improve(current, conflict, score))
          return true;
      }
    }
    return false;
  }

  const Rebuild& rebuild_;
  check::Options options_;
  std::vector<Repair> repairs_;
  size_t trials_ = 0;
};

}  // namespace

std::vector<Repair> find_repairs(const Rebuild& rebuild, check::Options options) {
  return RepairSearch(rebuild, std::move(options)).run();
}

std::vector<SyncNote> describe_repairs(const ir::Kernel& kernel, const std::vector<Repair>& repairs) {
  static constexpr std::array kReasons{
      "a copy was used before it had landed", "a warp barrier, before this instruction",
      "a wait for all copies, before this instruction", "a block barrier, before this instruction",
      "a wait for all copies and a block barrier, before this instruction"};
  std::vector<SyncNote> notes;
  for (const Repair& repair : repairs) {
    const auto is_there = [&](const ir::Site& site) { return site.input_line == repair.input_line; };
    const auto site = static_cast<ir::SiteId>(std::find_if(kernel.sites.begin(), kernel.sites.end(), is_there) -
                                              kernel.sites.begin());
    const bool is_wait = repair.kind == Kind::TightenWait || repair.kind == Kind::Wait;
    SyncNote note{is_wait ? ir::SyncPoint::Kind::Wait : ir::SyncPoint::Kind::Barrier, SyncNote::Status::Needed,
                  check::locate(kernel, site), kReasons[static_cast<size_t>(repair.kind)]};
    for (const ir::SyncPoint& point : kernel.sync_points) {
      if (repair.kind == Kind::TightenWait && is_there(kernel.sites[point.site]))
        note.count = std::max(note.count, point.count);
    }
    note.loosest_count = repair.count;
    notes.push_back(std::move(note));
  }
  return notes;
}

}  // namespace syncprove::edit
