#include "ir/thread_dependence.h"

#include <algorithm>
#include <bit>

namespace syncprove::ir {
namespace {

bool is_full_shuffle(const Kernel& kernel, const Instruction& instruction) {
  return instruction.op == Op::Shuffle && kernel.constant(instruction.operands[2]) == -1;
}

/// The lane bit that `x op shuffle_xor(x, bit)` does not depend on, or 0.
ThreadBits symmetric_bit(const Kernel& kernel, const Instruction& instruction) {
  if (!is_commutative(instruction)) return 0;
  for (const size_t side : {0, 1}) {
    const Instruction& other = kernel[instruction.operands[1 - side]];
    // An inexact sum may be fused with the product that feeds it, in one lane's operand but not in the other's.
    const Instruction& own = kernel[instruction.operands[side]];
    const bool may_fuse = instruction.op == Op::Pure
                              ? own.op == Op::Pure && static_cast<PureKind>(own.detail) == PureKind::FusableProduct
                              : instruction.op == Op::Float && instruction.immediate == 0 && own.op == Op::Float &&
                                    static_cast<FloatOp>(own.detail) == FloatOp::Mul && own.immediate == 0;
    if (!may_fuse && is_full_shuffle(kernel, other) && other.operands[0] == instruction.operands[side] &&
        std::has_single_bit(static_cast<uint64_t>(other.immediate))) {
      return other.immediate;
    }
  }
  return 0;
}

bool loads_one_value(const Instruction& load) {
  const Memory& memory = load.memory;
  return memory.strength == Strength::Weak && !memory.by_warp && !memory.may_change &&
         (memory.space == Space::Shared || memory.space == Space::Global || memory.space == Space::Constant);
}

/// `control` decides which threads run the instruction, and `trips` how often the loops round it turn.
ThreadBits transfer(const Kernel& kernel, const Instruction& instruction, const std::vector<ThreadBits>& of_value,
                    ThreadBits control, ThreadBits trips, bool has_whole_warps) {
  ThreadBits operands = 0;
  for (const ValueId operand : instruction.operands) operands |= of_value[operand];
  if (((operands | control) & kOtherThreadsBit) != 0 && is_exchange(instruction.op))
    return kAllThreadBits | kOtherThreadsBit;
  if ((control & kOtherThreadsBit) != 0) control = kAllThreadBits;
  switch (instruction.op) {
    case Op::Builtin: {
      const auto which = static_cast<Builtin>(instruction.detail);
      return which == Builtin::ThreadIndex || which == Builtin::Lane ? kAllThreadBits : 0;
    }
    case Op::Unknown:
    case Op::Observe:
    case Op::Elect:
    case Op::Signal:
    case Op::PeekPhase:
    case Op::Allocate:
    case Op::Atomic: return kAllThreadBits;
    case Op::Load: return loads_one_value(instruction) ? operands | trips : kAllThreadBits;
    case Op::Barrier: return trips;
    case Op::WarpReduce:
    case Op::Ballot:
      if (kernel.constant(instruction.operands[1]) != -1) return kAllThreadBits;
      return control | (has_whole_warps ? operands & kWarpBit : kWarpBit);
    case Op::Shuffle:
      if (!is_full_shuffle(kernel, instruction)) return kAllThreadBits;
      if (instruction.immediate != 0) return of_value[instruction.operands[0]] | control;
      return (of_value[instruction.operands[0]] & kWarpBit) | of_value[instruction.operands[1]] | control;
    default: return (operands & ~symmetric_bit(kernel, instruction)) | (symmetric_bit(kernel, instruction) & control);
  }
}

/// The branches of a loop that decide whether it goes round again.
std::vector<BlockId> trip_deciders(const ControlFlow& flow, Loop loop) {
  std::vector<BlockId> deciders;
  for (std::vector<BlockId> work{loop.header}; !work.empty();) {
    const BlockId block = work.back();
    work.pop_back();
    for (const BlockId branch : flow.controllers[block]) {
      if (!loop.contains(branch) || std::find(deciders.begin(), deciders.end(), branch) != deciders.end()) continue;
      deciders.push_back(branch);
      work.push_back(branch);
    }
  }
  return deciders;
}

/// The blocks whose branches decide by which edge a block is entered.
Loop edge_deciders(const Kernel& kernel, const ControlFlow& flow, BlockId id) {
  const std::vector<BlockId>& from = kernel.blocks[id].predecessors;
  const auto latches = std::count_if(from.begin(), from.end(), [&](BlockId block) { return block >= id; });
  return {from.size() - latches > 1 ? flow.dominator[id] : id, latches > 1 ? flow.loop_end[id] : id};
}

/// Whether all ways from a branch meet again before a block, so that it does not decide how that is entered.
bool rejoins_before(const Kernel& kernel, const ControlFlow& flow, BlockId branch, BlockId id) {
  const BlockId join = flow.post_dominator[branch];
  if (join <= branch || join >= id) return false;
  return std::all_of(kernel.blocks.begin() + branch, kernel.blocks.begin() + join, [&](const Block& block) {
    return std::ranges::all_of(block.successors, [&](BlockId next) { return next >= branch && next <= join; });
  });
}

/// Marks all that can be reached from the blocks in `work`, those included, by way of `neighbours`.
template <class Neighbours>
std::vector<bool> reach(const Kernel& kernel, std::vector<BlockId> work, Neighbours neighbours) {
  std::vector<bool> reached(kernel.blocks.size());
  while (!work.empty()) {
    const BlockId block = work.back();
    work.pop_back();
    if (reached[block]) continue;
    reached[block] = true;
    work.insert(work.end(), neighbours(block).begin(), neighbours(block).end());
  }
  return reached;
}

/// Barriers and exchanges pair up by count, and not by instruction. So threads that differ in how many they pass may
/// run a later instruction at different moments: on both sides of a write, or with different partners.
class Skew {
 public:
  Skew(const Kernel& kernel, const ControlFlow& flow, bool (*meets)(Op))
      : kernel_(kernel), skewed_(kernel.blocks.size()) {
    std::vector<BlockId> deciders;
    for (BlockId id = 0; id < kernel.blocks.size(); ++id) {
      for (const ValueId step : kernel.blocks[id].body) {
        if (!meets(kernel[step].op)) continue;
        deciders.insert(deciders.end(), flow.controllers[id].begin(), flow.controllers[id].end());
        // A shuffle under a guard.
        if (kernel[step].op == Op::Shuffle && kernel[kernel[step].operands[2]].op == Op::Select) mark(id, id);
      }
    }
    undecided_ = reach(
        kernel, std::move(deciders), [&](BlockId id) -> const auto& { return flow.controllers[id]; });
  }

