// Loads, stores and atomics. A small box of elements becomes one access for each row. A large or partial one becomes a
// single access to an unknown element of the box, which collides with whatever any of its elements would.
#include "mlir/lowering.h"

namespace syncprove::plugin {
namespace {

constexpr int64_t kMaxListedAccesses = 16;
constexpr int64_t kMaxRowBytes = 128;
constexpr int kMaxSelects = 3;

/// The bounds of a mask that holds a leading box, or nothing if it is of another kind.
std::optional<SmallVector<mlir::OpFoldResult>> mask_bounds(Value mask) {
  Operation* op = mask.getDefiningOp();
  if (op == nullptr) return std::nullopt;
  if (name_of(op) == "vector.create_mask") return SmallVector<mlir::OpFoldResult>(op->getOperands());
  if (name_of(op) != "vector.constant_mask") return std::nullopt;
  return mlir::getAsIndexOpFoldResult(op->getContext(), op->getAttrOfType<mlir::DenseI64ArrayAttr>("mask_dim_sizes"));
}

}  // namespace

bool Lowering::has_exact_addresses(const Buffer& buffer) const {
  auto type = dyn_cast<mlir::MemRefType>(buffer.type);
  return type && type.isStrided() && element_bytes(type) != 0;
}

ValueId Lowering::element_address(const Buffer& buffer, ArrayRef<ValueId> corner) {
  if (!has_exact_addresses(buffer)) return add(buffer.base, varying(kIndexBits));
  ValueId offset = buffer.offset;
  for (const auto [position, stride] : llvm::zip(corner, buffer.strides))
    offset = add(offset, multiply(position, stride));
  return add(buffer.base, multiply(offset, index(element_bytes(buffer.type))));
}

ValueId Lowering::emit_access(Op kind, const Buffer& buffer, ValueId address, uint32_t bytes, ValueId guard,
                              ValueId stored) {
  const Place place = place_of(buffer.type);
  if (place == Place::Private || private_bases_.contains(buffer.base)) return ir::kNone;
  if (place == Place::Foreign) {
    touch_everything("a memory space is not known");
    return ir::kNone;
  }
  ir::Memory memory{.space = place == Place::Shared   ? ir::Space::Shared
                             : place == Place::Global ? ir::Space::Global
                                                      : ir::Space::Generic,
                    .bytes = bytes};
  // Atomics acquire and release, which in global memory can hand the block's writes to another block.
  if (kind == Op::Atomic) memory.strength = place == Place::Shared ? ir::Strength::Relaxed : ir::Strength::Ordered;
  std::vector<ValueId> operands{address, guard};
  if (kind != Op::Load) operands.push_back(stored != ir::kNone ? stored : varying(kTokenBits));
  return builder_.access(kind, memory, std::move(operands), static_cast<uint8_t>(ir::AtomicOp::Other));
}

/// The engine cannot tell that two different bases are apart once a select has mixed them.
void Lowering::emit_for_each_base(Op kind, Buffer buffer, ValueId distance, uint32_t bytes, ValueId guard,
                                  ValueId stored, int depth) {
  if (depth == kMaxSelects || kernel_[buffer.base].op != Op::Select) {
    emit_access(kind, buffer, add(buffer.base, distance), bytes, guard, stored);
    return;
  }
  const std::vector<ValueId> choice = kernel_[buffer.base].operands;
  for (const bool holds : {true, false}) {
    buffer.base = choice[holds ? 1 : 2];
    const ValueId in_case = builder_.binary(Op::And, guard, holds ? choice[0] : builder_.invert(choice[0]));
    emit_for_each_base(kind, buffer, distance, bytes, in_case, stored, depth + 1);
  }
}

void Lowering::access_allocation(Op kind, Value memref) {
  const Buffer whole = buffer(memref);
  emit_access(kind, whole, add(whole.base, varying(kIndexBits)), 1, builder_.constant(1, 1), ir::kNone);
}

void Lowering::access_view(Op kind, Value memref) {
  const Buffer view = buffer(memref);
  Box box{Parts(view.sizes.size(), index(0))};
  for (const auto [size, stride] : llvm::zip(view.sizes, view.strides)) box.sides.push_back({size, stride});
  access_box(kind, memref, std::move(box), nullptr);
}

void Lowering::access_box(Op kind, Value memref, Box box, Value value) {
  const Buffer target = buffer(memref);
  const bool gives_value = value && kind == Op::Load;
  if (gives_value) bind_unknown(value);
  if (!has_exact_addresses(target)) return access_allocation(kind, memref);
  const int64_t element = element_bytes(target.type);

  int64_t bytes = element;
  if (!box.sides.empty() && !box.is_partial) {
    const Box::Side& row = box.sides.back();
    const int64_t length = kernel_.constant(row.extent).value_or(0);
    if (row.limits.empty() && kernel_.constant(row.stride) == 1 && length > 0 && length <= kMaxRowBytes / element) {
      bytes *= length;
      box.sides.pop_back();
    }
  }
  struct Point {
    ValueId address, guard;
  };
  SmallVector<Point> points{
      {element_address(target, box.corner), box.is_partial ? varying(1) : builder_.constant(1, 1)}};
  for (Box::Side& side : box.sides) {
    const std::optional<int64_t> extent = kernel_.constant(side.extent);
    Parts positions;
    if (extent && *extent > 0 && *extent <= kMaxListedAccesses / static_cast<int64_t>(points.size())) {
      for (int64_t i = 0; i < *extent; ++i) positions.push_back(index(i));
    } else {
      const bool is_shared = place_of(target.type) == Place::Shared;
      positions.push_back(any_below(extent.value_or(is_shared ? int64_t{1} << 24 : INT64_MAX)));
      side.limits.push_back(side.extent);
    }
    for (const Point point : std::exchange(points, {})) {
      for (const ValueId position : positions) {
        Parts tests{point.guard};
        for (const ValueId limit : side.limits) tests.push_back(compare("slt", position, limit));
        points.push_back(
            {add(point.address, multiply(multiply(position, side.stride), index(element))), reduce(Op::And, tests)});
      }
    }
  }

  // A memref that is stored keeps no identity: one that is loaded may point anywhere.
  const bool is_plain = value && !isa<mlir::BaseMemRefType>(value.getType());
  ValueId stored = is_plain && !gives_value ? scalar(value) : ir::kNone;
  // Vectors need not be aligned, so equal ones put equal bytes in one place only if they lie alike.
  if (stored != ir::kNone && isa<mlir::VectorType>(value.getType()))
    stored = builder_.append(Op::Pure, kTokenBits, {stored, points[0].address});
  std::vector<ValueId> pieces;
  for (const Point point : points) {
    if (kernel_[target.base].op == Op::Select && place_of(target.type) == Place::Shared) {
      emit_for_each_base(kind, target, builder_.binary(Op::Sub, point.address, target.base), bytes, point.guard, stored,
                         0);
      continue;
    }
    const ValueId access = emit_access(kind, target, point.address, bytes, point.guard, stored);
    if (gives_value && access != ir::kNone && kernel_.constant(point.guard) == 1)
      pieces.push_back(builder_.append(Op::Element, 8 * std::min<int64_t>(element, 8), {access}));
  }
  if (!is_plain || pieces.size() != points.size()) return;
  const bool is_whole = integer_width(value.getType()) != 0 || value.getType().isF32();
  bind(value, is_whole ? pieces[0] : builder_.append(Op::Pure, kTokenBits, std::move(pieces)));
}

/// A vector runs along the memref's last dimensions.
Box Lowering::vector_box(Value memref, Parts corner, Type type) {
  const Buffer target = buffer(memref);
  Box box{std::move(corner)};
  const auto vector = dyn_cast<mlir::VectorType>(type);
  if (!vector || type == target.type.getElementType()) return box;
  // The masked forms are allowed on a strided row, and are then lowered as if it were dense.
  if (vector.isScalable() || vector.getElementType() != target.type.getElementType() ||
      vector.getShape().size() > target.strides.size() ||
      !cast<mlir::MemRefType>(memref.getType()).isLastDimUnitStride()) {
    return {box.corner, {{varying(kIndexBits), varying(kIndexBits)}}, true};
  }
  for (const auto [extent, stride] : llvm::zip(vector.getShape(), ArrayRef(target.strides).take_back(vector.getRank())))
    box.sides.push_back({index(extent), stride});
  return box;
}

void Lowering::apply_mask(Box& box, Value mask) {
  const auto bounds = box.is_partial ? std::nullopt : mask_bounds(mask);
  if (!bounds || bounds->size() != box.sides.size()) {
    box.is_partial = true;
    return;
  }
  const Parts limits = indices(*bounds);
  for (size_t i = 0; i < limits.size(); ++i) box.sides[i].limits.push_back(limits[i]);
}

void Lowering::lower_transfer(mlir::VectorTransferOpInterface transfer) {
  const Value memref = transfer.getBase();
  const Buffer target = buffer(memref);
  const bool reads = transfer->getNumResults() == 1;
  const mlir::VectorType vector = transfer.getVectorType();
  const mlir::AffineMap map = transfer.getPermutationMap();
  if (vector.isScalable() || vector.getElementType() != target.type.getElementType()) {
    access_allocation(reads ? Op::Load : Op::Store, memref);
    return bind_unknown(transfer->getResults());
  }
  Box box{scalars(transfer.getIndices())};
  for (unsigned i = 0; i < map.getNumResults(); ++i) {
    const auto along = dyn_cast<mlir::AffineDimExpr>(map.getResult(i));
    if (!along) continue;
    const unsigned dimension = along.getPosition();
    box.sides.push_back({index(vector.getDimSize(i)), target.strides[dimension]});
    if (!transfer.isDimInBounds(i))
      box.sides.back().limits.push_back(builder_.binary(Op::Sub, target.sizes[dimension], box.corner[dimension]));
  }
  Operation* parent = transfer->getParentOp();
  for (const Value mask : {transfer.getMask(), name_of(parent) == "vector.mask" ? parent->getOperand(0) : Value()}) {
    box.is_partial |= mask && !map.isMinorIdentity();
    if (mask) apply_mask(box, mask);
  }
  access_box(reads ? Op::Load : Op::Store, memref, std::move(box), transfer.getVector());
}

bool Lowering::lower_vector_access(Operation* op) {
  const StringRef name = op->getName().stripDialect();
  if (auto transfer = dyn_cast<mlir::VectorTransferOpInterface>(op)) {
    if (!isa<mlir::MemRefType>(transfer.getShapedType())) return false;
    lower_transfer(transfer);
    return true;
  }
  if (name == "mask") {
    for (Operation& masked : op->getRegion(0).front().without_terminator()) lower(&masked);
    bind_unknown(op->getResults());
    return true;
  }
  const bool is_packed = name == "expandload" || name == "compressstore";
  const bool is_masked = is_packed || name == "maskedload" || name == "maskedstore";
  if (!is_masked && name != "load" && name != "store") return false;
  // The operands are (value if it is a plain store, memref, indices..., mask, value or padding).
  const ValueRange operands = op->getOperands().drop_front(name == "store" ? 1 : 0);
  const bool reads = op->getNumResults() == 1;
  const Value value = reads ? op->getResult(0) : is_masked ? operands.back() : op->getOperand(0);
  Box box = vector_box(operands[0], scalars(operands.drop_front().drop_back(is_masked ? 2 : 0)), value.getType());
  box.is_partial |= is_packed;
  if (is_masked) apply_mask(box, operands[operands.size() - 2]);
  access_box(reads ? Op::Load : Op::Store, operands[0], std::move(box), value);
  return true;
}

/// Which thread moves which element is up to the target, so each may move any.
void Lowering::lower_matrix_access(Op kind, Operation* op, Value memref, ValueRange corner, Type matrix) {
  bind_unknown(op->getResults());
  const Buffer target = buffer(memref);
  if (!has_exact_addresses(target) || !target.type.getElementType().isIntOrFloat())
    return access_allocation(kind, memref);
  const auto type = cast<gpu::MMAMatrixType>(matrix);
  if (type.getElementType().getIntOrFloatBitWidth() != target.type.getElementTypeBitWidth())
    return access_allocation(kind, memref);
  const bool is_transposed = op->hasAttr("transpose");
  const int64_t pitch = op->getAttrOfType<mlir::IntegerAttr>("leadDimension").getInt();
  const ValueId row = any_below(type.getShape()[is_transposed ? 1 : 0]);
  const ValueId element = add(multiply(row, index(pitch)), any_below(type.getShape()[is_transposed ? 0 : 1]));
  const uint32_t bytes = element_bytes(target.type);
  const ValueId address = add(element_address(target, scalars(corner)), multiply(element, index(bytes)));
  emit_access(kind, target, address, bytes, builder_.constant(1, 1), ir::kNone);
}

bool Lowering::lower_access(Operation* op) {
  const auto access_element = [&](Op kind, Value memref, Parts corner, Value value) {
    // An index is in bounds, which is all that keeps the rows apart when thread indices are unknown.
    const auto type = cast<mlir::MemRefType>(memref.getType());
    if (options_.threads == ThreadModel::Anonymous && place_of(type) == Place::Shared && type.hasStaticShape() &&
        type.getNumElements() > 0 && !isa<mlir::VectorType>(value.getType())) {
      for (size_t i = 0; i < corner.size(); ++i) {
        if (kernel_[corner[i]].op != Op::URem)
          corner[i] = builder_.with_constant(Op::URem, corner[i], type.getDimSize(i));
      }
    }
    access_box(kind, memref, vector_box(memref, std::move(corner), value.getType()), value);
  };
  if (auto load = dyn_cast<memref::LoadOp>(op)) {
    access_element(Op::Load, load.getMemRef(), scalars(load.getIndices()), load);
  } else if (auto store = dyn_cast<memref::StoreOp>(op)) {
    access_element(Op::Store, store.getMemRef(), scalars(store.getIndices()), store.getValue());
  } else if (auto load = dyn_cast<affine::AffineReadOpInterface>(op)) {
    access_element(Op::Load, load.getMemRef(), evaluate(load.getAffineMap(), load.getMapOperands()), load.getValue());
  } else if (auto store = dyn_cast<affine::AffineWriteOpInterface>(op)) {
    access_element(Op::Store, store.getMemRef(), evaluate(store.getAffineMap(), store.getMapOperands()),
                   store.getValueToStore());
  } else if (auto update = dyn_cast<memref::AtomicRMWOp>(op)) {
    access_box(Op::Atomic, update.getMemref(), {scalars(update.getIndices())}, nullptr);
    bind_unknown(op->getResults());
  } else if (auto update = dyn_cast<memref::GenericAtomicRMWOp>(op)) {
    // The verifier allows no effects in its body.
    access_box(Op::Atomic, update.getMemref(), {scalars(update.getIndices())}, nullptr);
    bind_unknown(op->getResults());
  } else if (auto load = dyn_cast<gpu::SubgroupMmaLoadMatrixOp>(op)) {
    lower_matrix_access(Op::Load, op, load.getSrcMemref(), load.getIndices(), load.getType());
  } else if (auto store = dyn_cast<gpu::SubgroupMmaStoreMatrixOp>(op)) {
    lower_matrix_access(Op::Store, op, store.getDstMemref(), store.getIndices(), store.getSrc().getType());
  } else if (auto load = dyn_cast<nvgpu::LdMatrixOp>(op)) {
    // Each of the first lanes names a row of 16 bytes. Only NVIDIA has this, so here a warp has 32 lanes.
    const Buffer source = buffer(load.getSrcMemref());
    const ValueId names_row =
        options_.threads == ThreadModel::Anonymous
            ? varying(1)
            : builder_.with_constant(Op::ULt, builder_.builtin(ir::Builtin::Lane, 32), 8 * load.getNumTiles());
    const ValueId access =
        emit_access(Op::Load, source, element_address(source, scalars(load.getIndices())), 16, names_row, ir::kNone);
    if (access != ir::kNone) kernel_.instructions[access].memory.by_warp = true;
    bind_unknown(op->getResults());
  } else {
    return is_in_dialect(op, {"vector"}) && lower_vector_access(op);
  }
  return true;
}

}  // namespace syncprove::plugin
