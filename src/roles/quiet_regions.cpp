#include "roles/quiet_regions.h"

#include <algorithm>
#include <optional>

#include "ir/async.h"
#include "ir/edges.h"

namespace syncprove::roles {
namespace {

using ir::BlockId;

/// The blocks that lie between these and `end`; nothing unless they are all quiet and numbered from `first` to `end`.
std::optional<std::vector<BlockId>> blocks_between(const ir::Kernel& kernel, const std::vector<bool>& meets,
                                                   const std::vector<bool>& traps, std::vector<BlockId> work,
                                                   BlockId first, BlockId end) {
  if (end == ir::kNone || end < first) return std::nullopt;
  std::vector<BlockId> inside;
  for (std::vector<bool> seen(end - first); !work.empty();) {
    const BlockId block = work.back();
    work.pop_back();
    if (block == end || traps[block]) continue;
    if (block < first || block > end || meets[block]) return std::nullopt;
    if (seen[block - first]) continue;
    seen[block - first] = true;
    inside.push_back(block);
    work.insert(work.end(), kernel.blocks[block].successors.begin(), kernel.blocks[block].successors.end());
  }
  return inside;
}

bool has_quiet_turn(const ir::Kernel& kernel, const std::vector<bool>& meets, ir::Loop loop) {
  std::vector<bool> reached(loop.end - loop.header);
  reached[0] = true;
  for (BlockId block = loop.header; block < loop.end; ++block) {
    if (!reached[block - loop.header] || meets[block]) continue;
    for (const BlockId next : kernel.blocks[block].successors) {
      if (next == loop.header) return true;
      if (loop.contains(next)) reached[next - loop.header] = true;
    }
  }
  return false;
}

}  // namespace

QuietRegions::QuietRegions(const ir::Kernel& kernel, const ir::ControlFlow& flow)
    : after_branch(kernel.blocks.size(), ir::kNone),
      after_loop(kernel.blocks.size(), ir::kNone),
      may_idle(kernel.blocks.size()),
      in_quiet_loop(kernel.blocks.size()) {
  std::vector<bool> meets;
  for (const ir::Block& block : kernel.blocks) {
    meets.push_back(std::any_of(block.body.begin(), block.body.end(),
                                [&](ir::ValueId id) { return ir::is_rendezvous(kernel[id]); }));
  }
  // Lanes that have parted over a rendezvous may still have to meet in their warp after the last one.
  std::vector<bool> needs_others = meets;
  for (BlockId id = 0; id < kernel.blocks.size(); ++id) {
    if (std::ranges::any_of(kernel.blocks[id].body, [&](ir::ValueId step) {
          const ir::Op op = kernel[step].op;
          return op == ir::Op::WarpBarrier || op == ir::Op::Meet || ir::serves_products(kernel, kernel[step]);
        }))
      needs_others[id] = true;
  }
  reaches_rendezvous = ir::can_reach(kernel, std::move(needs_others));
  const std::vector<bool> traps = ir::always_traps(kernel);
  for (BlockId id = 0; id < kernel.blocks.size(); ++id) {
    const ir::Block& block = kernel.blocks[id];
    BlockId end = flow.post_dominator[id];
    if (block.exit == ir::Block::Exit::Branch && blocks_between(kernel, meets, traps, block.successors, id + 1, end))
      after_branch[id] = end;
    if (!flow.is_header(id)) continue;
    while (flow.loop_at(id).contains(end)) end = flow.post_dominator[end];
    if (const auto inside = blocks_between(kernel, meets, traps, {id}, id, end)) {
      after_loop[id] = end;
      for (const BlockId member : *inside) in_quiet_loop[member] = true;
    } else {
      // A wait is left in the loop that spun on it.
      const auto waits = [&](const ir::Block& member) {
        return std::ranges::any_of(member.body,
                                   [&](ir::ValueId step) { return kernel[step].op == ir::Op::AwaitPhase; });
      };
      if (!block.phis.empty() && flow.loop_end[id] > id + 1 &&
          std::any_of(kernel.blocks.begin() + id, kernel.blocks.begin() + flow.loop_end[id], waits))
        role_loops.push_back(flow.loop_at(id));
      may_idle[id] = has_quiet_turn(kernel, meets, flow.loop_at(id));
    }
  }
}

std::optional<ir::Loop> QuietRegions::role_loop_left(const ir::Kernel& kernel, BlockId branch, size_t side) const {
  const BlockId taken = ir::follow_jumps(kernel, branch, side).to,
                other = ir::follow_jumps(kernel, branch, 1 - side).to;
  std::optional<ir::Loop> left;
  for (const ir::Loop loop : role_loops) {
    if (other < loop.end && taken >= loop.end && (!left || left->contains(loop.header))) left = loop;
  }
  return left;
}

bool QuietRegions::ends_turn(ir::Loop loop) const {
  const auto around = std::ranges::find_if(role_loops.rbegin(), role_loops.rend(), [&](ir::Loop outer) {
    return outer.header != loop.header && outer.contains(loop.header);
  });
  return around != role_loops.rend() && !has_role_loop({loop.end, around->end});
}

}  // namespace syncprove::roles
