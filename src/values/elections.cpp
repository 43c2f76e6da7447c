#include "values/elections.h"

#include <bit>

namespace syncprove::values {
namespace {

using ir::Op;
using ir::ValueId;

constexpr unsigned kLanesPerClass = 3;

/// What a value, or whether a block runs, can depend on.
using Sources = uint8_t;
constexpr Sources kLane = 1, kElection = 2, kBoth = kLane | kElection;

bool is_builtin(const ir::Instruction& step, ir::Builtin which) {
  return step.op == Op::Builtin && static_cast<ir::Builtin>(step.detail) == which;
}

/// By value: what each thread holds, if that follows from its number alone; else nothing.
std::vector<std::vector<int64_t>> tabulate(const ir::Kernel& kernel, const Slice& slice, ir::Shape block) {
  std::vector<std::vector<int64_t>> tables(kernel.instructions.size());
  std::vector<int64_t> operands;
  const auto in_thread = [&](const ir::Instruction& step, unsigned thread) -> std::optional<int64_t> {
    if (is_builtin(step, ir::Builtin::ThreadIndex)) return block.coordinate(thread, step.index);
    if (is_builtin(step, ir::Builtin::BlockSize)) return block.extent[step.index];
    if (is_builtin(step, ir::Builtin::Lane)) return thread % ir::kWarpSize;
    if (!ir::is_arithmetic(step.op)) return std::nullopt;
    operands.clear();
    for (const ValueId id : step.operands) {
      const std::optional<int64_t> known = tables[id].empty() ? kernel.constant(id) : tables[id][thread];
      if (!known) return std::nullopt;
      operands.push_back(*known);
    }
    return ir::evaluate(step, operands);
  };
  const auto fill = [&](ValueId id) {
    for (unsigned thread = 0; slice.contains(id) && thread < block.threads(); ++thread) {
      const std::optional<int64_t> value = in_thread(kernel[id], thread);
      if (!value) return tables[id].clear();
      tables[id].push_back(*value);
    }
  };
  for (ValueId id = 0; id < tables.size(); ++id) {
    if (slice.block_of[id] == ir::kNone) fill(id);
  }
  for (const ir::Block& one : kernel.blocks) std::ranges::for_each(one.body, fill);
  return tables;
}

/// Follows data and control from the lane's number and from elections.
class Dependence {
 public:
  Dependence(const ir::Kernel& kernel, const ir::ControlFlow& flow, const Slice& slice, ir::Shape block)
      : kernel_(kernel), slice_(slice), of_value_(kernel.instructions.size()), of_block_(kernel.blocks.size()) {
    for (const std::vector<int64_t>& table : tabulate(kernel, slice, block)) {
      is_tabulated_.push_back(!table.empty());
      for (size_t thread = 0; thread < table.size(); ++thread)
        of_value_[is_tabulated_.size() - 1] |= table[thread] != table[thread - thread % ir::kWarpSize] ? kLane : 0;
    }
    while (std::exchange(has_changed_, false)) {
      for (ir::BlockId id = 0; id < kernel.blocks.size(); ++id) visit(id, flow);
    }
  }

  Sources of(ValueId id) const { return of_value_[id]; }
  /// Which lanes take part in an election does not depend on its outcome.
  Sources of_event(ValueId id) const {
    return kernel_[id].op == Op::Elect ? of_block_[slice_.block_of[id]] | of_operands(id) : of(id);
  }
  Sources of_exit(ir::BlockId id) const {
    const ValueId condition = kernel_.blocks[id].condition;
    return of_block_[id] | (condition != ir::kNone ? of_value_[condition] : 0);
  }

 private:
  void add(Sources& to, Sources more) {
    has_changed_ |= (more & ~to) != 0;
    to |= more;
  }

  void visit(ir::BlockId id, const ir::ControlFlow& flow) {
    const ir::Block& block = kernel_.blocks[id];
    for (const ir::BlockId controller : flow.controllers[id]) add(of_block_[id], of_exit(controller));
    for (const ValueId phi : block.phis) {
      add(of_value_[phi], of_operands(phi));
      for (const ir::BlockId from : block.predecessors) add(of_value_[phi], of_exit(from));
    }
    for (const ValueId step : block.body) {
      if (!is_tabulated_[step]) add(of_value_[step], of_block_[id] | of_step(step));
    }
  }

  Sources of_operands(ValueId id) const {
    Sources all = 0;
    for (const ValueId operand : slice_.operands_read(kernel_, id)) all |= of_value_[operand];
    return all;
  }

