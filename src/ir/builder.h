#pragma once

#include <map>
#include <utility>
#include <vector>

#include "ir/kernel.h"

namespace syncprove::ir {

/// Appends instructions to a kernel and folds constants on the way. Front ends keep their registers in mutable
/// variables; `finish` (passes.h) turns those into SSA form.
class Builder {
 public:
  explicit Builder(Kernel& kernel) : kernel_(kernel) {}

  Kernel& kernel() { return kernel_; }
  BlockId add_block();
  BlockId block() const { return block_; }
  void move_to(BlockId block) { block_ = block; }
  void set_site(SiteId site) { site_ = site; }
  unsigned width(ValueId value) const { return kernel_[value].width; }

  ValueId append(Instruction instruction);
  ValueId append(Op op, unsigned width, std::vector<ValueId> operands = {}, uint32_t index = 0, int64_t immediate = 0);
  ValueId arithmetic(Operation operation, std::vector<ValueId> operands);
  ValueId access(Op op, Memory memory, std::vector<ValueId> operands, uint8_t detail = 0);
  ValueId builtin(Builtin which, unsigned width, uint32_t index = 0);
  ValueId rank_in_cluster();
  ValueId blocks_in_cluster();
  void unsupported(std::string reason, Ignorance ignorance = Ignorance::Anything);

  ValueId constant(int64_t value, unsigned width);
  ValueId binary(Op op, ValueId left, ValueId right);
  ValueId with_constant(Op op, ValueId left, int64_t right) { return binary(op, left, constant(right, width(left))); }
  ValueId invert(ValueId value) { return with_constant(Op::Xor, value, -1); }
  ValueId select(ValueId condition, ValueId if_true, ValueId if_false);
  ValueId resize(ValueId value, unsigned width, bool is_signed = false);

  uint32_t add_variable(unsigned width);
  unsigned variable_width(uint32_t variable) const { return variables_[variable].width; }
  ValueId read(uint32_t variable);
  void write(uint32_t variable, ValueId value);

  void jump(BlockId target);
  void branch(ValueId condition, BlockId if_true, BlockId if_false);
  void end(Block::Exit exit);

 private:
  /// What a variable was last seen to hold, which spares most reads an instruction.
  struct Slot {
    unsigned width;
    BlockId block = kNone;
    ValueId value = kNone;
  };

  void terminate(Block::Exit exit, ValueId condition, std::vector<BlockId> successors);

  Kernel& kernel_;
  BlockId block_ = 0;
  SiteId site_ = 0;
  std::vector<Slot> variables_;
  std::map<std::pair<int64_t, unsigned>, ValueId> constants_;
};

}  // namespace syncprove::ir
