// A fence followed by a relaxed arrival is a release pattern, and a relaxed wait followed by a fence an acquire pattern
// (PTX ISA, "Release and Acquire Patterns"). With nothing to order between the two, the pair does what one ordered
// operation does, at the narrower of their scopes.
#include <algorithm>

#include "ir/async.h"
#include "ir/passes.h"

namespace syncprove::ir {
namespace {

bool is_arrival(const Instruction& step) {
  return step.op == Op::ClusterArrive || (step.op == Op::Signal && static_cast<Signal>(step.detail) == Signal::Arrive);
}

/// Whether it may stand between a fence and the operation that the fence serves.
bool is_transparent(const Instruction& step, FenceSide side) {
  if (!has_effect(step.op) || step.op == Op::Fence || step.op == Op::InitFence || step.op == Op::Observe ||
      step.op == Op::TensorFence)
    return true;
  if (side == kAcquires) return step.op == Op::AwaitPhase;
  return is_arrival(step) || (step.op == Op::Signal && static_cast<Signal>(step.detail) == Signal::Expect);
}

struct Cover {
  Ordering scope = Ordering::Relaxed;
  uint32_t flags = 0;
};

/// The least among the fences that come first on each path from the instruction: backwards for a release.
Cover cover_of_fences(const Kernel& kernel, BlockId start, size_t offset, FenceSide side, Op fence) {
  const bool backwards = side == kReleases;
  Cover cover{Ordering::Cluster};
  std::vector<bool> seen(kernel.blocks.size());
  const size_t first = backwards ? kernel.blocks[start].body.size() - offset : offset + 1;
  for (std::vector<std::pair<BlockId, size_t>> work{{start, first}}; !work.empty();) {
    auto [id, passed] = work.back();
    work.pop_back();
    const Block& block = kernel.blocks[id];
    bool is_fenced = false;
    for (; passed < block.body.size() && !is_fenced; ++passed) {
      const Instruction& step = kernel[block.body[backwards ? block.body.size() - 1 - passed : passed]];
      if (!is_transparent(step, side)) return {};
      is_fenced = step.op == fence && (step.detail & side) != 0;
      if (is_fenced)
        cover = {std::min(cover.scope, static_cast<Ordering>(step.immediate)),
                 cover.flags | (step.index & kOnlyShared)};
    }
    if (is_fenced) continue;
    std::vector<BlockId> neighbours = backwards ? block.predecessors : block.successors;
    if (neighbours.empty()) return {};
    // A spin loop that has become a wait leaves a branch that is never taken.
    if (const auto known = !backwards && neighbours.size() == 2 ? kernel.constant(block.condition) : std::nullopt)
      neighbours = {neighbours[*known != 0 ? 0 : 1]};
    for (const BlockId next : neighbours) {
      if (!seen[next]) work.emplace_back(next, 0);
      seen[next] = true;
    }
  }
  return cover;
}

}  // namespace

void fold_fences(Kernel& kernel) {
  for (BlockId block = 0; block < kernel.blocks.size(); ++block) {
    for (size_t offset = 0; offset < kernel.blocks[block].body.size(); ++offset) {
      Instruction& step = kernel.instructions[kernel.blocks[block].body[offset]];
      if ((!is_arrival(step) && step.op != Op::AwaitPhase) ||
          static_cast<Ordering>(step.immediate) != Ordering::Relaxed)
        continue;
      const FenceSide side = is_arrival(step) ? kReleases : kAcquires;
      if (cover_of_fences(kernel, block, offset, side, Op::TensorFence).scope != Ordering::Relaxed)
        step.index |= kOrdersTensors;
      const Cover fences = cover_of_fences(kernel, block, offset, side, Op::Fence);
      if (step.op == Op::ClusterArrive && fences.scope != Ordering::Cluster) continue;
      const Ordering own = (step.index & kClusterScope) != 0 ? Ordering::Cluster : Ordering::Block;
      step.immediate = static_cast<int64_t>(std::min(own, fences.scope));
      step.index |= fences.flags;
    }
  }
}

}  // namespace syncprove::ir
