// The state shared by the files that lower one kernel. Integers become IR values, a memref becomes its descriptor, and
// any other value becomes a token that only says on what it depends.
#pragma once

#include "ir/builder.h"
#include "mlir/lower.h"

namespace syncprove::plugin {

using ir::Op;
using ir::ValueId;

inline constexpr unsigned kIndexBits = 64;
inline constexpr unsigned kTokenBits = 32;

/// The IR values that stand for one MLIR value.
using Parts = SmallVector<ValueId, 4>;

/// 0 unless it is an integer type that the engine can follow.
unsigned integer_width(Type type);

enum class Place : uint8_t { Shared, Global, Generic, Private, Foreign };

Place place_of(Type memref_type);

/// 0 if elements may share a byte, or their layout is up to the target.
uint32_t element_bytes(Type memref_type);

/// A memref's descriptor. The base is in bytes and the rest in elements.
struct Buffer {
  mlir::BaseMemRefType type;
  ValueId base = ir::kNone;
  ValueId offset = ir::kNone;
  Parts sizes;
  Parts strides;
};

/// The elements that one operation touches, as a product of ranges.
struct Box {
  struct Side {
    ValueId extent = ir::kNone;
    ValueId stride = ir::kNone;
    Parts limits;  ///< Only positions below each of these are touched
  };

  Parts corner;  ///< Indices into the memref
  SmallVector<Side, 2> sides;
  bool is_partial = false;  ///< An unknown subset is touched
};

class Lowering {
 public:
  /// `waits_for_anything` is for kernels in which unknown operations may issue or commit copies.
  Lowering(const KernelSource& source, LoweringOptions options, bool waits_for_anything);

  LoweredKernel run();
  bool waits_beside_unknown_operations() const { return has_wait_ && has_unknown_operation_; }

 private:
  /// Mutable variables that carry a list of MLIR values along edges.
  using Slots = std::vector<SmallVector<uint32_t, 4>>;
  using RegionExit = llvm::function_ref<void(Operation* terminator)>;
  enum class Aliasing : uint8_t { None, CallersMemory, Anything };

  // lowering.cpp: values, sites and dispatch.
  void lower(Operation* op);
  void bind_kernel_arguments();
  ir::SiteId add_site(mlir::Location location);
  uint32_t add_source_line(mlir::Location location, uint32_t inlined_at);
  Parts parts(Value value);
  ValueId scalar(Value value) { return parts(value)[0]; }
  Parts scalars(ValueRange values);
  void bind(Value value, ValueId id) { values_[value] = {id}; }
  void bind_unknown(ValueRange values);
  void import_from_host(Value value);
  void bind_input(Value value);
  ValueId parameter(unsigned width, bool is_float = false);
  ValueId index(int64_t number) { return builder_.constant(number, kIndexBits); }
  ValueId add(ValueId a, ValueId b) { return builder_.binary(Op::Add, a, b); }
  ValueId multiply(ValueId a, ValueId b) { return builder_.binary(Op::Mul, a, b); }
  /// Any number, in each thread its own, that points nowhere.
  ValueId varying(unsigned width);
  /// Any index from 0 to below `limit`, in each thread its own.
  ValueId any_below(int64_t limit);
  /// Runs `emit` in a block that comes before all of the kernel's code.
  ValueId on_entry(llvm::function_ref<ValueId()> emit);

  // lower_arithmetic.cpp
  bool lower_integer(Operation* op);
  ValueId integer_result(Operation* op, StringRef name, ArrayRef<ValueId> operands);
  ValueId compare(StringRef predicate, ValueId a, ValueId b);
  ValueId floor_divide(ValueId a, ValueId b);
  ValueId floor_modulo(ValueId a, ValueId b);
  bool lower_affine(Operation* op);
  ValueId evaluate(mlir::AffineExpr expression, ArrayRef<ValueId> operands, unsigned dimensions);
  Parts evaluate(mlir::AffineMap map, ValueRange operands);
  ValueId reduce(Op op, ArrayRef<ValueId> values);
  Parts indices(ArrayRef<mlir::OpFoldResult> mixed);
  bool lower_launch_query(Operation* op);
  ValueId thread_index(unsigned axis);
  ValueId block_size(unsigned axis);
  ValueId launch_size();
  void lower_effect_free(Operation* op);

