#include "global/paths.h"

#include <algorithm>

#include "ir/effects.h"

namespace syncprove::global {

using ir::BlockId;
using ir::ValueId;
using values::Event;

Paths::Paths(const Source& source)
    : block_of(source.uniformity.block_of),
      source_(source),
      offset_of_(block_of.size()),
      thread_functions_(
          values::Agreement(source.kernel, source.flow, source.launch.block, source.algebra.pool()).thread_functions()),
      is_barrier_(block_of.size()),
      sole_threads_(block_of.size()) {
  for (const ir::Block& block : source.kernel.blocks) {
    for (uint32_t offset = 0; offset < block.body.size(); ++offset) offset_of_[block.body[offset]] = offset;
  }
  Marks is_partial(block_of.size());
  bool are_matched = false;
  std::map<ValueId, domain::LaneMask> threads;
  for (const Event& event : source.graph.events) {
    if (event.kind == Event::Kind::Access)
      threads[event.instruction] = threads[event.instruction] | source.algebra.possible_lanes(event.guard);
    if (event.kind != Event::Kind::Barrier) continue;
    is_partial[event.instruction] = is_partial[event.instruction] || !event.guard->is(1);
    is_barrier_[event.instruction] = !is_partial[event.instruction];
    are_matched |= event.number == ir::kNone;
  }
  if (are_matched) is_barrier_.assign(block_of.size(), false);
  for (const auto& [access, lanes] : threads) {
    if (lanes.empty()) continue;
    const unsigned first = lanes.front();
    if (lanes.where([&](unsigned thread) { return thread != first; }).empty()) sole_threads_[access] = first;
  }
}

bool Paths::may_take(BlockId block, size_t side, std::optional<unsigned> thread) const {
  const ValueId condition = source_.kernel.blocks[block].condition;
  if (!thread || condition == ir::kNone || !thread_functions_[condition]) return true;
  return ((*thread_functions_[condition])[*thread] != 0) == (side == 0);
}

ValueId Paths::chosen(ValueId id, std::optional<unsigned> thread) const {
  const ir::Instruction& step = source_.kernel[id];
  if (thread && step.op == ir::Op::Select && thread_functions_[step.operands[0]])
    return step.operands[(*thread_functions_[step.operands[0]])[*thread] != 0 ? 1 : 2];
  if (step.op != ir::Op::Phi || source_.flow.is_header(block_of[id])) return id;
  std::vector<ValueId> possible;
  for (size_t i = 0; const BlockId from : source_.kernel.blocks[block_of[id]].predecessors) {
    if (may_take(from, source_.kernel.blocks[from].successors[0] == block_of[id] ? 0 : 1, thread))
      possible.push_back(step.operands[i]);
    ++i;
  }
  return possible.size() == 1 ? possible[0] : id;
}

bool Paths::is_enabled(ValueId access, std::optional<unsigned> thread) const {
  const ValueId guard = source_.kernel[access].operands[1];
  return source_.kernel.constant(guard) == 1 ||
         (thread && thread_functions_[guard] && (*thread_functions_[guard])[*thread] != 0);
}

Paths::Spread Paths::spread(const Route& route, const Stop& stops) const {
  const ir::Kernel& kernel = source_.kernel;
  const bool forwards = route.forwards;
  Spread result{Marks(block_of.size()), Marks(kernel.blocks.size())};
  // A block, and how many of its instructions lie behind.
  std::vector<std::pair<BlockId, size_t>> work;
  for (const BlockId id : route.blocks) work.emplace_back(id, 0);
  for (const ValueId id : route.starts)
    work.emplace_back(block_of[id],
                      forwards ? offset_of_[id] + 1 : kernel.blocks[block_of[id]].body.size() - offset_of_[id]);
  for (Marks is_entered(kernel.blocks.size()); !work.empty();) {
    auto [id, passed] = work.back();
    work.pop_back();
    const ir::Block& block = kernel.blocks[id];
    bool is_stopped = false;
    for (; passed < block.body.size() && !is_stopped; ++passed) {
      const ValueId step = block.body[forwards ? passed : block.body.size() - 1 - passed];
      result.reached[step] = true;
      is_stopped = stops(step);
    }
    if (is_stopped) continue;
    result.is_left[id] = true;
    result.meets_end |= forwards ? block.exit == ir::Block::Exit::Return : id == kEntry;
    for (const BlockId other : forwards ? block.successors : block.predecessors) {
      const BlockId from = forwards ? id : other, to = forwards ? other : id;
      if (to == route.cut || is_entered[other] ||
          !may_take(from, kernel.blocks[from].successors[0] == to ? 0 : 1, route.thread))
        continue;
      is_entered[other] = true;
      work.emplace_back(other, 0);
    }
  }
  return result;
}

std::vector<ValueId> Paths::barriers_among(const Marks& marks) const {
  std::vector<ValueId> barriers;
  for (ValueId id = 0; id < marks.size(); ++id) {
    if (marks[id] && is_barrier(id)) barriers.push_back(id);
  }
  return barriers;
}

Marks Paths::beside(std::span<const ValueId> accesses, std::optional<unsigned> thread, BlockId cut) const {
  const Spread before = spread_to_barriers({.starts = accesses, .forwards = false, .thread = thread});
  std::vector<BlockId> blocks;
  if (before.meets_end) blocks.push_back(kEntry);
  if (cut != ir::kNone && before.is_left[cut]) blocks.push_back(cut);
  Marks marks = spread_to_barriers({.starts = barriers_among(before.reached), .blocks = blocks, .cut = cut}).reached;
  const Marks earlier = spread_to_barriers({.starts = accesses, .forwards = false}).reached;
  for (ValueId id = 0; id < marks.size(); ++id) marks[id] = marks[id] || earlier[id];
  return marks;
}

std::optional<std::vector<ValueId>> Paths::next_barriers(ValueId id, bool forwards) const {
  const Spread near = spread_to_barriers({.starts = {&id, 1}, .forwards = forwards});
  std::vector<ValueId> barriers = barriers_among(near.reached);
  return near.meets_end || barriers.empty() ? std::nullopt : std::optional(std::move(barriers));
}

std::optional<unsigned> Paths::sole_thread(std::span<const ValueId> accesses) const {
  const std::optional<unsigned> first = accesses.empty() ? std::nullopt : sole_thread(accesses[0]);
  return std::ranges::all_of(accesses, [&](ValueId id) { return sole_thread(id) == first; }) ? first : std::nullopt;
}

bool Paths::is_run_by_all_blocks(ValueId id) const {
  const auto is_alike = [&](ValueId condition) {
    return !source_.uniformity.varies[condition] || thread_functions_[condition];
  };
  return (!ir::is_access(source_.kernel[id].op) || is_alike(source_.kernel[id].operands[1])) &&
         std::ranges::all_of(source_.flow.all_controllers({block_of[id]}),
                             [&](BlockId branch) { return is_alike(source_.kernel.blocks[branch].condition); });
}

}  // namespace syncprove::global
