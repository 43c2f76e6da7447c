#include <numeric>

#include "ir/choices.h"
#include "ir/closure.h"
#include "ir/passes.h"
#include "ir/ring_skips.h"

namespace syncprove::ir {
namespace {

constexpr int kMaxPromotionRounds = 16;

class Replacements {
 public:
  explicit Replacements(size_t values) : by_(values) { std::iota(by_.begin(), by_.end(), 0); }

  void replace(ValueId value, ValueId by) { by_[value] = by; }
  bool is_replaced(ValueId value) const { return by_[value] != value; }
  void update(ValueId& value) {
    while (by_[value] != value) value = by_[value] = by_[by_[value]];
  }

 private:
  std::vector<ValueId> by_;
};

ValueId only_input(const Instruction& phi, ValueId id) {
  ValueId only = kNone;
  for (const ValueId input : phi.operands) {
    if (input == id || input == only) continue;
    if (only != kNone) return kNone;
    only = input;
  }
  return only;
}

bool fold(Kernel& kernel, ValueId id, Replacements& replacements) {
  Instruction& instruction = kernel.instructions[id];
  if (replacements.is_replaced(id)) return false;
  for (ValueId& operand : instruction.operands) replacements.update(operand);
  if (instruction.op == Op::Trunc) {
    const Instruction& wide = kernel[instruction.operands[0]];
    if (wide.op == Op::Pure && static_cast<PureKind>(wide.detail) == PureKind::Packed)
      instruction.operands[0] = wide.operands[0];
  }
  if (const auto value = fold_to_constant(kernel, instruction)) {
    instruction = {{Op::Constant, instruction.width}, instruction.site, 0, *value};
    return true;
  }
  const ValueId same = instruction.op == Op::Phi ? only_input(instruction, id) : fold_to_operand(kernel, instruction);
  if (same != kNone) replacements.replace(id, same);
  return same != kNone;
}

void fold_all(Kernel& kernel) {
  Replacements replacements(kernel.instructions.size());
  for (bool changed = true; changed;) {
    changed = false;
    for (Block& block : kernel.blocks) {
      for (const ValueId id : block.phis) changed |= fold(kernel, id, replacements);
      for (const ValueId id : block.body) changed |= fold(kernel, id, replacements);
      if (block.condition != kNone) replacements.update(block.condition);
    }
  }
}

std::vector<bool> find_live(const Kernel& kernel) {
  std::vector<ValueId> work;
  for (const Block& block : kernel.blocks) {
    if (block.condition != kNone) work.push_back(block.condition);
    for (const ValueId id : block.body) {
      // An exchange whose result is unused still decides which others pair up.
      const Op op = kernel[id].op;
      if (has_effect(op) || is_exchange(op) || op == Op::Meet) work.push_back(id);
    }
  }
  return backward_slice(kernel, std::move(work));
}

void drop_dead(Kernel& kernel) {
  const std::vector<bool> live = find_live(kernel);
  std::vector<ValueId> renumbered(live.size(), kNone);
  ValueId count = 0;
  for (ValueId id = 0; id < live.size(); ++id) {
    if (!live[id]) continue;
    if (count != id) kernel.instructions[count] = std::move(kernel.instructions[id]);
    renumbered[id] = count++;
  }
  kernel.instructions.resize(count);
  for (Instruction& instruction : kernel.instructions) {
    for (ValueId& operand : instruction.operands) operand = renumbered[operand];
  }
  for (Block& block : kernel.blocks) {
    for (auto* list : {&block.phis, &block.body}) {
      for (ValueId& id : *list) id = renumbered[id];
      std::erase_if(*list, [&](ValueId id) { return id == kNone || kernel[id].op == Op::Constant; });
    }
    if (block.condition != kNone) block.condition = renumbered[block.condition];
  }
}

/// Leaves a body about which nothing is known, and nothing to edit.
void give_up_on(Kernel& kernel, const std::string& reason) {
  kernel.instructions = {{{Op::Unsupported}, kernel.site}};
  kernel.blocks = {{.body = {0}, .exit_site = kernel.site}};
  kernel.unsupported_reasons = {reason};
  for (SyncPoint& point : kernel.sync_points) point.pinned = reason;
}

}  // namespace

std::vector<bool> backward_slice(const Kernel& kernel, std::vector<ValueId> roots) {
  return closure(kernel, std::move(roots), [&](ValueId id, auto& work) {
    work.insert(work.end(), kernel[id].operands.begin(), kernel[id].operands.end());
  });
}

std::vector<std::vector<ValueId>> users_of(const Kernel& kernel) {
  std::vector<std::vector<ValueId>> users(kernel.instructions.size());
  for (ValueId id = 0; id < users.size(); ++id) {
    for (const ValueId operand : kernel[id].operands) users[operand].push_back(id);
  }
  return users;
}

std::optional<int64_t> fold_to_constant(const Kernel& kernel, const Instruction& instruction) {
  // Floats are left to the analysis, which knows which of them are exact.
  if (!is_arithmetic(instruction.op) || instruction.op == Op::Float) return std::nullopt;
  // The source lane of a shuffle is made of these two, and would otherwise seem to depend on the lane's own number.
  const auto operand = [&](size_t i) { return kernel.constant(instruction.operands[i]); };
  if (instruction.op == Op::And && (operand(0) == 0 || operand(1) == 0)) return 0;
  if (instruction.op == Op::SLt && operand(0) && kernel[instruction.operands[1]].op == Op::And) {
    const int64_t mask = kernel.constant(kernel[instruction.operands[1]].operands[1]).value_or(-1);
    if (mask >= 0 && mask <= operand(0)) return 0;
  }
  std::array<int64_t, 3> values{};
  for (size_t i = 0; i < instruction.operands.size(); ++i) {
    const auto value = kernel.constant(instruction.operands[i]);
    if (!value) return std::nullopt;
    values[i] = *value;
  }
  return evaluate(instruction, std::span(values).first(instruction.operands.size()));
}

ValueId fold_to_operand(const Kernel& kernel, const Instruction& instruction) {
  const std::vector<ValueId>& operands = instruction.operands;
  const auto is = [&](size_t i, int64_t value) {
    return kernel.constant(operands[i]) == wrap(value, instruction.width);
  };
  const auto without = [&](int64_t neutral) {
    if (is(1, neutral)) return operands[0];
    return is_commutative(instruction) && is(0, neutral) ? operands[1] : kNone;
  };
  switch (instruction.op) {
    case Op::Add:
    case Op::Sub:
    case Op::Or:
    case Op::Xor:
    case Op::Shl:
    case Op::LShr:
    case Op::AShr: return without(0);
    case Op::Mul: return without(1);
    case Op::And: return without(-1);
    case Op::Select:
      if (const auto condition = kernel.constant(operands[0])) return operands[*condition != 0 ? 1 : 2];
      return operands[1] == operands[2] ? operands[1] : kNone;
    case Op::Trunc: {
      const Instruction& wide = kernel[operands[0]];
      const bool undoes = (wide.op == Op::ZExt || wide.op == Op::SExt) && wide.operand_width == instruction.width;
      return undoes ? wide.operands[0] : kNone;
    }
    default: return kNone;
  }
}

void simplify(Kernel& kernel) {
  fold_all(kernel);
  drop_dead(kernel);
}

void finish(Kernel& kernel, bool shows_every_use) {
  const auto run = [&](void (*pass)(Kernel&)) {
    pass(kernel);
#ifndef NDEBUG
    verify(kernel);
#endif
  };
  if (!order_blocks(kernel))
    give_up_on(kernel, "its loops nest deeper than the limit of " + std::to_string(kMaxLoopDepth));
  build_ssa(kernel);
  run(simplify);
  run(drop_renamings);
  // Promoting the arguments of a call can show that the address of another object does not escape.
  for (int round = 0; round < kMaxPromotionRounds && promote_private_memory(kernel); ++round) {
    build_ssa(kernel);
    run(simplify);
  }
  run(mark_rewritten_loads);
  run(recover_divisions);
  run(split_zero_tests);
  run(narrow_shuffles);
  run(recognise_peer_bit);
  run(find_built_boxes);
  run(recognise_waits);
  run(fold_fences);
  run(recognise_word_barriers);
  run(recognise_counters);
  run(recognise_ring_skips);
  run(select_lengths);
  run(find_cells);
  if (shows_every_use) run(narrow_loads);
  run(track_product_registers);
}

}  // namespace syncprove::ir
