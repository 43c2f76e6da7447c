// Call arguments and small local arrays pass through memory. This pass gives each piece that is loaded a variable, so
// that the analysis follows their values. A run-time index becomes a chain of selects.
#include <map>
#include <utility>

#include "ir/builder.h"
#include "ir/passes.h"
#include "ir/products.h"

namespace syncprove::ir {
namespace {

/// Bounds the selects that one run-time index turns into.
constexpr size_t kMaxIndexedPieces = 64;

struct Pointer {
  uint32_t variable = kNone;
  int64_t offset = 0;
  bool indexed = false;  ///< A run-time amount comes on top of the offset
};

struct Object {
  bool escapes = false;
  bool written = false;
  bool indexed = false;
  std::map<std::pair<int64_t, unsigned>, uint32_t> pieces;  ///< (offset, width) -> variable
};

class Promoter {
 public:
  explicit Promoter(Kernel& kernel)
      : kernel_(kernel), builder_(kernel), pointers_(kernel.instructions.size()), objects_(kernel.variables.size()) {}

  bool run() {
    for_each_instruction([&](ValueId id) { trace(id); });
    for_each_instruction([&](ValueId id) { survey(id); });
    bool any = false;
    for_each_instruction([&](ValueId id) { any |= is_promoted(id); });
    if (!any) return false;
    if (has_products(kernel_)) keep_product_traffic(kernel_, promoted_local_accesses());
    for (BlockId block = 0; block < kernel_.blocks.size(); ++block) rewrite(block);
    return true;
  }

 private:
  template <class Visit>
  void for_each_instruction(Visit visit) {
    for (const Block& block : kernel_.blocks) {
      for (const ValueId id : block.phis) visit(id);
      for (const ValueId id : block.body) visit(id);
    }
  }

  void trace(ValueId id) {
    const Instruction& instruction = kernel_[id];
    if (instruction.op == Op::AddressOf) {
      const Space space = kernel_.variables[instruction.index].space;
      if (space == Space::Local || space == Space::Parameter) pointers_[id].variable = instruction.index;
    } else if (instruction.op == Op::ZExt || (instruction.op == Op::Trunc && instruction.width >= 32)) {
      pointers_[id] = pointers_[instruction.operands[0]];
    } else if (instruction.op == Op::Add || instruction.op == Op::Or) {
      ValueId base = instruction.operands[0], step = instruction.operands[1];
      if (pointers_[base].variable == kNone) std::swap(base, step);
      Pointer pointer = pointers_[base];
      if (pointer.variable == kNone || pointers_[step].variable != kNone) return;
      const auto amount = kernel_.constant(step);
      if (amount && (*amount > INT32_MAX || *amount < INT32_MIN)) return;
      const bool adds = amount && !pointer.indexed && *amount >= 0 && (*amount & pointer.offset) == 0 &&
                        *amount < kernel_.variables[pointer.variable].alignment;
      if (instruction.op == Op::Or && !adds) return;
      pointer.offset += amount.value_or(0);
      pointer.indexed |= !amount;
      pointers_[id] = pointer;
    }
  }

  void survey(ValueId id) {
    const Instruction& instruction = kernel_[id];
    if (instruction.op == Op::Element) add_pieces(instruction);
    if (pointers_[id].variable != kNone) return;
    for (size_t i = 0; i < instruction.operands.size(); ++i) {
      const Pointer& pointer = pointers_[instruction.operands[i]];
      if (pointer.variable == kNone) continue;
      Object& object = objects_[pointer.variable];
      const bool plain = i == 0 && (instruction.op == Op::Load || instruction.op == Op::Store);
      object.escapes |= !plain || instruction.memory.by_warp;
      object.written |= instruction.op == Op::Store;
      object.indexed |= pointer.indexed;
    }
  }

  void add_pieces(const Instruction& element) {
    const Pointer& pointer = pointers_[kernel_[element.operands[0]].operands[0]];
    if (pointer.variable == kNone || kernel_.variables[pointer.variable].space != Space::Local) return;
    Object& object = objects_[pointer.variable];
    const auto add = [&](int64_t offset) {
      const auto [piece, is_new] = object.pieces.try_emplace({offset, element.width});
      if (is_new) piece->second = builder_.add_variable(element.width);
    };
    const uint64_t bytes = kernel_.variables[pointer.variable].bytes, size = element.width / 8;
    if (!pointer.indexed) {
      add(pointer.offset + element.immediate);
    } else if (bytes < size || bytes / size > kMaxIndexedPieces ||
               kernel_.variables[pointer.variable].alignment < size) {
      object.escapes = true;
    } else {
      for (uint64_t offset = 0; offset + size <= bytes; offset += size) add(static_cast<int64_t>(offset));
    }
  }

