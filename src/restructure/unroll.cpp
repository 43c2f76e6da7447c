// A loop becomes a row of copies of its body, each with all of its exits. The trace has shown that no thread takes the
// back edge of the last one. Branches that no thread can take then go, and ptxas folds the counters.
#include <fmt/core.h>

#include "restructure/patch.h"
#include "restructure/rewrites.h"

namespace syncprove::restructure {
namespace {

using Kind = ptx::Statement::Kind;

/// About 64 KiB of machine code, which the instruction cache still holds.
constexpr uint32_t kMaxAddedLines = 4096;

class Unroller {
 public:
  Unroller(const Traced& kernel, BlockId header)
      : listing_(kernel.listing), flow_(kernel.flow), header_(header), patch_(kernel.listing) {
    for (BlockId block = header; block < flow_[header].loop_end; ++block) place_ = std::max(place_, flow_[block].end);
  }

  Listing unroll(uint32_t trips) {
    for (uint32_t trip = 0; trip < trips; ++trip) {
      for (BlockId block = header_; block < flow_[header_].loop_end; ++block) copy(block, trip);
    }
    patch_.insert(place_, {label_of(header_, trips) + ":", "trap;"});
    for (const auto& [block, label] : exits_) patch_.insert(flow_[block].first, {label + ":"});
    patch_.insert(flow_[header_].first + 1, {fmt::format("bra {};", label_of(header_, 0))});
    return patch_.apply();
  }

 private:
  const std::string& label_of(BlockId block, uint32_t trip) {
    const bool is_inside = block >= header_ && block < flow_[header_].loop_end;
    std::string& label = is_inside ? copies_[{block, trip}] : exits_[block];
    if (label.empty()) label = patch_.new_label();
    return label;
  }

  void copy(BlockId id, uint32_t trip) {
    const Block& block = flow_[id];
    const auto branch_to = [&](BlockId target) {
      return fmt::format("bra {};", label_of(target, target == header_ ? trip + 1 : trip));
    };
    patch_.insert(place_, {label_of(id, trip) + ":"});
    for (LineId at = block.first; at < block.end; ++at) {
      const Line& line = listing_[at];
      patch_.insert_copy(place_, at,
                         line.is("bra")   ? guard_of(line.front()) + branch_to(block.taken)
                         : line.is_code() ? std::string(listing_.text(line.span))
                                          : "");
    }
    if (block.next != kNone) patch_.insert(place_, {branch_to(block.next)});
  }

  const Listing& listing_;
  const Flow& flow_;
  const BlockId header_;
  Patch patch_;
  LineId place_ = 0;
  std::map<std::pair<BlockId, uint32_t>, std::string> copies_;
  std::map<BlockId, std::string> exits_;
};

/// Drops what no thread reaches, settles the branches that all decide alike, and writes out the block's size.
Listing fold(const Traced& kernel) {
  const Listing& listing = kernel.listing;
  Patch patch(listing);
  Names targets;
  std::vector<bool> is_live(listing.size());
  for (BlockId id = 0; id < kernel.flow.size(); ++id) {
    for (LineId line = kernel.flow[id].first; line < kernel.flow[id].end; ++line)
      is_live[line] = kernel.trace.reached[id] && listing[line].is_code();
  }
  for (LineId line = 0; line < listing.size(); ++line) {
    ptx::Statement statement = listing[line].front();
    if (listing[line].is_code() && !is_live[line]) patch.replace(line, {});
    if (!is_live[line] || !listing[line].is("mov")) continue;
    for (size_t axis = 0; axis < 3; ++axis) {
      if (statement.operands[1].name != fmt::format("%ntid.{}", "xyz"[axis]) || statement.operands[1].value != 0)
        continue;
      statement.operands[1] = {.kind = ptx::Operand::Kind::Integer, .value = kernel.launch.block.extent[axis]};
      patch.replace(line, {print(statement)});
    }
  }
  for (BlockId id = 0; id < kernel.flow.size(); ++id) {
    const Block& block = kernel.flow[id];
    if (block.taken == kNone || !kernel.trace.reached[id]) continue;
    const LineId line = block.end - 1, target = kernel.flow[block.taken].first;
    const auto& [taken, falls] = kernel.trace.branches[id];
    ptx::Statement jump = listing[line].front();
    const bool leads_to_next =
        listing[line].is("bra") && target > line &&
        std::find(is_live.begin() + line + 1, is_live.begin() + target, true) == is_live.begin() + target;
    if (taken.empty() || leads_to_next) {
      patch.replace(line, {});
      continue;
    }
    if (listing[line].is("bra")) targets.insert(jump.operands[0].name);
    if (!falls.empty() || jump.guard.empty()) continue;
    jump.guard = {};
    patch.replace(line, {print(jump)});
  }
  for (LineId line = 0; line < listing.size(); ++line) {
    const std::string_view label = listing[line].front().text;
    if (listing[line].is(Kind::Label) && label.starts_with(Patch::kLabelStart) && !targets.contains(label))
      patch.replace(line, {});
  }
  return patch.apply();
}

}  // namespace

std::optional<Rewrite> unroll_loops(const Traced& kernel) {
  std::vector<Rewrite::Note> notes;
  std::unique_ptr<Traced> latest;
  const Traced* current = &kernel;
  while (!current->trace.trips.empty()) {
    const auto [header, trips] = *current->trace.trips.begin();
    uint32_t lines = 0;
    LineId barrier = kNone;
    any_line_in_loop(current->flow, header, [&](LineId line) {
      lines += current->listing[line].is_code() ? 1 : 0;
      if (current->listing[line].is_block_barrier()) barrier = std::min(barrier, line);
      return false;
    });
    if (current->listing.size() + uint64_t{lines} * trips > kernel.listing.size() + kMaxAddedLines) break;
    const auto unrolled = Traced::of(Unroller(*current, header).unroll(trips), kernel.launch);
    auto folded = unrolled ? Traced::of(fold(*unrolled), kernel.launch) : nullptr;
    if (folded == nullptr) break;
    const uint32_t input_line = current->listing.input_line(barrier);
    if (std::none_of(notes.begin(), notes.end(), [&](const auto& note) { return note.input_line == input_line; }))
      notes.push_back({input_line, fmt::format("the loop round this barrier runs at most {} times", trips)});
    latest = std::move(folded);
    current = latest.get();
  }
  if (latest == nullptr) return std::nullopt;
  return Rewrite{latest->listing, std::move(notes)};
}

}  // namespace syncprove::restructure
