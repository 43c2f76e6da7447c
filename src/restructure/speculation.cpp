#include "restructure/speculation.h"

#include <set>

namespace syncprove::restructure {
namespace {

/// Whether the line's first operand is a result and nothing else.
bool has_result(const Line& line) { return line.is_arithmetic() || line.is("ld"); }

/// Whether one of the registers may be read, from the start of a block on, before it is written anew.
bool is_any_live(const Traced& kernel, BlockId start, const Names& names) {
  for (const std::string_view name : names) {
    std::set<BlockId> seen;
    for (std::vector<BlockId> work{start}; !work.empty();) {
      const BlockId id = work.back();
      work.pop_back();
      if (id == kNone || !seen.insert(id).second) continue;
      const Block& block = kernel.flow[id];
      bool is_overwritten = false;
      for (LineId at = block.first; at < block.end && !is_overwritten; ++at) {
        const Line& line = kernel.listing[at];
        const auto is_it = [&](std::string_view other) { return other == name; };
        for (const ptx::Statement& statement : line.statements) {
          if (statement.guard == name) return true;
          for (size_t i = has_result(line) ? 1 : 0; i < statement.operands.size(); ++i) {
            if (any_name(statement.operands[i], is_it)) return true;
          }
        }
        is_overwritten = has_result(line) && line.front().guard.empty() && any_name(line.front().operands[0], is_it);
      }
      if (!is_overwritten) work.insert(work.end(), {block.taken, block.next});
    }
  }
  return false;
}

bool is_needless(const Traced& kernel, BlockId id, const std::map<LineId, LaneMask>& moves) {
  const Listing& listing = kernel.listing;
  const Block& block = kernel.flow[id];
  const auto& [taken, falls] = kernel.trace.branches[id];
  if (block.taken == kNone || block.next == kNone || !listing[block.end - 1].is("bra")) return false;
  const LineId target = kernel.flow[block.taken].first;
  const auto move = moves.lower_bound(block.end);
  if (move == moves.end() || move->first >= target || !(taken - falls.whole_warps()).empty()) return false;
  Names written, labels_ahead;
  for (LineId at = target + 1; at-- > block.end;) {
    const Line& line = listing[at];
    if (line.is(ptx::Statement::Kind::Label)) labels_ahead.insert(line.front().text);
    // What is uniform among the lanes that get here need not be among all.
    if (line.is("bra.uni") && !line.front().guard.empty()) return false;
    if (!line.is_code() || (line.is("bra") && labels_ahead.contains(line.front().operands[0].name))) continue;
    if (moves.contains(at) ? !(moves.at(at) & taken).empty() : !line.is_arithmetic()) return false;
    if (has_result(line)) add_names(line.front().operands[0], written);
  }
  return !is_any_live(kernel, block.taken, written);
}

}  // namespace

std::vector<LineId> find_needless_branches(const Traced& kernel, const std::map<LineId, LaneMask>& moves) {
  std::vector<LineId> branches;
  for (BlockId id = 0; id < kernel.flow.size(); ++id) {
    if (is_needless(kernel, id, moves)) branches.push_back(kernel.flow[id].end - 1);
  }
  return branches;
}

}  // namespace syncprove::restructure
