// Cooperative groups let the warps of a large tile meet in a word of shared memory, one lane and one bit for each:
//
//   if (((fetch_or(&word, bit, acq_rel) | bit) & mask) == mask) fetch_and(&word, ~mask);
//   else while (load(&word, acquire) & bit);
//
// That is a barrier if the bits start clear, each belongs to one warp, and nothing else writes them; the first phase
// sees to those (roles/cells.cpp).
#include <algorithm>

#include "ir/async.h"
#include "ir/builder.h"
#include "ir/edges.h"
#include "ir/passes.h"

namespace syncprove::ir {
namespace {

class WordBarrierMatch {
 public:
  WordBarrierMatch(const Kernel& kernel, BlockId block, ValueId arrival)
      : kernel_(kernel),
        users_(users_of(kernel)),
        block_(block),
        arrival_(arrival),
        word_(kernel[arrival].operands[0]),
        bit_(kernel[arrival].operands[2]) {}

  bool holds() {
    if (kernel_.blocks[block_].exit != Block::Exit::Branch || last_effect(block_) != arrival_) return false;
    ValueId test = kNone;
    std::tie(test, last_side) = plain_condition(kernel_, block_);
    const ValueId seen = only_user(only_user(arrival_), Op::Or, bit_);
    const ValueId present = only_user(seen);
    if (present == kNone || kernel_[present].op != Op::And) return false;
    mask = kernel_[present].operands[kernel_[present].operands[0] == seen ? 1 : 0];
    if (mask == seen || only_user(present, Op::Eq, mask) != test || !only_decides(test, block_)) return false;
    const BlockId clearing = follow_jumps(kernel_, block_, last_side).to;
    const BlockId spin = follow_jumps(kernel_, block_, 1 - last_side).to;
    release = only_access(clearing, Op::Atomic);
    const auto way_out = exit_of_spin(spin);
    return release != kNone && static_cast<AtomicOp>(kernel_[release].detail) == AtomicOp::And &&
           users_[release].empty() && is_complement(kernel_[release].operands[2]) &&
           branch_into(kernel_, clearing) == std::pair(block_, last_side) &&
           kernel_.blocks[clearing].exit == Block::Exit::Jump && way_out &&
           lead_alike(kernel_, follow_jumps(kernel_, clearing, 0), *way_out);
  }

  ValueId mask = kNone;
  ValueId release = kNone;
  size_t last_side = 0;

 private:
  ValueId only_user(ValueId id) const { return id != kNone && users_[id].size() == 1 ? users_[id][0] : kNone; }

  ValueId only_user(ValueId id, Op op, ValueId other) const {
    const ValueId user = only_user(id);
    const bool fits = user != kNone && kernel_[user].op == op &&
                      is_same(kernel_[user].operands[kernel_[user].operands[0] == id ? 1 : 0], other);
    return fits ? user : kNone;
  }

  bool only_decides(ValueId test, BlockId branch) const {
    const ValueId condition = kernel_.blocks[branch].condition;
    const auto uses_it = [&](const Block& block) { return block.condition == test || block.condition == condition; };
    return users_[condition].empty() && (test == condition || only_user(test) == condition) &&
           std::ranges::count_if(kernel_.blocks, uses_it) == 1;
  }

  /// Compilers compute an address again wherever it is used.
  bool is_same(ValueId a, ValueId b, int depth = 0) const {
    constexpr int kMaxDepth = 6;
    const Instruction &first = kernel_[a], &second = kernel_[b];
    const bool is_function =
        is_arithmetic(first.op) || first.op == Op::Constant || first.op == Op::AddressOf || first.op == Op::Builtin;
    return a == b || (is_function && depth < kMaxDepth && static_cast<const Operation&>(first) == second &&
                      first.index == second.index && first.immediate == second.immediate &&
                      std::ranges::equal(first.operands, second.operands,
                                         [&](ValueId x, ValueId y) { return is_same(x, y, depth + 1); }));
  }

