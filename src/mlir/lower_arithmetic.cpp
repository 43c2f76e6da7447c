// Integer arithmetic of the `arith`, `index` and `affine` dialects, and the queries for thread and block indices.
#include "mlir/lowering.h"

namespace syncprove::plugin {
namespace {

/// Above the extent of any block and the size of any subgroup.
constexpr int64_t kHugeExtent = 1 << 20;

std::optional<Op> binary_operation(StringRef name) {
  static constexpr std::tuple<StringRef, StringRef, Op> kByDialect[] = {
      {"addi", "add", Op::Add},    {"subi", "sub", Op::Sub},    {"muli", "mul", Op::Mul},
      {"divsi", "divs", Op::SDiv}, {"divui", "divu", Op::UDiv}, {"remsi", "rems", Op::SRem},
      {"remui", "remu", Op::URem}, {"andi", "and", Op::And},    {"ori", "or", Op::Or},
      {"xori", "xor", Op::Xor},    {"shli", "shl", Op::Shl},    {"shrui", "shru", Op::LShr},
      {"shrsi", "shrs", Op::AShr}, {"minsi", "mins", Op::SMin}, {"maxsi", "maxs", Op::SMax},
      {"minui", "minu", Op::UMin}, {"maxui", "maxu", Op::UMax}};
  for (const auto& [in_arith, in_index, op] : kByDialect) {
    if (name == in_arith || name == in_index) return op;
  }
  return std::nullopt;
}

StringRef predicate_of(Operation* op) {
  if (auto comparison = dyn_cast<mlir::arith::CmpIOp>(op)) return stringifyCmpIPredicate(comparison.getPredicate());
  // `index.cmp` prints its predicate as `#index<cmp_predicate slt>`.
  std::string text;
  llvm::raw_string_ostream(text) << op->getAttr("pred");
  for (const StringRef predicate : {"eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"}) {
    if (StringRef(text).ends_with((" " + predicate + ">").str())) return predicate;
  }
  return {};
}

}  // namespace

bool Lowering::lower_integer(Operation* op) {
  if (!is_in_dialect(op, {"arith", "index"}) || op->getNumResults() != 1) return false;
  const Value result = op->getResult(0);
  if (auto select = dyn_cast<mlir::arith::SelectOp>(op); select && select.getCondition().getType().isInteger(1)) {
    const ValueId condition = scalar(select.getCondition());
    Parts chosen = parts(select.getTrueValue());
    const Parts other = parts(select.getFalseValue());
    for (size_t i = 0; i < chosen.size(); ++i) chosen[i] = builder_.select(condition, chosen[i], other[i]);
    values_[result] = chosen;
    return true;
  }
  if (const auto number = op->getAttrOfType<mlir::FloatAttr>("value"); number && result.getType().isF32()) {
    bind(result, builder_.constant(number.getValue().bitcastToAPInt().getSExtValue(), kTokenBits));
    return true;
  }
  if (integer_width(result.getType()) == 0 || !llvm::all_of(op->getOperandTypes(), integer_width)) return false;
  const ValueId id = integer_result(op, op->getName().stripDialect(), scalars(op->getOperands()));
  if (id != ir::kNone) bind(result, id);
  return id != ir::kNone;
}

ValueId Lowering::integer_result(Operation* op, StringRef name, ArrayRef<ValueId> operands) {
  const unsigned width = integer_width(op->getResult(0).getType());
  if (operands.empty()) {
    const auto number = mlir::getConstantIntValue(op->getResult(0));
    return number ? builder_.constant(*number, width) : ir::kNone;
  }
  const ValueId a = operands.front(), b = operands.back();
  if (llvm::is_contained({"extsi", "index_cast", "casts", "trunci"}, name)) return builder_.resize(a, width, true);
  if (llvm::is_contained({"extui", "index_castui", "castu"}, name)) return builder_.resize(a, width);
  if (name == "cmpi" || name == "cmp") return compare(predicate_of(op), a, b);
  const std::optional<Op> binary = binary_operation(name);
  // The engine has only logic at one bit.
  if (width == 1 && binary != Op::And && binary != Op::Or && binary != Op::Xor) return ir::kNone;
  if (binary) return builder_.binary(*binary, a, b);
  if (name == "floordivsi" || name == "floordivs") return floor_divide(a, b);
  const bool is_signed = name == "ceildivsi" || name == "ceildivs";
  if (!is_signed && name != "ceildivui" && name != "ceildivu") return ir::kNone;
  const ValueId is_whole = builder_.with_constant(Op::Eq, builder_.binary(is_signed ? Op::SRem : Op::URem, a, b), 0);
  return add(is_signed ? floor_divide(a, b) : builder_.binary(Op::UDiv, a, b),
             builder_.resize(builder_.invert(is_whole), width));
}

ValueId Lowering::compare(StringRef predicate, ValueId a, ValueId b) {
  if (predicate.empty()) return ir::kNone;
  if (predicate == "eq") return builder_.binary(Op::Eq, a, b);
  if (predicate == "ne") return builder_.invert(builder_.binary(Op::Eq, a, b));
  const bool is_signed = predicate.consume_front("s");
  if (builder_.width(a) == 1) {
    a = builder_.resize(a, 32, is_signed);
    b = builder_.resize(b, 32, is_signed);
  }
  if (predicate.ends_with("gt") || predicate.ends_with("le")) std::swap(a, b);
  const ValueId less = builder_.binary(is_signed ? Op::SLt : Op::ULt, a, b);
  return predicate.ends_with("e") ? builder_.invert(less) : less;
}

ValueId Lowering::floor_divide(ValueId a, ValueId b) {
  const int64_t divisor = kernel_.constant(b).value_or(0);
  if (divisor > 0 && llvm::isPowerOf2_64(divisor)) return builder_.with_constant(Op::AShr, a, llvm::Log2_64(divisor));
  // The quotient was rounded up if the remainder's sign is opposite to the divisor's.
  const ValueId remainder = builder_.binary(Op::SRem, a, b), zero = builder_.constant(0, builder_.width(a));
  const ValueId rounded_up = builder_.select(compare("slt", b, zero), compare("sgt", remainder, zero),  //
                                             compare("slt", remainder, zero));
  return builder_.binary(Op::Sub, builder_.binary(Op::SDiv, a, b), builder_.resize(rounded_up, builder_.width(a)));
}

/// The divisor is positive, as `affine` requires.
ValueId Lowering::floor_modulo(ValueId a, ValueId b) {
  if (llvm::isPowerOf2_64(kernel_.constant(b).value_or(0))) return builder_.binary(Op::URem, a, b);
  const ValueId remainder = builder_.binary(Op::SRem, a, b);
  return builder_.select(compare("slt", remainder, index(0)), add(remainder, b), remainder);
}

ValueId Lowering::evaluate(mlir::AffineExpr expression, ArrayRef<ValueId> operands, unsigned dimensions) {
  if (const auto number = dyn_cast<mlir::AffineConstantExpr>(expression)) return index(number.getValue());
  if (const auto dimension = dyn_cast<mlir::AffineDimExpr>(expression)) return operands[dimension.getPosition()];
  if (const auto symbol = dyn_cast<mlir::AffineSymbolExpr>(expression))
    return operands[dimensions + symbol.getPosition()];
  const auto binary = cast<mlir::AffineBinaryOpExpr>(expression);
  const ValueId a = evaluate(binary.getLHS(), operands, dimensions);
  const ValueId b = evaluate(binary.getRHS(), operands, dimensions);
  switch (expression.getKind()) {
    case mlir::AffineExprKind::Add: return add(a, b);
    case mlir::AffineExprKind::Mul: return multiply(a, b);
    case mlir::AffineExprKind::Mod: return floor_modulo(a, b);
    case mlir::AffineExprKind::FloorDiv: return floor_divide(a, b);
    default: return floor_divide(add(a, add(b, index(-1))), b);
  }
}

Parts Lowering::evaluate(mlir::AffineMap map, ValueRange operands) {
  const Parts inputs = scalars(operands);
  Parts results;
  for (const mlir::AffineExpr result : map.getResults()) results.push_back(evaluate(result, inputs, map.getNumDims()));
  return results;
}

ValueId Lowering::reduce(Op op, ArrayRef<ValueId> values) {
  ValueId result = values.front();
  for (const ValueId value : values.drop_front()) result = builder_.binary(op, result, value);
  return result;
}

Parts Lowering::indices(ArrayRef<mlir::OpFoldResult> mixed) {
  Parts ids;
  for (const mlir::OpFoldResult item : mixed) {
    const auto number = dyn_cast<mlir::Attribute>(item);
    ids.push_back(number ? index(cast<mlir::IntegerAttr>(number).getInt()) : scalar(cast<Value>(item)));
  }
  return ids;
}

bool Lowering::lower_affine(Operation* op) {
  if (isa<affine::AffineApplyOp, affine::AffineMinOp, affine::AffineMaxOp>(op)) {
    const Parts results = evaluate(op->getAttrOfType<mlir::AffineMapAttr>("map").getValue(), op->getOperands());
    bind(op->getResult(0), reduce(isa<affine::AffineMinOp>(op) ? Op::SMin : Op::SMax, results));
  } else if (auto split = dyn_cast<affine::AffineDelinearizeIndexOp>(op)) {
    const Parts basis = indices(split.getEffectiveBasis());
    ValueId rest = scalar(split.getLinearIndex());
    for (size_t i = basis.size(); i > 0; --i) {
      bind(op->getResult(i), floor_modulo(rest, basis[i - 1]));
      rest = floor_divide(rest, basis[i - 1]);
    }
    bind(op->getResult(0), rest);
  } else if (auto join = dyn_cast<affine::AffineLinearizeIndexOp>(op)) {
    const Parts basis = indices(join.getEffectiveBasis()), digits = scalars(join.getMultiIndex());
    ValueId sum = digits[0];
    for (size_t i = 0; i < basis.size(); ++i) sum = add(multiply(sum, basis[i]), digits[i + 1]);
    bind(op->getResult(0), sum);
  } else {
    return false;
  }
  return true;
}

ValueId Lowering::launch_size() {
  const ValueId unknown = builder_.builtin(ir::Builtin::LaunchConstant, kIndexBits, launch_sizes_++);
  return add(builder_.with_constant(Op::URem, unknown, kHugeExtent), index(1));
}

ValueId Lowering::thread_index(unsigned axis) {
  if (options_.threads != ThreadModel::Anonymous) return builder_.builtin(ir::Builtin::ThreadIndex, kIndexBits, axis);
  const auto [entry, is_new] = launch_queries_.try_emplace("thread " + std::to_string(axis));
  if (is_new) entry->second = on_entry([&] { return any_below(source_.extents[axis].value_or(kHugeExtent)); });
  return entry->second;
}

ValueId Lowering::block_size(unsigned axis) {
  if (const std::optional<uint32_t> extent = source_.extents[axis]) return index(*extent);
  if (options_.threads == ThreadModel::Exact) return builder_.builtin(ir::Builtin::BlockSize, kIndexBits, axis);
  const auto [entry, is_new] = launch_queries_.try_emplace("size " + std::to_string(axis));
  if (is_new) entry->second = on_entry([&] { return launch_size(); });
  return entry->second;
}

bool Lowering::lower_launch_query(Operation* op) {
  if (isa<gpu::LaneIdOp, gpu::SubgroupIdOp, gpu::SubgroupSizeOp, gpu::NumSubgroupsOp>(op)) {
    // No subgroup size is assumed, so nothing relates these to the thread's index.
    const bool varies = isa<gpu::LaneIdOp, gpu::SubgroupIdOp>(op);
    const auto [entry, is_new] = launch_queries_.try_emplace(name_of(op));
    if (is_new) entry->second = on_entry([&] { return varies ? any_below(kHugeExtent) : launch_size(); });
    bind(op->getResult(0), entry->second);
    return true;
  }
  if (!isa<gpu::ThreadIdOp, gpu::BlockDimOp, gpu::BlockIdOp, gpu::GridDimOp, gpu::GlobalIdOp>(op)) return false;
  const auto axis = static_cast<unsigned>(op->getAttrOfType<gpu::DimensionAttr>("dimension").getValue());
  const auto of_grid = [&](ir::Builtin which) { return builder_.builtin(which, kIndexBits, axis); };
  bind(op->getResult(0), isa<gpu::ThreadIdOp>(op)   ? thread_index(axis)
                         : isa<gpu::BlockDimOp>(op) ? block_size(axis)
                         : isa<gpu::BlockIdOp>(op)  ? of_grid(ir::Builtin::BlockIndex)
                         : isa<gpu::GridDimOp>(op)
                             ? of_grid(ir::Builtin::GridSize)
                             : add(multiply(of_grid(ir::Builtin::BlockIndex), block_size(axis)), thread_index(axis)));
  return true;
}

void Lowering::lower_effect_free(Operation* op) {
  // Elsewhere an operation without effects may still read the thread's index or another lane's value.
  const auto is_memref = [](Type type) { return isa<mlir::BaseMemRefType>(type); };
  if (!is_in_dialect(op, {"arith", "index", "math", "complex", "vector"}) || op->getNumRegions() != 0 ||
      llvm::any_of(op->getOperandTypes(), is_memref) || llvm::any_of(op->getResultTypes(), is_memref)) {
    return bind_unknown(op->getResults());
  }
  const Parts operands = scalars(op->getOperands());
  for (const Value result : op->getResults()) {
    const unsigned width = integer_width(result.getType());
    bind(result, builder_.append(Op::Pure, width != 0 ? width : kTokenBits, {operands.begin(), operands.end()}));
  }
}

}  // namespace syncprove::plugin