  bool is_promoted(ValueId access) const {
    const Instruction& instruction = kernel_[access];
    if (instruction.op != Op::Load && instruction.op != Op::Store) return false;
    const Pointer& pointer = pointers_[instruction.operands[0]];
    if (pointer.variable == kNone) return false;
    const Object& object = objects_[pointer.variable];
    const Variable& variable = kernel_.variables[pointer.variable];
    if (variable.space == Space::Parameter) {
      return !pointer.indexed && !object.written && pointer.offset >= 0 &&
             static_cast<uint64_t>(pointer.offset) + instruction.memory.bytes <= variable.bytes;
    }
    return !object.escapes && !(object.indexed && object.pieces.size() > kMaxIndexedPieces);
  }

  std::vector<bool> promoted_local_accesses() {
    std::vector<bool> accesses(kernel_.instructions.size());
    for_each_instruction([&](ValueId id) {
      accesses[id] =
          is_promoted(id) && kernel_.variables[pointers_[kernel_[id].operands[0]].variable].space == Space::Local;
    });
    return accesses;
  }

  /// Whether the address, moved by `shift` bytes, is that of the piece at `offset`.
  ValueId points_at(ValueId address, int64_t shift, int64_t offset) {
    const ValueId base = builder_.append(Op::AddressOf, builder_.width(address), {}, pointers_[address].variable);
    return builder_.with_constant(Op::Eq, builder_.binary(Op::Sub, address, base), offset - shift);
  }

  ValueId load(ValueId address, int64_t shift, unsigned width) {
    const Pointer pointer = pointers_[address];
    if (const uint32_t parameter = kernel_.variables[pointer.variable].parameter; parameter != kNone) {
      return builder_.append(Op::Parameter, width, {}, parameter, pointer.offset + shift);
    }
    const auto& pieces = objects_[pointer.variable].pieces;
    if (!pointer.indexed) return builder_.read(pieces.at({pointer.offset + shift, width}));
    ValueId value = kNone;
    for (const auto& [piece, variable] : pieces) {
      if (piece.second != width) continue;
      const ValueId held = builder_.read(variable);
      value = value == kNone ? held : builder_.select(points_at(address, shift, piece.first), held, value);
    }
    return value;
  }

  void store_value(const Instruction& store, ValueId value, int64_t shift, int64_t size, bool exact) {
    const ValueId address = store.operands[0], guard = store.operands[1];
    const Pointer pointer = pointers_[address];
    const int64_t begin = pointer.offset + shift;
    for (const auto& [piece, variable] : objects_[pointer.variable].pieces) {
      const auto [offset, width] = piece;
      const int64_t end = offset + width / 8;
      if (!pointer.indexed && (end <= begin || offset >= begin + size)) continue;
      const ValueId old = builder_.read(variable);
      ValueId updated = kNone;
      if (exact && pointer.indexed && width == 8 * size) {
        updated = builder_.select(points_at(address, shift, offset), value, old);
      } else if (exact && !pointer.indexed && offset >= begin && end <= begin + size) {
        updated = builder_.resize(builder_.with_constant(Op::LShr, value, 8 * (offset - begin)), width);
      } else {
        updated = builder_.append(exact && !pointer.indexed ? Op::Pure : Op::Unknown, width, {old, value});
      }
      builder_.write(variable, builder_.select(guard, updated, old));
    }
  }

  void store(const Instruction& instruction) {
    const size_t values = instruction.operands.size() - 2;
    for (size_t i = 0; i < values; ++i) {
      const ValueId value = instruction.operands[2 + i];
      const unsigned size = builder_.width(value) / 8;
      const bool exact = size * values == instruction.memory.bytes;
      store_value(instruction, value, exact ? i * size : 0, exact ? size : instruction.memory.bytes, exact);
    }
  }

  void rewrite(BlockId block) {
    builder_.move_to(block);
    for (const ValueId id : std::exchange(kernel_.blocks[block].body, {})) {
      builder_.set_site(kernel_[id].site);
      if (is_promoted(id)) {
        if (kernel_[id].op == Op::Store) store(Instruction(kernel_[id]));
        continue;
      }
      if (kernel_[id].op == Op::Element && is_promoted(kernel_[id].operands[0])) {
        const unsigned width = kernel_[id].width;
        const ValueId value = load(kernel_[kernel_[id].operands[0]].operands[0], kernel_[id].immediate, width);
        // `value | 0` keeps the id that its users know, until `simplify` folds it.
        std::vector<ValueId> operands{value, builder_.constant(0, width)};
        Instruction& element = kernel_.instructions[id];
        element = {{Op::Or, element.width, element.width}, element.site, 0, 0, {}, std::move(operands)};
      }
      kernel_.blocks[block].body.push_back(id);
    }
  }

  Kernel& kernel_;
  Builder builder_;
  std::vector<Pointer> pointers_;
  std::vector<Object> objects_;
};

}  // namespace

bool promote_private_memory(Kernel& kernel) { return Promoter(kernel).run(); }

}  // namespace syncprove::ir