  bool is_complement(ValueId id) const {
    if (const auto bits = kernel_.constant(id)) return kernel_.constant(mask) == ~*bits;
    return kernel_[id].op == Op::Xor && is_same(kernel_[id].operands[0], mask) &&
           kernel_.constant(kernel_[id].operands[1]) == -1;
  }

  bool acts(ValueId id) const { return has_effect(kernel_[id].op) || is_exchange(kernel_[id].op); }

  ValueId last_effect(BlockId block) const {
    const std::vector<ValueId>& body = kernel_.blocks[block].body;
    const auto last = std::find_if(body.rbegin(), body.rend(), [&](ValueId id) { return acts(id); });
    return last == body.rend() ? kNone : *last;
  }

  /// The block's one effect, if that is such an access to the word.
  ValueId only_access(BlockId block, Op op) const {
    const ValueId id = last_effect(block);
    const Memory& word = kernel_[arrival_].memory;
    const bool fits =
        std::ranges::count_if(kernel_.blocks[block].body, [&](ValueId step) { return acts(step); }) == 1 &&
        kernel_[id].op == op && is_same(kernel_[id].operands[0], word_) &&
        kernel_.constant(kernel_[id].operands[1]) == 1 && kernel_[id].memory.bytes == word.bytes &&
        kernel_[id].memory.space == word.space;
    return fits ? id : kNone;
  }

  std::optional<Edge> exit_of_spin(BlockId spin) const {
    const ValueId load = only_access(spin, Op::Load);
    const Block& block = kernel_.blocks[spin];
    if (load == kNone || kernel_[load].memory.strength != Strength::Ordered || !block.phis.empty() ||
        block.exit != Block::Exit::Branch)
      return std::nullopt;
    const auto [test, clear_side] = plain_condition(kernel_, spin);
    if (only_user(only_user(only_user(load), Op::And, bit_)) != test || kernel_[test].op != Op::Eq ||
        kernel_.constant(kernel_[test].operands[1]) != 0 || follow_jumps(kernel_, spin, 1 - clear_side).to != spin)
      return std::nullopt;
    return follow_jumps(kernel_, spin, clear_side);
  }

  const Kernel& kernel_;
  std::vector<std::vector<ValueId>> users_;
  BlockId block_;
  ValueId arrival_;
  ValueId word_;
  ValueId bit_;
};

}  // namespace

void recognise_word_barriers(Kernel& kernel) {
  bool changed = false;
  for (BlockId block = 0; block < kernel.blocks.size(); ++block) {
    std::vector<ValueId>& body = kernel.blocks[block].body;
    const auto found =
        std::find_if(body.rbegin(), body.rend(), [&](ValueId id) { return kernel[id].op == Op::Atomic; });
    if (found == body.rend()) continue;
    const ValueId id = *found;
    const Instruction arrival = kernel[id];
    if (static_cast<AtomicOp>(arrival.detail) != AtomicOp::Or || arrival.immediate != (kReleases | kAcquires) ||
        arrival.memory.bytes != kCellBytes || arrival.memory.space == Space::Global ||
        kernel.constant(arrival.operands[1]) != 1 || !points_into_shared_variable(kernel, arrival))
      continue;
    WordBarrierMatch match(kernel, block, id);
    if (!match.holds()) continue;
    // Every thread now goes the way of the last one, which has nothing left to do.
    Builder builder(kernel);
    builder.move_to(block);
    builder.set_site(arrival.site);
    builder.append(
        {{Op::WordBarrier}, 0, 0, 0, arrival.memory, {arrival.operands[0], arrival.operands[2], match.mask}});
    std::erase(body, id);
    std::erase(kernel.blocks[follow_jumps(kernel, block, match.last_side).to].body, match.release);
    kernel.blocks[block].condition = builder.constant(match.last_side == 0 ? 1 : 0, 1);
    changed = true;
  }
  if (changed) simplify(kernel);
}

}  // namespace syncprove::ir
