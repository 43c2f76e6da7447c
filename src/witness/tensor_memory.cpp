#include "witness/tensor_memory.h"

namespace syncprove::witness {
namespace {

/// Bands are laid out one after another, far from any other memory.
constexpr uint64_t kTensorBegin = uint64_t{0x7b} << 48;

}  // namespace

Progress TensorMemory::fail(ProtocolFault::Kind kind, Actor actor) {
  rendezvous_.report(kind, {actor});
  return Progress::Stuck;
}

Progress TensorMemory::run(Executor& executor, Actor actor) {
  const ir::Instruction& step = executor.kernel()[actor.instruction];
  const bool by_warp =
      step.op == ir::Op::TensorAccess ? ir::is_by_warp(ir::use_of(step)) : step.op != ir::Op::OperandRead;
  if (by_warp && actor.thread % ir::kWarpSize != 0) return Progress::Done;
  if (step.op == ir::Op::Relinquish) {
    blocks_[actor.block].permit = 0;
    return Progress::Done;
  }
  const int64_t first = executor.get(step.operands[0], actor.thread);
  const int64_t second = step.operands.size() > 1 ? executor.get(step.operands[1], actor.thread) : 0;
  if (is_unknown(first) || is_unknown(second) || (ir::is_for_pair(step) && (actor.block ^ 1) >= blocks_.size()))
    return Progress::Stuck;
  switch (step.op) {
    case ir::Op::Allocate: return allocate(executor, actor, first);
    case ir::Op::Free: return free(executor, actor, first, second);
    case ir::Op::TensorAccess: return access(executor, actor, first, second);
    default: return read_operand(executor, actor, first, second);
  }
}

Progress TensorMemory::allocate(Executor& executor, Actor actor, int64_t columns) {
  Block& block = blocks_[actor.block];
  if (!ir::is_allocation_size(columns) || columns > block.permit)
    return fail(ProtocolFault::Kind::BadAllocation, actor);
  const auto is_taken = [&](int64_t first) {
    return std::ranges::any_of(block.allocations, [&](const Allocation& other) {
      return other.is_live && other.first < first + columns && first < other.first + other.columns;
    });
  };
  int64_t first = 0;
  while (is_taken(first)) first += columns;
  // Only a warp that holds them all itself surely waits in vain.
  const auto is_own = [&](const Allocation& other) { return !other.is_live || other.actor.thread == actor.thread; };
  if (first >= ir::kTensorColumns)
    return std::ranges::all_of(block.allocations, is_own) ? fail(ProtocolFault::Kind::BadAllocation, actor)
                                                          : Progress::Stuck;
  block.permit = columns;
  std::erase_if(block.allocations, [&](const Allocation& old) { return !old.is_live && old.first == first; });
  block.allocations.push_back({actor, first, columns});
  executor.set(actor.instruction, actor.thread, first);
  return Progress::Done;
}

Progress TensorMemory::free(const Executor& executor, Actor actor, int64_t first, int64_t columns) {
  for (Allocation& one : blocks_[actor.block].allocations) {
    if (!one.is_live || first < one.first || first + columns > one.first + one.columns) continue;
    // The ISA does not say whether a part may be freed.
    if (columns != one.columns) return Progress::Stuck;
    one.is_live = false;
    touch(executor, actor, first, {ir::kAllBands, static_cast<uint32_t>(columns)});
    return Progress::Done;
  }
  return fail(ProtocolFault::Kind::BadRelease, actor);
}

Progress TensorMemory::access(const Executor& executor, Actor actor, int64_t address, uint32_t shape) {
  const auto tile =
      ir::tile_of(executor.kernel()[actor.instruction], shape, address / ir::kTensorLane, actor.thread / ir::kWarpSize);
  if (!tile) return Progress::Stuck;
  const int64_t column = address % ir::kTensorLane;
  touch(executor, actor, column, *tile);
  const std::vector<Allocation>& allocations = blocks_[actor.block].allocations;
  const auto is_allocated = [&](int64_t at) {
    return std::ranges::any_of(allocations, [&](const Allocation& one) {
      return one.is_live && at >= one.first && at < one.first + one.columns;
    });
  };
  return is_allocated(column) && is_allocated(column + tile->columns - 1)
             ? Progress::Done
             : fail(ProtocolFault::Kind::StrayColumns, actor);
}

void TensorMemory::touch(const Executor& executor, Actor actor, int64_t column, ir::TensorTile tile) {
  const ir::Instruction& step = executor.kernel()[actor.instruction];
  const std::optional<ir::Queue> queue = ir::queue_of(executor.kernel(), step);
  for (unsigned block = actor.block, left = ir::is_for_pair(step) ? 2 : 1; left > 0; --left, block ^= 1) {
    for (unsigned band = 0; band < ir::kBands; ++band) {
      if ((tile.bands >> band & 1) == 0) continue;
      const int64_t offset = band * ir::kTensorLane + column;
      hazards_.touch(
          {.instruction = actor.instruction,
           .thread = actor.thread,
           .place = {ir::Space::Tensor, kTensorBegin + uint64_t{block} * ir::kBands * ir::kTensorLane + offset,
                     ir::kNone, offset, block},
           .offset = offset,
           .bytes = tile.columns,
           .writes = step.op == ir::Op::Free || ir::writes(ir::use_of(step)),
           .is_async = queue.has_value(),
           .step = executor.steps(),
           .block = actor.block},
          {queue.value_or(ir::Queue::Copy)});
    }
  }
}

Progress TensorMemory::read_operand(Executor& executor, Actor actor, int64_t descriptor, uint32_t shape) {
  const ir::Instruction& step = executor.kernel()[actor.instruction];
  const auto layout = ir::layout_of(step, descriptor, shape);
  if (!layout) return Progress::Stuck;
  for (const int64_t piece : layout->pieces((descriptor & (ir::kDescriptorStarts - 1)) * ir::kDescriptorUnit)) {
    for (unsigned block = actor.block, left = ir::is_for_pair(step) ? 2 : 1; left > 0; --left, block ^= 1) {
      auto touch = executor.reach(actor.instruction, actor.thread, ir::Space::Shared,
                                  block == actor.block ? piece : Memory::in_peer(piece, block), ir::kDescriptorUnit);
      if (!touch) return Progress::Stuck;
      touch->is_async = true;
      hazards_.touch(*touch, {ir::Queue::TensorCore, true});
    }
  }
  return Progress::Done;
}

void TensorMemory::end_block(unsigned block) {
  for (const Allocation& one : blocks_[block].allocations) {
    if (one.is_live) rendezvous_.report(ProtocolFault::Kind::LeakedColumns, {one.actor});
  }
}

}  // namespace syncprove::witness
