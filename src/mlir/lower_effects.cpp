// Barriers, asynchronous copies, and every operation that is known only by the effects that it declares.
#include "mlir/lowering.h"

namespace syncprove::plugin {
namespace {

namespace effects = mlir::MemoryEffects;

/// These declare their effects where they are issued, though they may take place later or in another thread.
bool may_understate_effects(Operation* op) {
  const StringRef name = op->getName().stripDialect();
  return is_in_dialect(op, {"nvgpu", "nvvm", "amdgpu", "rocdl", "xegpu", "xevm"}) || name.contains("dma") ||
         name.contains("async") || isa<gpu::AsyncOpInterface>(op);
}

bool declares_effects(Operation* op) { return mlir::getEffectsRecursively(op).has_value(); }

bool all_nested(Operation* op, bool (*holds)(Operation*)) {
  const auto visit = [&](Operation* nested) {
    return nested == op || holds(nested) ? mlir::WalkResult::advance() : mlir::WalkResult::interrupt();
  };
  return !op->walk(visit).wasInterrupted();
}

}  // namespace

uint32_t Lowering::sync_point(Operation* op, ir::SyncPoint::Kind kind, uint32_t count) {
  const auto [entry, is_new] = sync_points_.try_emplace(op, kernel_.sync_points.size());
  if (is_new) {
    kernel_.sync_points.push_back({kind, site_, entry->second, count});
    result_.sync_ops.push_back(op);
  }
  return entry->second;
}

void Lowering::lower_barrier(Operation* op) {
  const ValueId zero = builder_.constant(0, 32);
  builder_.append(Op::Barrier, 0, {zero, zero, builder_.constant(1, 1)},
                  sync_point(op, ir::SyncPoint::Kind::Barrier, 0));
}

void Lowering::lower_async_copy(nvgpu::DeviceAsyncCopyOp copy) {
  const Buffer target = buffer(copy.getDst()), source = buffer(copy.getSrc());
  const Place from = place_of(source.type);
  if (place_of(target.type) != Place::Shared || (from != Place::Global && from != Place::Generic))
    return lower_unknown(copy);
  // One copy moves at most 16 bytes.
  const uint32_t element = element_bytes(target.type);
  const uint32_t bytes = element == 0 ? 16 : element * copy.getDstElements().getZExtValue();
  const ValueId read =
      copy.getSrcElements() && element != 0 ? multiply(scalar(copy.getSrcElements()), index(element)) : index(bytes);
  builder_.access(Op::AsyncCopy, {.space = ir::Space::Shared, .bytes = bytes},
                  {element_address(target, scalars(copy.getDstIndices())), builder_.constant(1, 1),
                   element_address(source, scalars(copy.getSrcIndices())), builder_.resize(read, 32)});
  bind_unknown(copy->getResults());
}

/// The lowering to NVVM ignores tokens, so groups are counted as in PTX.
bool Lowering::lower_synchronization(Operation* op) {
  if (isa<gpu::BarrierOp>(op)) {
    lower_barrier(op);
  } else if (auto copy = dyn_cast<nvgpu::DeviceAsyncCopyOp>(op)) {
    lower_async_copy(copy);
  } else if (isa<nvgpu::DeviceAsyncCreateGroupOp>(op)) {
    builder_.append(Op::Commit, 0);
    bind_unknown(op->getResults());
  } else if (auto wait = dyn_cast<nvgpu::DeviceAsyncWaitOp>(op)) {
    has_wait_ = true;
    const uint32_t point =
        sync_point(op, ir::SyncPoint::Kind::Wait, std::min<uint32_t>(wait.getNumGroups().value_or(0), INT16_MAX));
    builder_.append(Op::Wait, 0, {}, point);
    if (waits_for_anything_) {
      kernel_.sync_points[point].pinned = "an unknown operation of this kernel may issue or commit copies";
      touch_everything({});
    }
  } else if (isa<gpu::PrintfOp, cf::AssertOp>(op)) {
    // They touch no buffer, but the order of their output can be seen.
    builder_.append(Op::Fence, 0);
  } else {
    return false;
  }
  return true;
}

void Lowering::touch_everything(const std::string& reason) {
  has_unknown_operation_ = true;
  if (!options_.for_edits) return builder_.unsupported(reason);
  builder_.access(Op::Store, {.space = ir::Space::Shared, .bytes = 1},
                  {varying(32), builder_.constant(1, 1), varying(kTokenBits)});
  builder_.append(Op::Fence, 0);
}

void Lowering::read_everything() {
  const ValueId always = builder_.constant(1, 1);
  builder_.access(Op::Load, {.space = ir::Space::Shared, .bytes = 1}, {varying(32), always});
  builder_.access(Op::Load, {.space = ir::Space::Global, .bytes = 1},
                  {builder_.append(Op::Unknown, kIndexBits), always});
}

void Lowering::lower_unknown(Operation* op) {
  result_.unfollowed.insert(op);
  touch_everything(("`" + name_of(op) + "` may touch any memory").str());
  bind_unknown(op->getResults());
}

/// Every thread frees the block's buffer, which is no race. An edit must keep earlier uses before that, but owes
/// nothing to the uses of the next allocation, so the buffer is written on a path that ends there.
void Lowering::lower_release(Value memref) {
  if (!options_.for_edits) return;
  const ir::BlockId rest = fork(builder_.append(Op::Pure, 1));
  access_allocation(Op::Atomic, memref);
  builder_.end(ir::Block::Exit::Return);
  builder_.move_to(rest);
}

void Lowering::lower_by_declared_effects(Operation* op) {
  if (mlir::isMemoryEffectFree(op) && all_nested(op, mlir::isMemoryEffectFree)) return lower_effect_free(op);
  if (!declares_effects(op) || may_understate_effects(op) || !all_nested(op, declares_effects))
    return lower_unknown(op);

  SmallVector<effects::EffectInstance> declared;
  if (auto interface = dyn_cast<mlir::MemoryEffectOpInterface>(op)) interface.getEffects(declared);
  llvm::erase_if(declared, [](const auto& effect) { return isa<effects::Allocate>(effect.getEffect()); });
  const auto is_on_operand = [&](const effects::EffectInstance& effect) {
    const Value target = effect.getValue();
    return target && isa<mlir::BaseMemRefType>(target.getType()) && llvm::is_contained(op->getOperands(), target);
  };
  const auto is_understood = [&](const effects::EffectInstance& effect) {
    return is_on_operand(effect) || (options_.for_edits && isa<effects::Read>(effect.getEffect()));
  };
  if (!llvm::all_of(declared, is_understood)) return lower_unknown(op);

  // Others, such as a gather, may reach past the view that they are given.
  const bool stays_in_view = isa<memref::CopyOp>(op) || is_in_dialect(op, {"linalg"});
  for (const effects::EffectInstance& effect : declared) {
    const Op kind = isa<effects::Read>(effect.getEffect()) ? Op::Load : Op::Store;
    if (!is_on_operand(effect)) {
      read_everything();
    } else if (isa<effects::Free>(effect.getEffect()) && place_of(effect.getValue().getType()) == Place::Shared) {
      lower_release(effect.getValue());
    } else {
      stays_in_view ? access_view(kind, effect.getValue()) : access_allocation(kind, effect.getValue());
    }
  }
  all_nested(op, mlir::isMemoryEffectFree) ? bind_unknown(op->getResults()) : lower_in_any_order(op);
}

}  // namespace syncprove::plugin
