#include "ir/control_flow.h"

#include <algorithm>
#include <utility>

#include "ir/passes.h"

namespace syncprove::ir {
namespace {

std::vector<uint32_t> reverse_postorder(const Graph& successors, uint32_t root) {
  std::vector<uint32_t> order;
  std::vector<bool> seen(successors.size());
  std::vector<std::pair<uint32_t, size_t>> stack{{root, 0}};
  seen[root] = true;
  while (!stack.empty()) {
    auto& [node, next] = stack.back();
    if (next == successors[node].size()) {
      order.push_back(node);
      stack.pop_back();
    } else if (const uint32_t successor = successors[node][next++]; !seen[successor]) {
      seen[successor] = true;
      stack.emplace_back(successor, 0);
    }
  }
  std::reverse(order.begin(), order.end());
  return order;
}

std::vector<uint32_t> positions_in(const std::vector<uint32_t>& order, size_t nodes) {
  std::vector<uint32_t> position(nodes, kNone);
  for (uint32_t i = 0; i < order.size(); ++i) position[order[i]] = i;
  return position;
}

Graph reversed(const Graph& graph) {
  Graph result(graph.size());
  for (uint32_t node = 0; node < graph.size(); ++node) {
    for (const uint32_t successor : graph[node]) result[successor].push_back(node);
  }
  return result;
}

void keep_blocks(Kernel& kernel, const std::vector<BlockId>& order) {
  const std::vector<uint32_t> position = positions_in(order, kernel.blocks.size());
  std::vector<Block> blocks;
  blocks.reserve(order.size());
  for (const BlockId old : order) {
    blocks.push_back(std::move(kernel.blocks[old]));
    blocks.back().predecessors.clear();
  }
  for (BlockId id = 0; id < blocks.size(); ++id) {
    for (BlockId& successor : blocks[id].successors) {
      successor = position[successor];
      blocks[successor].predecessors.push_back(id);
    }
  }
  kernel.blocks = std::move(blocks);
}

/// For blocks in reverse postorder: each block's loop headers, outermost first. Empty past kMaxLoopDepth.
Graph enclosing_headers(const Kernel& kernel) {
  Graph headers(kernel.blocks.size());
  for (BlockId header = 0; header < kernel.blocks.size(); ++header) {
    std::vector<BlockId> work = kernel.blocks[header].predecessors;
    while (!work.empty()) {
      const BlockId block = work.back();
      work.pop_back();
      if (block < header || (!headers[block].empty() && headers[block].back() == header)) continue;
      if (headers[block].size() == kMaxLoopDepth) return {};
      headers[block].push_back(header);
      const std::vector<BlockId>& predecessors = kernel.blocks[block].predecessors;
      if (block != header) work.insert(work.end(), predecessors.begin(), predecessors.end());
    }
  }
  return headers;
}

std::vector<BlockId> find_post_dominators(const Kernel& kernel, const ControlFlow& flow) {
  const auto exit = static_cast<uint32_t>(kernel.blocks.size());
  std::vector<bool> returns(exit);
  for (BlockId id = 0; id < exit; ++id) returns[id] = kernel.blocks[id].exit == Block::Exit::Return;
  returns = can_reach(kernel, std::move(returns));
  Graph graph = successors_of(kernel);
  graph.emplace_back();
  for (BlockId id = 0; id < exit; ++id) {
    const bool endless = flow.is_header(id) && !returns[id];
    if (kernel.blocks[id].exit == Block::Exit::Return || endless) graph[id].push_back(exit);
  }
  return immediate_dominators(reversed(graph), exit);
}

Graph find_controllers(const Kernel& kernel, const std::vector<BlockId>& post_dominator) {
  const auto exit = static_cast<uint32_t>(kernel.blocks.size());
  Graph controllers(exit);
  for (BlockId branch = 0; branch < exit; ++branch) {
    if (kernel.blocks[branch].exit != Block::Exit::Branch) continue;
    for (uint32_t block : kernel.blocks[branch].successors) {
      for (; block < exit && block != post_dominator[branch]; block = post_dominator[block]) {
        controllers[block].push_back(branch);
      }
    }
  }
  return controllers;
}

}  // namespace

// Cooper, Harvey and Kennedy, "A Simple, Fast Dominance Algorithm".
std::vector<uint32_t> immediate_dominators(const Graph& successors, uint32_t root) {
  const std::vector<uint32_t> order = reverse_postorder(successors, root);
  const std::vector<uint32_t> position = positions_in(order, successors.size());
  const Graph predecessors = reversed(successors);
  std::vector<uint32_t> dominator(successors.size(), kNone);
  dominator[root] = root;
  const auto common = [&](uint32_t a, uint32_t b) {
    while (a != b) {
      if (position[a] < position[b]) std::swap(a, b);
      a = dominator[a];
    }
    return a;
  };
  for (bool changed = true; changed;) {
    changed = false;
    for (const uint32_t node : order) {
      if (node == root) continue;
      uint32_t found = kNone;
      for (const uint32_t predecessor : predecessors[node]) {
        if (dominator[predecessor] != kNone) found = found == kNone ? predecessor : common(found, predecessor);
      }
      changed |= std::exchange(dominator[node], found) != found;
    }
  }
  return dominator;
}

Graph successors_of(const Kernel& kernel) {
  Graph graph;
  graph.reserve(kernel.blocks.size() + 1);
  for (const Block& block : kernel.blocks) graph.push_back(block.successors);
  return graph;
}

std::vector<BlockId> ControlFlow::all_controllers(std::vector<BlockId> blocks) const {
  std::vector<BlockId> branches;
  for (std::vector<bool> seen(controllers.size()); !blocks.empty();) {
    const BlockId block = blocks.back();
    blocks.pop_back();
    for (const BlockId branch : controllers[block]) {
      if (seen[branch]) continue;
      seen[branch] = true;
      blocks.push_back(branch);
      branches.push_back(branch);
    }
  }
  return branches;
}

std::vector<bool> can_reach(const Kernel& kernel, std::vector<bool> marked) {
  std::vector<BlockId> work;
  for (BlockId id = 0; id < marked.size(); ++id) {
    if (marked[id]) work.push_back(id);
  }
  while (!work.empty()) {
    const BlockId block = work.back();
    work.pop_back();
    for (const BlockId predecessor : kernel.blocks[block].predecessors) {
      if (!marked[predecessor]) work.push_back(predecessor);
      marked[predecessor] = true;
    }
  }
  return marked;
}

std::vector<BlockId> blocks_of_values(const Kernel& kernel) {
  std::vector<BlockId> block_of(kernel.instructions.size(), kNone);
  for (BlockId block = 0; block < kernel.blocks.size(); ++block) {
    for (const ValueId id : kernel.blocks[block].phis) block_of[id] = block;
    for (const ValueId id : kernel.blocks[block].body) block_of[id] = block;
  }
  return block_of;
}

std::vector<bool> always_traps(const Kernel& kernel) {
  std::vector<bool> traps(kernel.blocks.size());
  for (BlockId id = kernel.blocks.size(); id-- > 0;) {
    const Block& block = kernel.blocks[id];
    traps[id] = block.exit != Block::Exit::Return && std::all_of(block.successors.begin(), block.successors.end(),
                                                                 [&](BlockId next) { return traps[next]; });
  }
  return traps;
}

bool order_blocks(Kernel& kernel) {
  keep_blocks(kernel, reverse_postorder(successors_of(kernel), 0));
  // Sorting by (outer header, ..., inner header, block) gathers each loop at its header.
  Graph keys = enclosing_headers(kernel);
  if (keys.empty()) return false;
  std::vector<BlockId> order(keys.size());
  for (BlockId id = 0; id < keys.size(); ++id) {
    keys[id].push_back(id);
    order[id] = id;
  }
  std::sort(order.begin(), order.end(), [&](BlockId a, BlockId b) { return keys[a] < keys[b]; });
  keep_blocks(kernel, order);
  return true;
}

ControlFlow::ControlFlow(const Kernel& kernel)
    : dominator(immediate_dominators(successors_of(kernel), 0)),
      loop_end(kernel.blocks.size(), kNone),
      loop_depth(kernel.blocks.size()) {
  const Graph headers = enclosing_headers(kernel);
  for (BlockId block = 0; block < headers.size(); ++block) {
    loop_depth[block] = headers[block].size();
    for (const BlockId header : headers[block]) loop_end[header] = block + 1;
    for (const BlockId target : kernel.blocks[block].successors) {
      if (target > block) continue;
      BlockId above = block;
      while (above != target && above != 0) above = dominator[above];
      if (above != target) irreducible_at = target;
    }
  }
  post_dominator = find_post_dominators(kernel, *this);
  controllers = find_controllers(kernel, post_dominator);
}

}  // namespace syncprove::ir