  /// Notes that threads may disagree on a block's branch. Returns whether that is news.
  bool diverge_at(BlockId id) {
    if (!undecided_[id]) return false;
    undecided_[id] = false;
    mark(kernel_.blocks[id].successors[0], kernel_.blocks[id].successors[1]);
    return true;
  }

  ThreadBits at(BlockId id) const { return skewed_[id] ? kAllThreadBits : 0; }

 private:
  void mark(BlockId one_way, BlockId other_way) {
    const auto successors = [&](BlockId id) -> const auto& { return kernel_.blocks[id].successors; };
    const std::vector<bool> one = reach(kernel_, {one_way}, successors),
                            other = reach(kernel_, {other_way}, successors);
    for (BlockId id = 0; id < skewed_.size(); ++id) skewed_[id] = skewed_[id] || (one[id] && other[id]);
  }

  const Kernel& kernel_;
  std::vector<bool> skewed_;
  std::vector<bool> undecided_;  ///< By block: its branch decides whether threads meet, and has so far been uniform
};

}  // namespace

ThreadDependence::ThreadDependence(const Kernel& kernel, const ControlFlow& flow, const std::vector<bool>& agreeing,
                                   const std::vector<bool>& of_lane)
    : of_value(kernel.instructions.size()), of_block(kernel.blocks.size()) {
  bool changed = true;
  const auto add = [&](ThreadBits& to, ThreadBits bits) {
    changed |= (bits & ~to) != 0;
    to |= bits;
  };
  const auto of_branch = [&](BlockId id) -> ThreadBits {
    const ValueId condition = kernel.blocks[id].condition;
    return condition == kNone ? 0 : of_value[condition];
  };
  // Threads that leave a loop at different times take different values with them.
  std::vector<ThreadBits> trips(kernel.blocks.size(), flow.irreducible_at == kNone ? 0 : kAllThreadBits);
  Skew in_memory(kernel, flow, orders_threads), in_exchanges(kernel, flow, is_exchange);
  while (changed) {
    changed = false;
    for (BlockId id = 0; id < kernel.blocks.size(); ++id) {
      const Block& block = kernel.blocks[id];
      for (const BlockId controller : flow.controllers[id])
        add(of_block[id], of_block[controller] | of_branch(controller));
      if (flow.is_header(id)) {
        ThreadBits deciding = 0;
        for (const BlockId branch : trip_deciders(flow, flow.loop_at(id))) deciding |= of_branch(branch);
        for (BlockId inside = id; inside < flow.loop_end[id]; ++inside) add(trips[inside], deciding);
      }
      ThreadBits arrival = trips[id];
      const Loop deciders = block.phis.empty() ? Loop() : edge_deciders(kernel, flow, id);
      for (BlockId branch = deciders.header; branch < deciders.end; ++branch) {
        if (of_branch(branch) != 0 && !rejoins_before(kernel, flow, branch, id)) arrival |= of_branch(branch);
      }
      for (const ValueId phi : block.phis)
        add(of_value[phi], arrival | transfer(kernel, kernel[phi], of_value, 0, 0, false));
      for (const ValueId step : block.body) {
        const bool agrees = !agreeing.empty() && agreeing[step];
        const ThreadBits bits = transfer(kernel, kernel[step], of_value, of_block[id] | in_exchanges.at(id),
                                         trips[id] | in_memory.at(id), !of_lane.empty());
        add(of_value[step], agrees ? kOtherThreadsBit : !of_lane.empty() && of_lane[step] ? bits & ~kWarpBit : bits);
      }
      if (of_branch(id) != 0) changed |= in_memory.diverge_at(id);
      if ((of_branch(id) & ~kWarpBit) != 0) changed |= in_exchanges.diverge_at(id);
    }
  }
}

}  // namespace syncprove::ir
