#include "ir/ring_skips.h"

#include <bit>

#include "ir/async.h"
#include "ir/builder.h"
#include "ir/choices.h"
#include "ir/control_flow.h"
#include "ir/effects.h"
#include "ir/passes.h"
#include "ir/rewrite.h"
#include "ir/skip_test.h"

namespace syncprove::ir {
namespace {

constexpr int64_t kMaxSlots = 16;
/// The `index` of an instruction that gives a position.
constexpr uint32_t kIsPosition = 1;

/// What an unsigned remainder or a mask of low bits divides by; otherwise 0.
int64_t modulus_of(const Kernel& kernel, ValueId id) {
  const Instruction& step = kernel[id];
  if (step.op != Op::URem && step.op != Op::And) return 0;
  const int64_t right = kernel.constant(step.operands[1]).value_or(0);
  if (right <= 0 || right > 2 * kMaxSlots) return 0;
  return step.op == Op::URem ? right : std::has_single_bit(static_cast<uint64_t>(right + 1)) ? right + 1 : 0;
}

/// Compilers turn a slot's offset `((slot + n) % 8) * 8` into `((slot + n) * 8) & 56`.
ValueId mask_before_scaling(Builder& builder, ValueId id) {
  const Kernel& kernel = builder.kernel();
  if (kernel[id].op != Op::And || kernel[kernel[id].operands[0]].op != Op::Shl) return kNone;
  const Instruction& shift = kernel[kernel[id].operands[0]];
  const ValueId sum = shift.operands[0];
  const int64_t count = kernel.constant(shift.operands[1]).value_or(0),
                mask = kernel.constant(kernel[id].operands[1]).value_or(0);
  if (count <= 0 || count >= shift.width || mask <= 0 || mask >> count >= kMaxSlots || kernel[sum].op != Op::Add ||
      !std::has_single_bit(static_cast<uint64_t>((mask >> count) + 1)) ||
      std::ranges::none_of(kernel[sum].operands, [&](ValueId part) { return kernel[part].op == Op::Phi; }))
    return kNone;
  return builder.with_constant(Op::Shl, builder.with_constant(Op::And, sum, mask >> count), count);
}

class SkipFinder {
 public:
  explicit SkipFinder(Kernel& kernel)
      : kernel_(kernel), flow_(kernel), builder_(kernel), block_of_(blocks_of_values(kernel)) {}

  bool run() {
    bool changed = false;
    for (BlockId header = 0; header < kernel_.blocks.size() && flow_.irreducible_at == kNone; ++header) {
      if (!flow_.is_header(header)) continue;
      loop_ = flow_.loop_at(header);
      const std::vector<ValueId> phis = kernel_.blocks[header].phis;
      for (const ValueId slot : phis) {
        changed |= std::ranges::any_of(phis, [&](ValueId phase) { return slot != phase && rewrite(slot, phase); });
      }
    }
    return changed;
  }

 private:
  /// What a phi of the loop's header gets from every back edge, or kNone.
  ValueId next_of(ValueId phi) const {
    ValueId next = kNone;
    const std::vector<BlockId>& from = kernel_.blocks[loop_.header].predecessors;
    for (size_t i = 0; i < from.size(); ++i) {
      if (!loop_.contains(from[i])) continue;
      if (next != kNone && next != kernel_[phi].operands[i]) return kNone;
      next = kernel_[phi].operands[i];
    }
    return next;
  }

  /// The other operand, if `sum` adds `slot` to a number that is not a constant.
  ValueId added_to(ValueId slot, ValueId sum) const {
    const Instruction& step = kernel_[sum];
    if (step.op != Op::Add || std::ranges::count(step.operands, slot) != 1) return kNone;
    const ValueId length = step.operands[step.operands[0] == slot ? 1 : 0];
    return kernel_.constant(length) ? kNone : length;
  }

  bool is_forward_phi(ValueId id) const { return kernel_[id].op == Op::Phi && !flow_.is_header(block_of_[id]); }

  /// For a slot that is a remainder: what its phase differs by from the lowest bit of the quotient.
  std::optional<int64_t> test_start(ValueId slot, ValueId phase) const {
    if (modulus_of(kernel_, slot) != slots_) return std::nullopt;
    return test_skip(kernel_, block_of_, {slots_, kernel_[slot].operands[0], kNone, kNone, phase});
  }

  /// Whether `start` can make a position of these.
  bool is_start(ValueId slot, ValueId phase) const {
    const auto is_below = [&](ValueId id, int64_t limit) {
      return kernel_.constant(id) && kernel_[id].immediate >= 0 && kernel_[id].immediate < limit;
    };
    if (!is_forward_phi(slot) || !is_forward_phi(phase) || block_of_[slot] != block_of_[phase])
      return (is_below(slot, slots_) && is_below(phase, 2)) || test_start(slot, phase);
    for (size_t i = 0; i < kernel_[slot].operands.size(); ++i) {
      if (!is_start(kernel_[slot].operands[i], kernel_[phase].operands[i])) return false;
    }
    return true;
  }

  /// Builds `slot + S * phase` at the end of a block.
  ValueId start(ValueId slot, ValueId phase, BlockId block) {
    if (kernel_.constant(slot))
      return builder_.constant(kernel_[slot].immediate + slots_ * kernel_[phase].immediate, 64);
    if (const auto flip = test_start(slot, phase)) {
      builder_.move_to(block);
      return position(kernel_[slot].operands[0], builder_.constant(slots_ * *flip, 64));
    }
    const BlockId join = block_of_[slot];
    std::vector<ValueId> arriving;
    for (size_t i = 0; i < kernel_.blocks[join].predecessors.size(); ++i)
      arriving.push_back(
          start(kernel_[slot].operands[i], kernel_[phase].operands[i], kernel_.blocks[join].predecessors[i]));
    return add_phi(join, std::move(arriving));
  }

