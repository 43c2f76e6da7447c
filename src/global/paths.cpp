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
      is_barrier_(block_of.size()) {
  for (const ir::Block& block : source.kernel.blocks) {
    for (uint32_t offset = 0; offset < block.body.size(); ++offset) offset_of_[block.body[offset]] = offset;
  }
  Marks is_partial(block_of.size());
  bool are_matched = false;
  for (const Event& event : source.graph.events) {
    if (event.kind == Event::Kind::Access)
      threads_[event.instruction] = threads_[event.instruction] | source.algebra.possible_lanes(event.guard);
    if (event.kind != Event::Kind::Barrier) continue;
    is_partial[event.instruction] = is_partial[event.instruction] || !event.guard->is(1);
    is_barrier_[event.instruction] = !is_partial[event.instruction];
    are_matched |= event.number == ir::kNone;
  }
  if (are_matched) is_barrier_.assign(block_of.size(), false);
}

bool Paths::may_take(BlockId block, size_t side, std::optional<unsigned> thread) const {
  const ValueId condition = source_.kernel.blocks[block].condition;
  if (!thread || condition == ir::kNone || !thread_functions_[condition]) return true;
  return ((*thread_functions_[condition])[*thread] != 0) == (side == 0);
}

bool Paths::is_enabled(ValueId access, std::optional<unsigned> thread) const {
  const ValueId guard = source_.kernel[access].operands[1];
  return source_.kernel.constant(guard) == 1 ||
         (thread && thread_functions_[guard] && (*thread_functions_[guard])[*thread] != 0);
}

Paths::Spread Paths::spread(std::span<const ValueId> starts, bool forwards, const Stop& stops,
                            std::optional<unsigned> thread) const {
  const ir::Kernel& kernel = source_.kernel;
  Spread result{Marks(block_of.size())};
  // A block, and how many of its instructions lie behind.
  std::vector<std::pair<BlockId, size_t>> work(starts.empty() && forwards ? 1 : 0);
  for (const ValueId id : starts)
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
    result.meets_end |= forwards ? block.exit == ir::Block::Exit::Return : id == 0;
    const std::vector<BlockId>& others = forwards ? block.successors : block.predecessors;
    for (size_t i = 0; i < others.size(); ++i) {
      const bool is_taken = forwards
                                ? may_take(id, i, thread)
                                : may_take(others[i], kernel.blocks[others[i]].successors[0] == id ? 0 : 1, thread);
      if (!is_taken || is_entered[others[i]]) continue;
      is_entered[others[i]] = true;
      work.emplace_back(others[i], 0);
    }
  }
  return result;
}

std::optional<std::vector<ValueId>> Paths::next_barriers(ValueId id, bool forwards) const {
  const Spread near = spread({&id, 1}, forwards, [&](ValueId step) { return is_barrier(step); });
  std::vector<ValueId> barriers;
  for (ValueId step = 0; step < near.reached.size(); ++step) {
    if (near.reached[step] && is_barrier(step)) barriers.push_back(step);
  }
  return near.meets_end || barriers.empty() ? std::nullopt : std::optional(std::move(barriers));
}

std::optional<unsigned> Paths::sole_thread(ValueId access) const {
  const auto found = threads_.find(access);
  if (found == threads_.end() || found->second.empty()) return std::nullopt;
  const unsigned first = found->second.front();
  return found->second.where([&](unsigned thread) { return thread != first; }).empty() ? std::optional(first)
                                                                                       : std::nullopt;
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
