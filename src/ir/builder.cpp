#include "ir/builder.h"

#include "ir/passes.h"

namespace syncprove::ir {

BlockId Builder::add_block() {
  kernel_.blocks.emplace_back();
  return kernel_.blocks.size() - 1;
}

ValueId Builder::append(Instruction instruction) {
  instruction.site = site_;
  const auto id = static_cast<ValueId>(kernel_.instructions.size());
  // Constants belong to no block, so they are available everywhere.
  if (instruction.op != Op::Constant) kernel_.blocks[block_].body.push_back(id);
  kernel_.instructions.push_back(std::move(instruction));
  return id;
}

ValueId Builder::append(Op op, unsigned width, std::vector<ValueId> operands, uint32_t index, int64_t immediate) {
  return append({{op, static_cast<uint8_t>(width)}, 0, index, immediate, {}, std::move(operands)});
}

ValueId Builder::arithmetic(Operation operation, std::vector<ValueId> operands) {
  operation.operand_width = width(operands[0]);
  Instruction instruction{operation, 0, 0, 0, {}, std::move(operands)};
  if (const auto value = fold_to_constant(kernel_, instruction)) return constant(*value, operation.width);
  const ValueId operand = fold_to_operand(kernel_, instruction);
  return operand != kNone ? operand : append(std::move(instruction));
}

ValueId Builder::access(Op op, Memory memory, std::vector<ValueId> operands, uint8_t detail) {
  return append({{op, 0, 0, detail}, 0, 0, 0, memory, std::move(operands)});
}

ValueId Builder::builtin(Builtin which, unsigned width, uint32_t index) {
  return append({{Op::Builtin, static_cast<uint8_t>(width), 0, static_cast<uint8_t>(which)}, 0, index});
}

ValueId Builder::rank_in_cluster() {
  const auto size = [&](unsigned axis) { return builtin(Builtin::ClusterSize, 32, axis); };
  const auto place = [&](unsigned axis) { return builtin(Builtin::BlockInCluster, 32, axis); };
  const ValueId row = binary(Op::Add, place(1), binary(Op::Mul, size(1), place(2)));
  return binary(Op::Add, place(0), binary(Op::Mul, size(0), row));
}

ValueId Builder::blocks_in_cluster() {
  const auto size = [&](unsigned axis) { return builtin(Builtin::ClusterSize, 32, axis); };
  return binary(Op::Mul, size(0), binary(Op::Mul, size(1), size(2)));
}

void Builder::unsupported(std::string reason, Ignorance ignorance) {
  append({{Op::Unsupported, 0, 0, static_cast<uint8_t>(ignorance)},
          0,
          static_cast<uint32_t>(kernel_.unsupported_reasons.size())});
  kernel_.unsupported_reasons.push_back(std::move(reason));
}

ValueId Builder::constant(int64_t value, unsigned width) {
  value = wrap(value, width);
  const auto [entry, is_new] = constants_.try_emplace({value, width});
  if (is_new) entry->second = append(Op::Constant, width, {}, 0, value);
  return entry->second;
}

ValueId Builder::binary(Op op, ValueId left, ValueId right) {
  const bool compares = op == Op::Eq || op == Op::SLt || op == Op::ULt;
  return arithmetic({op, static_cast<uint8_t>(compares ? 1 : width(left))}, {left, right});
}

ValueId Builder::select(ValueId condition, ValueId if_true, ValueId if_false) {
  return arithmetic({Op::Select, kernel_[if_true].width}, {condition, if_true, if_false});
}

ValueId Builder::resize(ValueId value, unsigned to, bool is_signed) {
  if (width(value) == to) return value;
  const Op op = width(value) > to ? Op::Trunc : is_signed ? Op::SExt : Op::ZExt;
  return arithmetic({op, static_cast<uint8_t>(to)}, {value});
}

uint32_t Builder::add_variable(unsigned width) {
  variables_.push_back({width});
  return variables_.size() - 1;
}

ValueId Builder::read(uint32_t variable) {
  Slot& slot = variables_[variable];
  if (slot.block != block_) slot = {slot.width, block_, append(Op::ReadVariable, slot.width, {}, variable)};
  return slot.value;
}

void Builder::write(uint32_t variable, ValueId value) {
  Slot& slot = variables_[variable];
  slot = {slot.width, block_, value};
  append(Op::WriteVariable, slot.width, {value}, variable);
}

void Builder::jump(BlockId target) { terminate(Block::Exit::Jump, kNone, {target}); }

void Builder::branch(ValueId condition, BlockId if_true, BlockId if_false) {
  if (const auto known = kernel_.constant(condition); known || if_true == if_false) {
    jump(known == 0 ? if_false : if_true);
  } else {
    terminate(Block::Exit::Branch, condition, {if_true, if_false});
  }
}

void Builder::end(Block::Exit exit) { terminate(exit, kNone, {}); }

void Builder::terminate(Block::Exit exit, ValueId condition, std::vector<BlockId> successors) {
  Block& block = kernel_.blocks[block_];
  block.exit = exit;
  block.condition = condition;
  block.successors = std::move(successors);
  block.exit_site = site_;
}

}  // namespace syncprove::ir