  Sources of_step(ValueId id) const {
    const ir::Instruction& step = kernel_[id];
    const auto is_whole_warp = [&] { return kernel_.constant(step.operands.back()) == -1; };
    const auto is_choice = [&](size_t side) {
      return kernel_[step.operands[side]].op == Op::Elect &&
             kernel_.constant(kernel_[step.operands[side]].operands[0]) == -1 &&
             is_builtin(kernel_[step.operands[1 - side]], ir::Builtin::Lane);
    };
    if (step.op == Op::Eq && (is_choice(0) || is_choice(1)))
      return kElection | of_block_[slice_.block_of[step.operands[is_choice(0) ? 0 : 1]]];
    if (step.op == Op::Elect) return kBoth;
    const Sources all = of_operands(id);
    const bool names_lanes =
        step.op == Op::Ballot || ((step.op == Op::Observe || step.op == Op::Unknown) && step.detail != 0);
    if (!ir::is_exchange(step.op) && !names_lanes) return all;
    // What lanes tell each other of an election may say who won.
    if ((all & kElection) != 0) return kBoth;
    if (step.op == Op::Shuffle && is_whole_warp()) return step.immediate != 0 ? kLane : of_value_[step.operands[1]];
    return ir::is_exchange(step.op) && is_whole_warp() ? 0 : kLane;
  }

  const ir::Kernel& kernel_;
  const Slice& slice_;
  std::vector<bool> is_tabulated_;
  std::vector<Sources> of_value_, of_block_;
  bool has_changed_ = true;
};

/// For each lane, the lowest one of its class. Nothing if the kernel may tell any two choices apart.
std::optional<std::array<unsigned, ir::kWarpSize>> classes_of_lanes(const ir::Kernel& kernel,
                                                                    const Dependence& dependence,
                                                                    const EventGraph& graph, domain::Algebra& algebra) {
  for (ir::BlockId id = 0; id < kernel.blocks.size(); ++id) {
    const auto is_mixed = [&](ValueId step) { return ir::has_effect(kernel[step].op) && dependence.of(step) == kBoth; };
    const ir::Block& block = kernel.blocks[id];
    const bool leaves_by_election =
        block.exit == ir::Block::Exit::Return && dependence.of_exit(id) != 0 && dependence.of_exit(id) != kLane;
    if (leaves_by_election || std::ranges::any_of(block.body, is_mixed)) return std::nullopt;
  }
  std::set<uint32_t> masks;
  std::set<std::pair<ValueId, uint32_t>> seen;
  for (const Event& event : graph.events) {
    if (event.guard == nullptr || !seen.emplace(event.instruction, event.guard->id).second) continue;
    const Sources sources = event.instruction != ir::kNone ? dependence.of_event(event.instruction) : 0;
    const bool is_elected = (sources & kElection) != 0;
    // A plain access orders nothing, and the end of a phase is nobody's deed.
    if (!is_elected && (event.kind == Event::Kind::Access || event.kind == Event::Kind::Complete)) continue;
    if (!is_elected && !event.guard->is_concrete() && event.guard->level == Level::Thread) return std::nullopt;
    if (event.kind == Event::Kind::WarpBarrier && !event.members.is(-1)) return std::nullopt;
    const LaneMask& lanes = algebra.possible_lanes(event.guard);
    for (unsigned warp = 0; warp < LaneMask::kWarps; ++warp) {
      // The winner of another election would lose what only the losers do.
      if (is_elected && lanes.warp(warp) > 1) return std::nullopt;
      if (!is_elected && sources != 0) masks.insert(lanes.warp(warp));
      if (event.instruction == ir::kNone) masks.insert(lanes.warp(warp));
    }
  }
  std::array<unsigned, ir::kWarpSize> lowest{};
  for (unsigned lane = 0; lane < ir::kWarpSize; ++lane) {
    const auto tells_apart = [&](uint32_t mask) { return ((mask >> lane ^ mask >> lowest[lane]) & 1) != 0; };
    while (std::ranges::any_of(masks, tells_apart)) ++lowest[lane];
  }
  return lowest;
}

bool elects_by_one_mask(const ir::Kernel& kernel, const Slice& slice, ir::Shape block) {
  const auto tables = tabulate(kernel, slice, block);
  std::set<uint32_t> masks;
  for (ValueId id = 0; id < tables.size(); ++id) {
    if (kernel[id].op != Op::Elect || !slice.contains(id)) continue;
    const ValueId mask = kernel[id].operands[0];
    const std::optional<int64_t> constant = kernel.constant(mask);
    if (!constant && tables[mask].empty()) return false;
    if (constant) masks.insert(*constant);
    masks.insert(tables[mask].begin(), tables[mask].end());
  }
  return std::ranges::count_if(masks, [](uint32_t mask) { return std::popcount(mask) > 1; }) <= 1;
}

}  // namespace

std::optional<std::vector<unsigned>> other_elections(const ir::Kernel& kernel, const ir::ControlFlow& flow,
                                                     const Slice& slice, ir::Shape block, const EventGraph& graph,
                                                     domain::Algebra& algebra) {
  if (!elects_by_one_mask(kernel, slice, block)) return std::nullopt;
  const auto classes = block.threads() % ir::kWarpSize == 0
                           ? classes_of_lanes(kernel, Dependence(kernel, flow, slice, block), graph, algebra)
                           : std::nullopt;
  std::array<unsigned, ir::kWarpSize> taken{1};
  std::vector<unsigned> others;
  for (unsigned lane = 1; lane < ir::kWarpSize; ++lane) {
    if (!classes || taken[(*classes)[lane]]++ < kLanesPerClass) others.push_back(lane);
  }
  return others;
}

}  // namespace syncprove::values