  // lower_control.cpp
  bool lower_control(Operation* op);
  void lower_region(mlir::Region& region, RegionExit leave);
  void lower_branch(Operation* terminator, llvm::function_ref<void(unsigned successor)> take);
  void lower_choice(Operation* op, ArrayRef<ValueId> conditions, ArrayRef<mlir::Region*> regions);
  void lower_counted_loop(Operation* op, ValueRange initial, ValueId first, ValueId limit, ValueId step, Op less);
  void lower_while(scf::WhileOp loop);
  bool lower_call(Operation* call);
  void lower_in_any_order(Operation* op);
  /// Goes on in a new block if the condition holds, and returns the block for the other case.
  ir::BlockId fork(ValueId condition);
  Slots make_slots(mlir::TypeRange types);
  void write_slots(const Slots& slots, ValueRange values);
  void read_slots(const Slots& slots, ValueRange values);

  // lower_buffers.cpp
  bool lower_buffer(Operation* op);
  bool lower_view(Operation* op);
  void lower_reassociation(Operation* op, const Buffer& source, Buffer& result);
  void lower_global(memref::GetGlobalOp op);
  Buffer buffer(Value value);
  /// Fills the gaps from the type, and what remains with `unknown`.
  void bind_buffer(Value value, Buffer buffer, llvm::function_ref<ValueId()> unknown = nullptr);
  void bind_allocation(Value value, Operation* owner, ValueRange dynamic_sizes, bool is_per_thread);
  void bind_input_buffer(Value value, Aliasing aliasing);
  ValueId add_root(std::string name, ir::Space space, uint64_t bytes);
  ValueId unknown_base(Type type, bool is_uniform);
  void close_roots();

  // lower_accesses.cpp
  bool lower_access(Operation* op);
  bool lower_vector_access(Operation* op);
  void lower_transfer(mlir::VectorTransferOpInterface transfer);
  void lower_matrix_access(Op kind, Operation* op, Value memref, ValueRange corner, Type matrix);
  Box vector_box(Value memref, Parts corner, Type type);
  void apply_mask(Box& box, Value mask);
  ValueId element_address(const Buffer& buffer, ArrayRef<ValueId> corner);
  bool has_exact_addresses(const Buffer& buffer) const;
  /// `value` is what is stored, or the result of a load; it may be null.
  void access_box(Op kind, Value memref, Box box, Value value);
  void access_view(Op kind, Value memref);
  void access_allocation(Op kind, Value memref);
  /// Returns the access, or kNone if it needs none or stands for more than one.
  ValueId emit_access(Op kind, const Buffer& buffer, ValueId address, uint32_t bytes, ValueId guard, ValueId stored);
  void emit_for_each_base(Op kind, Buffer buffer, ValueId distance, uint32_t bytes, ValueId guard, ValueId stored,
                          int depth);

  // lower_effects.cpp
  bool lower_synchronization(Operation* op);
  void lower_barrier(Operation* op);
  void lower_async_copy(nvgpu::DeviceAsyncCopyOp copy);
  uint32_t sync_point(Operation* op, ir::SyncPoint::Kind kind, uint32_t count);
  void lower_by_declared_effects(Operation* op);
  void lower_release(Value memref);
  void lower_unknown(Operation* op);
  void read_everything();
  void touch_everything(const std::string& reason);

  const KernelSource& source_;
  const LoweringOptions options_;
  const bool waits_for_anything_;
  LoweredKernel result_;
  ir::Kernel& kernel_ = result_.kernel;
  ir::Builder builder_{kernel_};
  std::shared_ptr<ir::LineTable> lines_ = std::make_shared<ir::LineTable>();
  mlir::SymbolTableCollection symbols_;
  llvm::DenseMap<Value, Parts> values_;
  llvm::DenseMap<Operation*, uint32_t> sync_points_;
  llvm::StringMap<ValueId> launch_queries_;
  OperationSet active_functions_;
  ir::SiteId site_ = 0;
  ir::SiteId caller_ = ir::kNone;
  unsigned import_depth_ = 0;
  uint32_t launch_sizes_ = 0;
  bool has_wait_ = false;
  bool has_unknown_operation_ = false;

  /// The addresses of memory objects are taken in the first block, and host values are computed in the second.
  ir::BlockId roots_block_ = builder_.add_block();
  ir::BlockId host_block_ = builder_.add_block();
  llvm::DenseMap<Operation*, ValueId> root_of_;
  Parts shared_roots_, global_roots_, callers_roots_;
  /// Sums of roots, which are known only when the whole kernel has been read.
  uint32_t any_shared_ = builder_.add_variable(kIndexBits);
  uint32_t any_global_ = builder_.add_variable(kIndexBits);
  uint32_t any_of_callers_ = builder_.add_variable(kIndexBits);
  llvm::DenseSet<ValueId> private_bases_;
  bool generic_may_be_shared_ = false;
};

}  // namespace syncprove::plugin
