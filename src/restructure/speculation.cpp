#include "restructure/speculation.h"

namespace syncprove::restructure {
namespace {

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
    for (const ptx::Operand& result : results_of(line.front())) add_names(result, written);
  }
  return std::ranges::none_of(
      written, [&](std::string_view name) { return is_live(listing, kernel.flow, block.taken, target, name); });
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
