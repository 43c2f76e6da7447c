// The state that the translations of single instructions share. Each family of instructions has its own file and
// table; those tables are the one place that says what a PTX instruction does.
#pragma once

#include <initializer_list>
#include <span>
#include <string>
#include <unordered_map>

#include "ir/builder.h"
#include "ptx/cluster_limits.h"
#include "ptx/names.h"
#include "ptx/opcode.h"
#include "ptx/program.h"

namespace syncprove::ptx {

using ir::Op;
using ir::ValueId;

/// Thrown by a translation that meets a form it does not know. The kernel then cannot be proved.
struct NotModelled {
  std::string reason;
};

/// What lasts for a whole kernel, across the calls inlined into it.
struct KernelContext {
  const Program& program;
  ir::Builder builder;
  uint32_t carry = 0;  ///< The variable for the condition code of `add.cc`
  size_t statements_lowered = 0;
  std::unordered_map<const Declaration*, uint32_t> static_objects;
  std::unordered_map<uint32_t, uint32_t> sync_points;  ///< By origin
  std::unordered_map<std::string_view, Opcode> opcodes;
  std::unordered_map<std::string_view, uint32_t> launch_constants;
  ClusterLimits cluster_limits;
  bool marks_moves = false;
  uint32_t reserved_shared = ir::kNone;  ///< The variable for the shared memory that the system keeps

  /// The kernel's variable for an object that exists once, however often it is named.
  uint32_t static_object(const Declaration& declaration);
  uint32_t add_object(const Declaration& declaration, ir::Space space);
};

/// One instruction that is being translated, with access to its operands.
class Lowering {
 public:
  Lowering(KernelContext& context, Names& names, const Function& function, const Statement& statement,
           const Opcode& opcode);

  const Operand& operand(size_t index) const;
  size_t operand_count() const { return statement_.operands.size(); }
  /// The items of a vector or pair; any other operand is its own only item.
  std::span<const Operand> items(size_t index) const;
  Type type(size_t index = 0) const;

  ValueId read(const Operand& source, unsigned bits);
  ValueId read(size_t index, unsigned bits) { return read(operand(index), bits); }
  ValueId read_float(const Operand& source, Type type);
  ValueId address(size_t index);
  /// An operand that must be a constant, and not negative.
  int64_t literal(size_t index) const;
  /// Every register and symbol among the operands from `first` on.
  std::vector<ValueId> inputs(size_t first);
  /// For an instruction whose inputs matter only if a matrix product still holds them: at most one value made of them.
  std::vector<ValueId> held_inputs(size_t first);
  /// The predicate under which the instruction runs.
  ValueId guard() const { return guard_; }
  void drop_guard() { guard_ = builder.constant(1, 1); }

  void write(const Operand& target, ValueId value, bool is_signed = false);
  void write(size_t index, ValueId value) { write(operand(index), value); }
  /// Gives each register of an operand a value that is Pure or Unknown in `sources`.
  void write_opaque(const Operand& target, Op op, const std::vector<ValueId>& sources);
  void write_pure() { write_opaque(operand(0), Op::Pure, inputs(1)); }

  /// The instruction waits for the lanes in this mask to run one with the same qualifiers.
  void meet(ValueId members);
  /// The instruction is `.aligned`: every lane of the warp must run it.
  void meet_whole_warp();

  uint32_t sync_point(ir::SyncPoint point);
  unsigned address_bits() const { return context.program.module().address_bits; }
  std::optional<Binding> find(std::string_view name);
  void require_modifiers(std::initializer_list<std::string_view> known) const;
  [[noreturn]] void not_modelled() const;
  [[noreturn]] void invalid(const std::string& cause) const;

  KernelContext& context;
  ir::Builder& builder;
  const Opcode& opcode;

 private:
  ValueId read_name(const Operand& source);
  void collect_inputs(const Operand& source, std::vector<ValueId>& values);
  uint32_t register_named(std::string_view name);

  Names& names_;
  const Function& function_;
  const Statement& statement_;
  ValueId guard_;
};

struct Translation {
  std::string_view name;
  void (*lower)(Lowering&);
};

std::span<const Translation> integer_translations();
std::span<const Translation> float_translations();
std::span<const Translation> memory_translations();
std::span<const Translation> sync_translations();
std::span<const Translation> async_translations();

/// The forms of `cp`, `st`, `red` and `barrier` that belong with the asynchronous family.
void lower_bulk_copy(Lowering& lowering);
void lower_async_store(Lowering& lowering);
void lower_copies_arrive(Lowering& lowering);
void lower_cluster_barrier(Lowering& lowering);
/// `commit_group`, `wait_group` or `wait_all`.
void lower_group_control(Lowering& lowering, ir::Queue queue);

/// Only that the result is a function of the operands.
inline void lower_pure(Lowering& lowering) { lowering.write_pure(); }

/// The translations that integers and floats share an opcode for.
void lower_float_arithmetic(Lowering& lowering);
ValueId compare_floats(Lowering& lowering);
void convert_float(Lowering& lowering);

/// `tcgen05` and the like, whose effects are not modelled.
[[noreturn]] void refuse(const Lowering& lowering, std::string_view what);

/// The value of `%tid.x` and its kind, or kNone if the name is none of them.
ValueId read_special_register(KernelContext& context, std::string_view name);

/// Leaves the kernel with its variables, not yet in SSA form. Only `ir::finish` takes the marks off moves again.
ClusterLimits lower_kernel(const Program& program, const Function& function, ir::Kernel& kernel,
                           bool may_mark_moves = false);

}  // namespace syncprove::ptx
