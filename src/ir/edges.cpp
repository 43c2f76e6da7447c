#include "ir/edges.h"

#include <algorithm>

namespace syncprove::ir {

Edge follow_jumps(const Kernel& kernel, BlockId from, size_t side) {
  for (Edge edge{from, kernel.blocks[from].successors[side]};;) {
    const Block& block = kernel.blocks[edge.to];
    if (!block.body.empty() || !block.phis.empty() || block.exit != Block::Exit::Jump) return edge;
    const bool turns = block.successors[0] <= edge.to;
    edge = {edge.to, block.successors[0]};
    if (turns) return edge;
  }
}

bool lead_alike(const Kernel& kernel, Edge a, Edge b) {
  const Block& join = kernel.blocks[a.to];
  const auto input = [&](ValueId phi, Edge edge) {
    return kernel[phi].operands[std::ranges::find(join.predecessors, edge.from) - join.predecessors.begin()];
  };
  return a.to == b.to && std::ranges::all_of(join.phis, [&](ValueId phi) { return input(phi, a) == input(phi, b); });
}

std::optional<std::pair<BlockId, size_t>> branch_into(const Kernel& kernel, BlockId block) {
  while (kernel.blocks[block].predecessors.size() == 1) {
    const BlockId above = kernel.blocks[block].predecessors[0];
    const Block& before = kernel.blocks[above];
    if (before.exit == Block::Exit::Branch) return std::pair(above, before.successors[0] == block ? 0 : 1);
    if (!before.body.empty()) break;
    block = above;
  }
  return std::nullopt;
}

std::pair<ValueId, size_t> plain_condition(const Kernel& kernel, BlockId branch) {
  const ValueId condition = kernel.blocks[branch].condition;
  const bool inverts = kernel[condition].op == Op::Xor && kernel.constant(kernel[condition].operands[1]) == 1;
  return {inverts ? kernel[condition].operands[0] : condition, inverts ? 1 : 0};
}

}  // namespace syncprove::ir
