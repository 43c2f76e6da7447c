#include "mlir/lowering.h"

#include "ir/passes.h"

namespace syncprove::plugin {
namespace {

/// Bounds the stack. Whatever lies further up the host's code is taken as an input.
constexpr unsigned kMaxImportDepth = 64;

/// Whether the kernel may as well compute this host value itself, which shows how it relates to others.
bool is_recomputable(Operation* op) {
  return op != nullptr && op->getNumRegions() == 0 && is_in_dialect(op, {"arith", "index", "affine", "memref"}) &&
         mlir::isMemoryEffectFree(op);
}

}  // namespace

unsigned integer_width(Type type) {
  if (type.isIndex()) return kIndexBits;
  const unsigned width = type.isInteger() ? type.getIntOrFloatBitWidth() : 0;
  return llvm::is_contained({1U, 8U, 16U, 32U, 64U}, width) ? width : 0;
}

LoweredKernel lower_kernel(const KernelSource& source, LoweringOptions options) {
  Lowering lowering(source, options, false);
  LoweredKernel lowered = lowering.run();
  if (options.for_edits && lowering.waits_beside_unknown_operations()) return Lowering(source, options, true).run();
  return lowered;
}

Lowering::Lowering(const KernelSource& source, LoweringOptions options, bool waits_for_anything)
    : source_(source), options_(options), waits_for_anything_(waits_for_anything) {}

LoweredKernel Lowering::run() {
  kernel_.name = source_.name;
  kernel_.has_warps = false;
  kernel_.names_buffers = true;
  kernel_.line_table = lines_;
  kernel_.site = add_site(source_.op->getLoc());
  const ir::BlockId body = builder_.add_block(), end = builder_.add_block();
  builder_.move_to(host_block_);
  bind_kernel_arguments();
  builder_.move_to(body);
  lower_region(source_.op->getRegion(0), [&](Operation*) { builder_.jump(end); });
  builder_.move_to(end);
  if (!options_.for_edits) {
    // Unlike in PTX, a thread may not exit instead of reaching a barrier. One more at the end makes that a fault.
    kernel_.sites.push_back({.input_line = kEndOfKernel});
    builder_.set_site(site_ = kernel_.sites.size() - 1);
    lower_barrier(source_.op);
  }
  builder_.end(ir::Block::Exit::Return);
  builder_.move_to(host_block_);
  builder_.jump(body);
  builder_.move_to(roots_block_);
  close_roots();
  builder_.jump(host_block_);
  ir::finish(kernel_, false);
  return std::move(result_);
}

void Lowering::bind_kernel_arguments() {
  const auto bind_attributions = [&](auto kernel) {
    for (const Value own : kernel.getWorkgroupAttributions()) bind_allocation(own, nullptr, {}, false);
    for (const Value own : kernel.getPrivateAttributions()) bind_allocation(own, nullptr, {}, true);
  };
  if (auto function = dyn_cast<gpu::GPUFuncOp>(source_.op)) {
    for (const Value argument : function.getArguments().take_front(function.getFunctionType().getNumInputs()))
      bind_input(argument);
    return bind_attributions(function);
  }
  auto launch = cast<gpu::LaunchOp>(source_.op);
  bind_unknown(launch.getBody().getArguments());
  for (unsigned axis = 0; axis < 3; ++axis) {
    const auto along = [&](gpu::KernelDim3 values) { return std::array{values.x, values.y, values.z}[axis]; };
    bind(along(launch.getThreadIds()), thread_index(axis));
    bind(along(launch.getBlockSize()), block_size(axis));
    bind(along(launch.getBlockIds()), builder_.builtin(ir::Builtin::BlockIndex, kIndexBits, axis));
    bind(along(launch.getGridSize()), builder_.builtin(ir::Builtin::GridSize, kIndexBits, axis));
    // The body may name its block size by the host's value too.
    const Value size = along(launch.getBlockSizeOperandValues());
    if (!mlir::getConstantIntValue(size)) bind(size, block_size(axis));
  }
  bind_attributions(launch);
}

void Lowering::lower(Operation* op) {
  add_site(op->getLoc());
  if (lower_integer(op) || lower_affine(op) || lower_launch_query(op) || lower_control(op) || lower_buffer(op) ||
      lower_synchronization(op) || lower_access(op)) {
    return;
  }
  lower_by_declared_effects(op);
}

uint32_t Lowering::add_source_line(mlir::Location location, uint32_t inlined_at) {
  if (const auto call = dyn_cast<mlir::CallSiteLoc>(location))
    return add_source_line(call.getCallee(), add_source_line(call.getCaller(), inlined_at));
  const auto place = location->findInstanceOf<mlir::FileLineColRange>();
  const StringRef file = place ? place.getFilename().getValue() : "<no location>";
  std::vector<std::string>& files = lines_->files;
  const auto number = static_cast<uint32_t>(llvm::find(files, file) - files.begin());
  if (number == files.size()) files.push_back(file.str());
  // Findings are told apart by their lines, so an operation that has none is numbered.
  const auto id = static_cast<uint32_t>(lines_->lines.size());
  lines_->lines.push_back(
      {number, place ? place.getStartLine() : id + 1, place ? place.getStartColumn() : 0, inlined_at});
  return id;
}

ir::SiteId Lowering::add_site(mlir::Location location) {
  const uint32_t line = add_source_line(location, ir::kNone);
  site_ = kernel_.sites.size();
  kernel_.sites.push_back({lines_->lines[line].line, line, caller_});
  builder_.set_site(site_);
  return site_;
}

Parts Lowering::parts(Value value) {
  if (!values_.contains(value)) {
    // Inside the kernel only a graph region can use a value before its definition.
    value.getParentRegion()->isProperAncestor(&source_.op->getRegion(0)) ? import_from_host(value)
                                                                         : bind_unknown(value);
  }
  return values_[value];
}

Parts Lowering::scalars(ValueRange values) {
  Parts ids;
  for (const Value value : values) ids.push_back(scalar(value));
  return ids;
}

void Lowering::bind_unknown(ValueRange values) {
  for (const Value value : values) {
    const Type type = value.getType();
    if (isa<mlir::BaseMemRefType>(type)) {
      bind_buffer(value, {.base = unknown_base(type, false)});
    } else {
      bind(value, varying(integer_width(type) != 0 ? integer_width(type) : kTokenBits));
    }
  }
}

ValueId Lowering::on_entry(llvm::function_ref<ValueId()> emit) {
  const ir::BlockId block = builder_.block();
  const ir::SiteId site = site_;
  builder_.move_to(host_block_);
  const ValueId value = emit();
  builder_.move_to(block);
  builder_.set_site(site_ = site);
  return value;
}

void Lowering::import_from_host(Value value) {
  on_entry([&] {
    Operation* op = value.getDefiningOp();
    ++import_depth_;
    import_depth_ < kMaxImportDepth&& is_recomputable(op) ? lower(op) : bind_input(value);
    --import_depth_;
    return ir::kNone;
  });
}

void Lowering::bind_input(Value value) {
  const Type type = value.getType();
  if (!isa<mlir::BaseMemRefType>(type)) {
    const unsigned width = integer_width(type);
    // The engine reads parameters by the byte.
    return bind(value, width == 1   ? builder_.resize(parameter(8), 1)
                       : width != 0 ? parameter(width)
                                    : parameter(kTokenBits, true));
  }
  if (Operation* op = value.getDefiningOp()) {
    const bool is_fresh = isa<memref::AllocOp, memref::AllocaOp, gpu::AllocOp>(op);
    return bind_input_buffer(value, is_fresh ? Aliasing::None : Aliasing::Anything);
  }
  const auto argument = cast<mlir::BlockArgument>(value);
  auto function = dyn_cast<mlir::FunctionOpInterface>(argument.getOwner()->getParentOp());
  if (!function || !argument.getOwner()->isEntryBlock() || argument.getArgNumber() >= function.getNumArguments())
    return bind_input_buffer(value, Aliasing::Anything);
  const bool is_alone = options_.assume_no_alias || function.getArgAttr(argument.getArgNumber(), "llvm.noalias");
  bind_input_buffer(value, is_alone ? Aliasing::None : Aliasing::CallersMemory);
}

ValueId Lowering::parameter(unsigned width, bool is_float) {
  const auto number = static_cast<uint32_t>(kernel_.parameters.size());
  kernel_.parameters.push_back({"param" + std::to_string(number), width / 8, is_float});
  kernel_.variables.push_back({kernel_.parameters.back().name, ir::Space::Parameter, width / 8, width / 8, number});
  return builder_.append(Op::Parameter, width, {}, number);
}

ValueId Lowering::varying(unsigned width) {
  // A wide Op::Unknown may be any pointer, which would make an index carry an access out of its buffer.
  const ValueId bit = builder_.append(Op::Unknown, 1);
  return width == 1 ? bit : builder_.append(Op::Pure, width, {bit});
}

ValueId Lowering::any_below(int64_t limit) {
  if (limit <= 1) return index(0);
  if (limit > INT32_MAX) return varying(kIndexBits);
  return builder_.resize(builder_.with_constant(Op::URem, varying(32), limit), kIndexBits);
}

}  // namespace syncprove::plugin