  ValueId position(ValueId count, ValueId laps) {
    const ValueId sum = builder_.binary(Op::Add, builder_.resize(count, 64), laps);
    const ValueId id = builder_.with_constant(Op::URem, sum, 2 * slots_);
    kernel_.instructions[id].index = kernel_[id].op == Op::URem ? kIsPosition : 0;
    block_of_.resize(kernel_.instructions.size(), builder_.block());
    return id;
  }

  ValueId add_phi(BlockId block, std::vector<ValueId> operands) {
    const auto id = static_cast<ValueId>(kernel_.instructions.size());
    kernel_.instructions.push_back(
        {{Op::Phi, 64}, kernel_[kernel_.blocks[block].phis[0]].site, 0, 0, {}, std::move(operands)});
    kernel_.blocks[block].phis.push_back(id);
    block_of_.resize(kernel_.instructions.size(), block);
    return id;
  }

  /// Moves arithmetic up to the first place in the loop at which its operands are known.
  void hoist(ValueId id) {
    const Instruction& step = kernel_[id];
    if (!can_speculate(kernel_, id) || !loop_.contains(block_of_[id]) || !hoisted_.insert(id).second) return;
    BlockId target = loop_.header;
    for (const ValueId part : step.operands) {
      hoist(part);
      if (!kernel_.constant(part)) target = std::max(target, block_of_[part]);
    }
    std::erase(kernel_.blocks[block_of_[id]].body, id);
    std::vector<ValueId>& body = kernel_.blocks[block_of_[id] = target].body;
    body.insert(std::find_first_of(body.rbegin(), body.rend(), step.operands.begin(), step.operands.end()).base(), id);
  }

  /// Makes an instruction, which may be a phi, the low bits of `position op S`.
  void redefine(ValueId id, Op op, ValueId position) {
    builder_.move_to(block_of_[id]);
    const ValueId part = builder_.with_constant(op, position, slots_);
    block_of_.resize(kernel_.instructions.size(), block_of_[id]);
    Block& block = kernel_.blocks[block_of_[id]];
    if (std::erase(block.phis, id) > 0) block.body.push_back(id);
    kernel_.instructions[id] = {{Op::Trunc, kernel_[id].width, 64}, kernel_[id].site, 0, 0, {}, {part}};
    hoisted_.erase(id);
    hoist(id);
  }

  bool rewrite(ValueId slot, ValueId phase) {
    if (kernel_[slot].op != Op::Phi || kernel_[phase].op != Op::Phi || kernel_[slot].width != 32) return false;
    const ValueId next_slot = next_of(slot), next_phase = next_of(phase);
    slots_ = next_slot == kNone ? 0 : modulus_of(kernel_, next_slot);
    if (slots_ < 2 || slots_ > kMaxSlots || next_phase == kNone || !loop_.contains(block_of_[next_phase])) return false;
    const ValueId sum = kernel_[next_slot].operands[0], length = added_to(slot, sum);
    if (length == kNone || test_skip(kernel_, block_of_, {slots_, length, slot, phase, next_phase}) != 0) return false;
    const std::vector<BlockId> from = kernel_.blocks[loop_.header].predecessors;
    std::vector<ValueId> arriving(from.size(), kNone);
    for (size_t i = 0; i < from.size(); ++i) {
      if (!loop_.contains(from[i]) && !is_start(kernel_[slot].operands[i], kernel_[phase].operands[i])) return false;
    }
    builder_.set_site(kernel_[next_slot].site);
    for (size_t i = 0; i < from.size(); ++i) {
      if (!loop_.contains(from[i])) arriving[i] = start(kernel_[slot].operands[i], kernel_[phase].operands[i], from[i]);
    }
    const std::vector<ValueId> others = other_skips(slot, next_slot);
    const ValueId now = add_phi(loop_.header, std::move(arriving));
    redefine(slot, Op::URem, now);
    redefine(phase, Op::UDiv, now);
    builder_.move_to(block_of_[next_slot]);
    const ValueId next = position(sum, builder_.binary(Op::Sub, now, builder_.resize(slot, 64)));
    std::ranges::replace(kernel_.instructions[now].operands, kNone, next);
    redefine(next_slot, Op::URem, next);
    redefine(next_phase, Op::UDiv, next);
    for (const ValueId other : others) {
      kernel_.instructions[other].index = kIsPosition;
      hoist(other);
    }
    return true;
  }

  /// Further slots that the loop finds by skipping from the first, such as the last one to release.
  std::vector<ValueId> other_skips(ValueId slot, ValueId next_slot) const {
    std::vector<ValueId> found;
    for (BlockId block = loop_.header; block < loop_.end; ++block) {
      for (const ValueId id : kernel_.blocks[block].body) {
        if (id != next_slot && modulus_of(kernel_, id) == slots_ &&
            added_to(slot, split_offset(kernel_, kernel_[id].operands[0]).first) != kNone)
          found.push_back(id);
      }
    }
    return found;
  }

  Kernel& kernel_;
  const ControlFlow flow_;
  Builder builder_;
  std::vector<BlockId> block_of_;
  std::set<ValueId> hoisted_;
  Loop loop_;
  int64_t slots_ = 0;
};

}  // namespace

void recognise_ring_skips(Kernel& kernel) {
  if (!has_roles(kernel)) return;
  if (rewrite_values(kernel, mask_before_scaling)) simplify(kernel);
  if (SkipFinder(kernel).run()) simplify(kernel);
}

int64_t skip_modulus(const Kernel& kernel, ValueId id) {
  return kernel[id].index == kIsPosition ? modulus_of(kernel, id) : 0;
}

}  // namespace syncprove::ir
