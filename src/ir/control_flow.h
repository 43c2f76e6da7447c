#pragma once

#include <vector>

#include "ir/kernel.h"

namespace syncprove::ir {

using Graph = std::vector<std::vector<uint32_t>>;

/// The immediate dominator of each node of a graph given by its successors; kNone where `root` does not reach.
std::vector<uint32_t> immediate_dominators(const Graph& successors, uint32_t root);

Graph successors_of(const Kernel& kernel);

/// The blocks [header, end).
struct Loop {
  BlockId header = 0;
  BlockId end = 0;

  bool contains(BlockId block) const { return block >= header && block < end; }
};

/// The structure of a kernel whose blocks are ordered: every edge leads forward except those back to a loop's header,
/// and the blocks of a loop are adjacent.
struct ControlFlow {
  explicit ControlFlow(const Kernel& kernel);

  bool is_header(BlockId block) const { return loop_end[block] != kNone; }
  Loop loop_at(BlockId header) const { return {header, loop_end[header]}; }
  bool dominates(BlockId above, BlockId block) const {
    while (block > above) block = dominator[block];
    return block == above;
  }
  /// The branches that decide, directly or through others, whether these blocks run.
  std::vector<BlockId> all_controllers(std::vector<BlockId> blocks) const;

  /// The target of a jump into the middle of a loop, or kNone. With one, the loops mean nothing.
  BlockId irreducible_at = kNone;
  std::vector<BlockId> dominator;
  /// The number of blocks stands for the exit; kNone for a block that can only trap.
  std::vector<BlockId> post_dominator;
  std::vector<BlockId> loop_end;  ///< kNone for a block that heads no loop
  std::vector<uint32_t> loop_depth;
  /// For each block, the branches that directly decide whether it runs. A branch to a trap decides nothing.
  Graph controllers;
};

/// By value: the block that holds it, or kNone for a constant.
std::vector<BlockId> blocks_of_values(const Kernel& kernel);

/// For each block, whether every path from it ends in a trap.
std::vector<bool> always_traps(const Kernel& kernel);

/// For each block, whether some path from its start reaches a block that is `marked`.
std::vector<bool> can_reach(const Kernel& kernel, std::vector<bool> marked);

}  // namespace syncprove::ir
