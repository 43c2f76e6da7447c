// The state that the translations of single instructions share. Each family of instructions has its own file and table.
#pragma once

#include <forward_list>
#include <set>
#include <span>
#include <string>
#include <unordered_map>

#include "ir/builder.h"
#include "ptx/cluster_limits.h"
#include "ptx/library_calls.h"
#include "ptx/names.h"
#include "ptx/program.h"
#include "ptx/translation.h"

namespace syncprove::ptx {

using ir::Op;
using ir::ValueId;

enum class Purpose : uint8_t {
  Analysis,   ///< Moves may be marked, and only `ir::finish` takes the marks off again
  Rewriting,  ///< For a caller that moves and prints statements, and tells registers apart by their spelling
};

class FunctionLowering;

/// An opcode with its row, which is null if there is none.
struct Spelling {
  explicit Spelling(std::string_view text) : opcode(text), translation(find_translation(opcode)) {}

  Opcode opcode;
  const Translation* translation;
};

/// What lasts for a whole kernel, across the calls inlined into it.
struct KernelContext {
  const Program& program;
  ir::Builder builder;
  Purpose purpose;
  uint32_t carry = 0;   ///< The variable for the condition code, as `addc` and `madc` read it
  uint32_t borrow = 0;  ///< The same for `subc`
  size_t statements_lowered = 0;
  std::unordered_map<const Declaration*, uint32_t> static_objects;
  std::unordered_map<uint32_t, uint32_t> sync_points;  ///< By origin
  std::unordered_map<std::string_view, Spelling> spellings;
  std::set<std::string> element_names;  ///< Owns the text of `v.x` where the PTX says only `v`
  std::vector<Print> prints;
  std::unordered_map<std::string, uint32_t> pure_forms;
  std::unordered_map<std::string_view, uint32_t> launch_constants;
  ClusterLimits cluster_limits;
  bool marks_moves = false;
  /// Some text was not understood, so not even the flow of control is certain, nor which names are declared.
  bool is_misread = false;
  uint32_t reserved_shared = ir::kNone;  ///< The variable for the shared memory that the system keeps

  /// The kernel's variable for an object that exists once, however often it is named.
  uint32_t static_object(const Declaration& declaration);
  uint32_t add_object(const Declaration& declaration, ir::Space space);
};

/// One instruction that is being translated, with access to its operands.
class Lowering {
 public:
  Lowering(KernelContext& context, FunctionLowering& frame, Names& names, const Function& function,
           const Statement& statement, const Opcode& opcode);

  const Operand& operand(size_t index) const;
  size_t operand_count() const { return statement_.operands.size(); }
  /// The items of a vector, vector register or pair; any other operand is its own only item.
  std::span<const Operand> items(size_t index);
  Type type(size_t index = 0) const;

  ValueId read(const Operand& source, unsigned bits);
  ValueId read(size_t index, unsigned bits) { return read(operand(index), bits); }
  ValueId read_float(const Operand& source, Type type);
  ValueId address(size_t index);
  /// An operand that must be a constant. A negative one is not modelled.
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
  void write_pure();
  /// The `index` of a Pure: the same for each statement that differs only in its registers.
  uint32_t pure_form();

  /// The instruction waits for the lanes in this mask to run one with the same qualifiers.
  void meet(ValueId members);
  /// The instruction is `.aligned`: every lane of the warp must run it.
  void meet_whole_warp();

  uint32_t sync_point(ir::SyncPoint point);
  unsigned address_bits() const { return context.program.module().address_bits; }
  std::optional<Binding> find(std::string_view name);
  /// For an operand that is more than its name shows, such as a part of a register.
  void refuse_rewriting() const;
  [[noreturn]] void not_modelled() const;
  [[noreturn]] void invalid(const std::string& cause) const;

  KernelContext& context;
  FunctionLowering& frame;
  ir::Builder& builder;
  const Opcode& opcode;

 private:
  ValueId read_name(const Operand& source);
  void collect_inputs(const Operand& source, std::vector<ValueId>& values);
  uint32_t register_named(std::string_view name);
  /// The operand as a Vector if it names a whole vector register, or else itself.
  const Operand& expanded(const Operand& operand);

  Names& names_;
  const Function& function_;
  const Statement& statement_;
  std::forward_list<Operand> expansions_;
  ValueId guard_;
};

/// Only that the result is a function of the operands.
inline void lower_pure(Lowering& lowering) { lowering.write_pure(); }

/// The translations that integers and floats share an opcode for.
void lower_float_arithmetic(Lowering& lowering);
ValueId compare_floats(Lowering& lowering);
void convert_float(Lowering& lowering);

/// An address in shared memory, which is generic if `is_generic`.
ValueId shared_address(Lowering& lowering, size_t index, bool is_generic);

/// For a form of the instruction whose effects are not modelled.
[[noreturn]] void refuse(const Lowering& lowering, std::string_view what);

/// The value of `%tid.x` and its kind, or kNone if the name is none of them.
ValueId read_special_register(KernelContext& context, std::string_view name);

/// Whether the name is that of a special register with four elements, such as `%tid`.
bool is_special_vector(std::string_view name);

/// Leaves the kernel with its variables, not yet in SSA form.
ClusterLimits lower_kernel(const Program& program, const Function& function, ir::Kernel& kernel,
                           Purpose purpose = Purpose::Rewriting);

}  // namespace syncprove::ptx
