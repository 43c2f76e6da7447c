// Where memrefs point. Each memory object is a root, and the engine separates two addresses that have no root in
// common. A pointer that may alias several objects is therefore an unknown number plus the sum of their roots.
#include "mlir/lowering.h"

namespace syncprove::plugin {
namespace {

using mlir::ShapedType;

/// Stands for the size of a workgroup buffer whose real size is not known. No device has as much.
constexpr uint64_t kHugeBuffer = uint64_t{1} << 24;

uint32_t bytes_of(Type type) {
  if (const auto vector = dyn_cast<mlir::VectorType>(type)) {
    const bool is_plain = vector.getRank() == 1 && !vector.isScalable() && vector.getNumElements() <= 1024;
    const uint64_t bytes = is_plain ? vector.getNumElements() * bytes_of(vector.getElementType()) : 0;
    return llvm::isPowerOf2_64(bytes) ? bytes : 0;
  }
  if (const auto complex = dyn_cast<mlir::ComplexType>(type)) return 2 * bytes_of(complex.getElementType());
  const unsigned bits = type.isIndex() ? kIndexBits : type.isIntOrFloat() ? type.getIntOrFloatBitWidth() : 0;
  return llvm::isPowerOf2_32(bits) ? bits / 8 : 0;
}

uint64_t allocation_bytes(Type type) {
  const auto memref = dyn_cast<mlir::MemRefType>(type);
  if (!memref || !memref.hasStaticShape() || !memref.getLayout().isIdentity()) return kHugeBuffer;
  const uint64_t bytes = memref.getNumElements() * element_bytes(type);
  return bytes == 0 ? kHugeBuffer : bytes;
}

/// MLIR keeps no names for values, so a buffer is called by its type.
std::string buffer_name(Type type) {
  const auto memref = cast<mlir::BaseMemRefType>(type);
  std::string name = "memref<";
  for (const int64_t size : memref.hasRank() ? memref.getShape() : ArrayRef<int64_t>())
    name += (ShapedType::isDynamic(size) ? "?" : std::to_string(size)) + "x";
  llvm::raw_string_ostream(name) << memref.getElementType() << ">";
  return name;
}

}  // namespace

Place place_of(Type memref_type) {
  const mlir::Attribute space = cast<mlir::BaseMemRefType>(memref_type).getMemorySpace();
  if (!space) return Place::Generic;
  if (const auto named = dyn_cast<gpu::AddressSpaceAttr>(space)) {
    switch (named.getValue()) {
      case gpu::AddressSpace::Workgroup: return Place::Shared;
      case gpu::AddressSpace::Global: return Place::Global;
      case gpu::AddressSpace::Private: return Place::Private;
    }
  }
  // NVVM, ROCDL and SPIR-V agree on these two numbers.
  const auto number = dyn_cast<mlir::IntegerAttr>(space);
  return !number                  ? Place::Foreign
         : number.getValue() == 3 ? Place::Shared
         : number.getValue() == 1 ? Place::Global
                                  : Place::Foreign;
}

uint32_t element_bytes(Type memref_type) { return bytes_of(cast<mlir::BaseMemRefType>(memref_type).getElementType()); }

Buffer Lowering::buffer(Value value) {
  const Parts ids = parts(value);
  const size_t rank = (ids.size() - 2) / 2;
  return {cast<mlir::BaseMemRefType>(value.getType()), ids[0], ids[1], Parts(ArrayRef(ids).slice(2, rank)),
          Parts(ArrayRef(ids).take_back(rank))};
}

void Lowering::bind_buffer(Value value, Buffer buffer, llvm::function_ref<ValueId()> unknown) {
  const auto settle = [&](ValueId& id, int64_t stated) {
    if (!ShapedType::isDynamic(stated)) id = index(stated);
    if (id == ir::kNone) id = unknown ? unknown() : varying(kIndexBits);
  };
  const auto type = dyn_cast<mlir::MemRefType>(value.getType());
  const size_t rank = type ? type.getRank() : 0;
  SmallVector<int64_t> strides;
  int64_t offset = 0;
  if (!type || mlir::failed(type.getStridesAndOffset(strides, offset))) {
    strides.assign(rank, ShapedType::kDynamic);
    offset = ShapedType::kDynamic;
  }
  buffer.sizes.resize(rank, ir::kNone);
  buffer.strides.resize(rank, ir::kNone);
  settle(buffer.offset, offset);
  for (size_t i = rank; i-- > 0;) {
    settle(buffer.sizes[i], type.getDimSize(i));
    if (type.getLayout().isIdentity() && i + 1 < rank)
      buffer.strides[i] = multiply(buffer.strides[i + 1], buffer.sizes[i + 1]);
    settle(buffer.strides[i], strides[i]);
  }
  Parts ids{buffer.base, buffer.offset};
  ids.append(buffer.sizes);
  ids.append(buffer.strides);
  values_[value] = ids;
}

ValueId Lowering::add_root(std::string name, ir::Space space, uint64_t bytes) {
  const ir::BlockId block = builder_.block();
  builder_.move_to(roots_block_);
  const ValueId address = builder_.append(Op::AddressOf, kIndexBits, {}, kernel_.variables.size());
  builder_.move_to(block);
  kernel_.variables.push_back({std::move(name), space, bytes, 1});
  (space == ir::Space::Shared ? shared_roots_ : global_roots_).push_back(address);
  return address;
}

void Lowering::close_roots() {
  callers_roots_.push_back(add_root("arguments", ir::Space::Global, 1));
  shared_roots_.push_back(index(0));
  builder_.write(any_shared_, reduce(Op::Add, shared_roots_));
  builder_.write(any_global_, reduce(Op::Add, global_roots_));
  builder_.write(any_of_callers_, reduce(Op::Add, callers_roots_));
  for (ir::Instruction& instruction : kernel_.instructions) {
    if (!generic_may_be_shared_ && instruction.memory.space == ir::Space::Generic)
      instruction.memory.space = ir::Space::Global;
  }
}

ValueId Lowering::unknown_base(Type type, bool is_uniform) {
  std::vector<ValueId> roots{builder_.read(any_shared_)};
  if (place_of(type) == Place::Generic) {
    generic_may_be_shared_ = true;
    roots.push_back(builder_.builtin(ir::Builtin::SharedWindow, kIndexBits));
  }
  // Op::Unknown may point anywhere in global memory without being told.
  return builder_.append(is_uniform ? Op::Pure : Op::Unknown, kIndexBits, std::move(roots));
}

/// All executions of one `owner` give the same object.
void Lowering::bind_allocation(Value value, Operation* owner, ValueRange dynamic_sizes, bool is_per_thread) {
  const auto type = cast<mlir::MemRefType>(value.getType());
  const bool is_shared = place_of(type) == Place::Shared;
  Buffer allocated{.base = owner != nullptr ? root_of_.lookup_or(owner, ir::kNone) : ir::kNone};
  if (allocated.base == ir::kNone)
    allocated.base =
        add_root(buffer_name(type), is_shared ? ir::Space::Shared : ir::Space::Global, allocation_bytes(type));
  if (owner != nullptr) root_of_[owner] = allocated.base;
  if (!is_shared) {
    // Each thread has its own, so loads from it are never uniform, even where its privacy is lost sight of.
    allocated.base = add(allocated.base, varying(kIndexBits));
    if (is_per_thread) private_bases_.insert(allocated.base);
  }
  size_t next = 0;
  for (const int64_t size : type.getShape()) {
    const bool is_given = ShapedType::isDynamic(size) && next < dynamic_sizes.size();
    allocated.sizes.push_back(is_given ? scalar(dynamic_sizes[next++]) : ir::kNone);
  }
  bind_buffer(value, std::move(allocated));
}

void Lowering::bind_input_buffer(Value value, Aliasing aliasing) {
  const Type type = value.getType();
  ValueId base = ir::kNone;
  if (place_of(type) == Place::Shared) {
    const bool is_allocation = aliasing == Aliasing::None && value.getDefiningOp() != nullptr;
    base = is_allocation ? add_root(buffer_name(type), ir::Space::Shared, allocation_bytes(type))
                         : unknown_base(type, true);
  } else {
    base = parameter(kIndexBits);
    base = add(base, aliasing == Aliasing::None
                         ? add_root(buffer_name(type), ir::Space::Global, 1)
                         : builder_.read(aliasing == Aliasing::Anything ? any_global_ : any_of_callers_));
  }
  bind_buffer(value, {.base = base}, [&] { return parameter(kIndexBits); });
}

void Lowering::lower_global(memref::GetGlobalOp op) {
  auto global = symbols_.lookupNearestSymbolFrom<memref::GlobalOp>(op, op.getNameAttr());
  if (!global) return bind_unknown(op.getResult());
  const auto [entry, is_new] = root_of_.try_emplace(global);
  if (is_new && place_of(op.getType()) == Place::Shared) {
    // External and empty arrays are how dynamic shared memory is declared, and all of those overlap.
    const bool is_dynamic = (global.isExternal() && !global.isPrivate()) || op.getType().getNumElements() == 0;
    entry->second = add_root(op.getName().str(), ir::Space::Shared, is_dynamic ? 0 : allocation_bytes(op.getType()));
  } else if (is_new) {
    entry->second = add_root(op.getName().str(), ir::Space::Global, allocation_bytes(op.getType()));
    callers_roots_.push_back(entry->second);
  }
  bind_buffer(op, {.base = entry->second});
}

void Lowering::lower_reassociation(Operation* op, const Buffer& source, Buffer& result) {
  result.sizes.clear();
  result.strides.clear();
  if (auto expand = dyn_cast<memref::ExpandShapeOp>(op)) {
    result.sizes = indices(expand.getMixedOutputShape());
    result.strides.resize(result.sizes.size(), ir::kNone);
    for (const auto& [group, outer] : llvm::zip(expand.getReassociationIndices(), source.strides)) {
      ValueId stride = outer;
      for (const int64_t dimension : llvm::reverse(group)) {
        result.strides[dimension] = stride;
        stride = multiply(stride, result.sizes[dimension]);
      }
    }
    return;
  }
  for (const mlir::ReassociationIndices& group : cast<memref::CollapseShapeOp>(op).getReassociationIndices()) {
    ValueId size = index(1), stride = source.strides[group.front()];
    for (const int64_t dimension : group) {
      size = multiply(size, source.sizes[dimension]);
      // The stride of a dimension of size 1 means nothing, and one of unknown size may be such.
      const std::optional<int64_t> extent = kernel_.constant(source.sizes[dimension]);
      if (extent != 1) stride = extent || dimension == group.front() ? source.strides[dimension] : ir::kNone;
    }
    result.sizes.push_back(size);
    result.strides.push_back(stride);
  }
}

bool Lowering::lower_view(Operation* op) {
  if (!isa<memref::SubViewOp, memref::ViewOp, memref::ReinterpretCastOp, memref::TransposeOp, memref::ReshapeOp,
           memref::ExpandShapeOp, memref::CollapseShapeOp, memref::MemorySpaceCastOp, memref::CastOp,
           memref::AssumeAlignmentOp>(op)) {
    return false;
  }
  const Buffer source = buffer(op->getOperand(0));
  const Type type = op->getResult(0).getType();
  Buffer result = source;
  if (auto subview = dyn_cast<memref::SubViewOp>(op)) {
    const Parts offsets = indices(subview.getMixedOffsets()), sizes = indices(subview.getMixedSizes()),
                steps = indices(subview.getMixedStrides());
    const llvm::SmallBitVector dropped = subview.getDroppedDims();
    result = {.base = source.base, .offset = source.offset};
    for (size_t i = 0; i < offsets.size(); ++i) {
      result.offset = add(result.offset, multiply(offsets[i], source.strides[i]));
      if (dropped[i]) continue;
      result.sizes.push_back(sizes[i]);
      result.strides.push_back(multiply(steps[i], source.strides[i]));
    }
  } else if (auto view = dyn_cast<memref::ViewOp>(op)) {
    // The target decides how wide an `index` is, and so which bytes of other views it covers.
    const bool is_sized = !mlir::getElementTypeOrSelf(view.getType().getElementType()).isIndex();
    result = {.base = add(source.base, is_sized ? scalar(view.getByteShift()) : varying(kIndexBits))};
    if (private_bases_.contains(source.base)) private_bases_.insert(result.base);
    size_t next = 0;
    for (const int64_t size : view.getType().getShape())
      result.sizes.push_back(ShapedType::isDynamic(size) ? scalar(view.getSizes()[next++]) : ir::kNone);
  } else if (auto layout = dyn_cast<memref::ReinterpretCastOp>(op)) {
    result.offset = indices(layout.getMixedOffsets())[0];
    result.sizes = indices(layout.getMixedSizes());
    result.strides = indices(layout.getMixedStrides());
  } else if (auto transpose = dyn_cast<memref::TransposeOp>(op)) {
    for (size_t i = 0; i < source.sizes.size(); ++i) {
      result.sizes[i] = source.sizes[transpose.getPermutation().getDimPosition(i)];
      result.strides[i] = source.strides[transpose.getPermutation().getDimPosition(i)];
    }
  } else if (isa<memref::ReshapeOp>(op)) {
    access_view(Op::Load, op->getOperand(1));
    result = {.base = source.base};
  } else if (isa<memref::ExpandShapeOp, memref::CollapseShapeOp>(op)) {
    lower_reassociation(op, source, result);
  } else if (const Place from = place_of(source.type), to = place_of(type); from != to) {
    if (from == Place::Shared && to == Place::Generic) {
      generic_may_be_shared_ = true;
      result.base = add(source.base, builder_.builtin(ir::Builtin::SharedWindow, kIndexBits));
    } else if (from == Place::Private && to == Place::Generic) {
      result.base = add(source.base, varying(kIndexBits));
      private_bases_.insert(result.base);
    } else if (!(from == Place::Global && to == Place::Generic) && !(from == Place::Generic && to == Place::Global)) {
      result.base = unknown_base(type, false);
    }
  }
  bind_buffer(op->getResult(0), std::move(result));
  return true;
}

bool Lowering::lower_buffer(Operation* op) {
  if (auto allocation = dyn_cast<memref::AllocOp>(op)) {
    bind_allocation(allocation, op, allocation.getDynamicSizes(), false);
  } else if (auto allocation = dyn_cast<memref::AllocaOp>(op)) {
    bind_allocation(allocation, op, allocation.getDynamicSizes(), true);
  } else if (auto global = dyn_cast<memref::GetGlobalOp>(op)) {
    lower_global(global);
  } else if (isa<gpu::DynamicSharedMemoryOp>(op)) {
    const auto [entry, is_new] = root_of_.try_emplace(source_.op);
    if (is_new) entry->second = add_root("dynamic_shared_memory", ir::Space::Shared, 0);
    bind_buffer(op->getResult(0), {.base = entry->second}, [&] { return builder_.append(Op::Pure, kIndexBits); });
  } else if (auto query = dyn_cast<memref::DimOp>(op)) {
    const Parts sizes = buffer(query.getSource()).sizes;
    const auto dimension = static_cast<uint64_t>(query.getConstantIndex().value_or(-1));
    bind(query, dimension < sizes.size() ? sizes[dimension] : varying(kIndexBits));
  } else if (auto metadata = dyn_cast<memref::ExtractStridedMetadataOp>(op)) {
    const Parts ids = parts(metadata.getSource());
    bind_buffer(metadata.getBaseBuffer(), {.base = ids[0]});
    for (size_t i = 1; i < ids.size(); ++i) bind(op->getResult(i), ids[i]);
  } else {
    return lower_view(op);
  }
  return true;
}

}  // namespace syncprove::plugin
