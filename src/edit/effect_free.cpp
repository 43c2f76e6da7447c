#include "edit/effect_free.h"

#include <algorithm>
#include <functional>
#include <set>

#include "ir/async.h"
#include "ir/thread_dependence.h"

namespace syncprove::edit {
namespace {

using ir::BlockId;
using ir::Instruction;
using ir::Kernel;
using ir::Op;

constexpr unsigned kBitsPerLoopLevel = 6;
constexpr unsigned kDeepestPricedLevel = 6;

bool has_memory_effect(const Instruction& instruction) {
  const ir::Space space = instruction.memory.space;
  if (ir::is_access(instruction.op)) {
    return space == ir::Space::Shared || space == ir::Space::Global || space == ir::Space::Generic;
  }
  return instruction.op == Op::Fence || instruction.op == Op::Wait || instruction.op == Op::Observe ||
         instruction.op == Op::Unsupported || (ir::has_effect(instruction.op) && ir::is_specialised(instruction.op));
}

/// By sync point: whether some path leads from an instruction of interest to the barrier (or, backwards, from the
/// barrier to one) with no other barrier between. Those that are `gone` do not count.
std::vector<bool> find_neighbours(const Kernel& kernel, bool backwards, const std::vector<Idle>& gone,
                                  const std::function<bool(const Instruction&, BlockId)>& is_of_interest) {
  std::vector<bool> result(kernel.sync_points.size()), entered(kernel.blocks.size());
  std::vector<BlockId> work(kernel.blocks.size());
  for (BlockId id = 0; id < work.size(); ++id) work[id] = id;
  while (!work.empty()) {
    const BlockId id = work.back();
    const ir::Block& block = kernel.blocks[id];
    bool pending = entered[id];
    work.pop_back();
    for (size_t i = 0; i < block.body.size(); ++i) {
      const Instruction& step = kernel[block.body[backwards ? block.body.size() - 1 - i : i]];
      pending |= is_of_interest(step, id);
      if (step.op != Op::Barrier || gone[step.index] != Idle::No) continue;
      if (pending) result[step.index] = true;
      // One with a count may be for only some of the threads.
      pending = pending && kernel.constant(step.operands[1]) != 0;
    }
    for (const BlockId next : backwards ? block.predecessors : block.successors) {
      if (!pending || entered[next]) continue;
      entered[next] = true;
      work.push_back(next);
    }
  }
  return result;
}

/// How far threads can differ in the barriers that they reach.
enum class Divergence : uint8_t { None, EarlyExit, Any };

Divergence barrier_divergence(const Kernel& kernel, const ir::ControlFlow& flow) {
  std::vector<bool> has_barrier(kernel.blocks.size());
  for (BlockId id = 0; id < has_barrier.size(); ++id) {
    for (const ir::ValueId step : kernel.blocks[id].body) {
      const Instruction& instruction = kernel[step];
      // What is not modelled may be a barrier itself, and pair up with ours.
      if (instruction.op == Op::Unsupported) has_barrier[id] = true;
      if (instruction.op == Op::BarrierArrive) return Divergence::Any;
      if (instruction.op != Op::Barrier) continue;
      if (kernel.constant(instruction.operands[0]) != 0 || kernel.constant(instruction.operands[1]) != 0)
        return Divergence::Any;
      has_barrier[id] = true;
    }
  }
  const ir::ThreadDependence dependence(kernel, flow);
  const std::vector<bool> reaches = ir::can_reach(kernel, has_barrier);
  Divergence divergence = Divergence::None;
  std::vector<BlockId> meeting;
  for (BlockId id = 0; id < has_barrier.size(); ++id) {
    if (has_barrier[id]) meeting.push_back(id);
  }
  for (const BlockId branch : flow.all_controllers(std::move(meeting))) {
    const ir::Block& fork = kernel.blocks[branch];
    if (dependence.of_value[fork.condition] == 0) continue;
    if (reaches[fork.successors[0]] && reaches[fork.successors[1]]) return Divergence::Any;
    divergence = Divergence::EarlyExit;
  }
  return divergence;
}

/// The plain loads in a loop that read the same address in each trip, and on which an exit depends.
std::set<ir::ValueId> polled_loads(const Kernel& kernel, ir::Loop loop, const std::vector<BlockId>& block_of) {
  const auto sources_in_loop = [&](std::vector<ir::ValueId> work) {
    std::set<ir::ValueId> seen;
    while (!work.empty()) {
      const ir::ValueId id = work.back();
      work.pop_back();
      if (id == ir::kNone || !loop.contains(block_of[id]) || !seen.insert(id).second) continue;
      work.insert(work.end(), kernel[id].operands.begin(), kernel[id].operands.end());
    }
    return seen;
  };
  std::vector<ir::ValueId> exits;
  for (BlockId id = loop.header; id < loop.end; ++id) {
    const ir::Block& block = kernel.blocks[id];
    if (!std::ranges::all_of(block.successors, [&](BlockId next) { return loop.contains(next); }))
      exits.push_back(block.condition);
  }
  std::set<ir::ValueId> loads = sources_in_loop(std::move(exits));
  std::erase_if(loads, [&](ir::ValueId id) {
    const Instruction& load = kernel[id];
    return load.op != Op::Load || load.memory.strength != ir::Strength::Weak || !has_memory_effect(load) ||
           std::ranges::any_of(sources_in_loop(load.operands),
                               [&](ir::ValueId part) { return kernel[part].op == Op::Phi; });
  });
  return loads;
}

/// Without a barrier in the loop, a compiler may load such a word once and then spin for ever.
void pin_polling_loops(const Kernel& kernel, const ir::ControlFlow& flow, std::vector<std::string>& reasons) {
  const std::vector<BlockId> block_of = ir::blocks_of_values(kernel);
  for (BlockId header = 0; header < kernel.blocks.size(); ++header) {
    if (!flow.is_header(header)) continue;
    const ir::Loop loop = flow.loop_at(header);
    const std::set<ir::ValueId> loads = polled_loads(kernel, loop, block_of);
    if (loads.empty()) continue;
    const std::vector<bool> before =
        find_neighbours(kernel, true, std::vector<Idle>(reasons.size()), [&](const Instruction& step, BlockId) {
          return loads.contains(static_cast<ir::ValueId>(&step - kernel.instructions.data()));
        });
    for (BlockId id = loop.header; id < loop.end; ++id) {
      for (const ir::ValueId step : kernel.blocks[id].body) {
        if (kernel[step].op == Op::Barrier && before[kernel[step].index])
          reasons[kernel[step].index] = "it makes the compiler load again the word that ends its loop";
      }
    }
  }
}

}  // namespace

std::vector<std::string> pinned_reasons(const Kernel& kernel, const ir::ControlFlow& flow) {
  std::vector<std::string> reasons;
  reasons.reserve(kernel.sync_points.size());
  for (const ir::SyncPoint& point : kernel.sync_points) reasons.push_back(point.pinned);
  const auto pin = [&](bool backwards, const char* reason, const auto& is_of_interest) {
    const std::vector<bool> beside =
        find_neighbours(kernel, backwards, std::vector<Idle>(reasons.size()), is_of_interest);
    for (size_t point = 0; point < reasons.size(); ++point) {
      if (beside[point]) reasons[point] = reason;
    }
  };
  for (const bool backwards : {false, true}) {
    pin(backwards, "it is next to a clock read, a print or something else that depends on timing or convergence",
        [](const Instruction& step, BlockId) { return step.op == Op::Observe; });
  }
  pin(false, "it may pass on a wait for earlier grids",
      [](const Instruction& step, BlockId) { return step.op == Op::Fence && (step.index & ir::kAwaitsGrids) != 0; });
  const bool stores_asynchronously = std::ranges::any_of(kernel.instructions, [](const Instruction& step) {
    return step.op == Op::BulkCopy && ir::BulkCopy(step).route == ir::BulkCopy::Route::Value;
  });
  for (const bool backwards : {false, true}) {
    pin(backwards, "it is next to a proxy fence that may be for an asynchronous store",
        [&](const Instruction& step, BlockId) { return stores_asynchronously && step.op == Op::ProxyFence; });
  }
  pin_polling_loops(kernel, flow, reasons);
  // The analysis does not follow a path that ends in a trap, but an error report on it should stay right.
  const std::vector<bool> traps = ir::always_traps(kernel);
  constexpr const char* kBeforeTrap = "code on the way to a trap may rely on it";
  bool reports_error = false;
  pin(true, kBeforeTrap, [&](const Instruction& step, BlockId block) {
    const bool reports = traps[block] && has_memory_effect(step);
    reports_error |= reports;
    return reports;
  });
  for (size_t point = 0; reports_error && point < reasons.size(); ++point) {
    if (kernel.sync_points[point].kind == ir::SyncPoint::Kind::Wait) reasons[point] = kBeforeTrap;
  }
  return reasons;
}

std::vector<uint64_t> sync_weights(const Kernel& kernel, const ir::ControlFlow& flow) {
  std::vector<uint64_t> weights(kernel.sync_points.size());
  for (BlockId id = 0; id < kernel.blocks.size(); ++id) {
    for (const ir::ValueId step : kernel.blocks[id].body) {
      if (kernel[step].op != Op::Barrier && kernel[step].op != Op::Wait) continue;
      weights[kernel[step].index] += uint64_t{1}
                                     << (kBitsPerLoopLevel * std::min(flow.loop_depth[id], kDeepestPricedLevel));
    }
  }
  return weights;
}

std::vector<Idle> find_idle_barriers(const Kernel& kernel, const ir::ControlFlow& flow) {
  const size_t points = kernel.sync_points.size();
  std::vector<Idle> best(points);
  const Divergence divergence = flow.irreducible_at != ir::kNone ? Divergence::Any : barrier_divergence(kernel, flow);
  if (divergence == Divergence::Any) return best;
  const std::vector<std::string> pinned = pinned_reasons(kernel, flow);
  const std::vector<uint64_t> weights = sync_weights(kernel, flow);
  uint64_t best_gain = 0;
  for (const bool backwards_first : {false, true}) {
    std::vector<Idle> gone(points);
    uint64_t gain = 0;
    for (const bool backwards : {backwards_first, !backwards_first}) {
      // A thread that exits early needs the last barrier that it passes, however quiet things are after it.
      if (backwards && divergence == Divergence::EarlyExit) continue;
      const std::vector<bool> needed = find_neighbours(
          kernel, backwards, gone, [](const Instruction& step, BlockId) { return has_memory_effect(step); });
      for (size_t point = 0; point < points; ++point) {
        const bool editable = kernel.sync_points[point].kind == ir::SyncPoint::Kind::Barrier && pinned[point].empty() &&
                              weights[point] > 0;
        if (!editable || needed[point] || gone[point] != Idle::No) continue;
        gone[point] = backwards ? Idle::NothingAfter : Idle::NothingBefore;
        gain += weights[point];
      }
    }
    if (gain <= best_gain) continue;
    best_gain = gain;
    best = std::move(gone);
  }
  return best;
}

}  // namespace syncprove::edit
