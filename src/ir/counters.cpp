// libcu++ counts the users of a pipeline in shared memory, one atomic operation for all the lanes that run together:
//
//   mask = match_any(activemask(), &count);
//   if (lane == ffs(mask) - 1 && fetch_sub(&count, popc(mask)) == popc(mask)) inval(barriers);
//
// However the lanes are grouped, each counts once, and the mbarriers end after all have come. So each lane can be taken
// to run alone, which leaves nothing that depends on convergence.
#include <algorithm>
#include <map>

#include "ir/async.h"
#include "ir/builder.h"
#include "ir/closure.h"
#include "ir/edges.h"
#include "ir/passes.h"

namespace syncprove::ir {
namespace {

bool is_invalidation(const Instruction& step) {
  return step.op == Op::Signal && static_cast<Signal>(step.detail) == Signal::Invalidate;
}

class CounterUse {
 public:
  CounterUse(Kernel& kernel, const Graph& users, BlockId block, ValueId atomic)
      : kernel_(kernel), users_(users), block_(block), atomic_(atomic), amount_(kernel[atomic].operands[2]) {
    const Instruction& amount = kernel[amount_];
    const bool negates = amount.op == Op::Sub && kernel.constant(amount.operands[0]) == 0;
    if (const ValueId size = negates ? amount.operands[1] : amount_; kernel[size].op == Op::PopCount) size_ = size;
    subtracts_ = size_ != kNone ? negates : kernel.constant(amount_) == -1;
  }

  /// Returns whether the addition had one of the two forms.
  bool rewrite() {
    const bool is_last_tested = !users_[atomic_].empty();
    if (is_last_tested ? !ends_mbarriers_if_last() : size_ == kNone) return false;
    if (size_ != kNone && !is_aggregated()) return false;
    Builder builder(kernel_);
    if (size_ != kNone) {
      Block& election = kernel_.blocks[election_];
      election.condition = builder.constant(elected_side_ == 0 ? 1 : 0, 1);
      kernel_.instructions[size_] = {{Op::Constant, kernel_[size_].width}, kernel_[size_].site, 0, 1};
    }
    if (is_last_tested) count_down(builder);
    return true;
  }

 private:
  bool decides_only(const std::vector<bool>& values, BlockId branch) const {
    for (BlockId id = 0; id < kernel_.blocks.size(); ++id) {
      const ValueId condition = kernel_.blocks[id].condition;
      if (id != branch && condition != kNone && values[condition]) return false;
    }
    return true;
  }

  bool ends_mbarriers_if_last() {
    const Block& block = kernel_.blocks[block_];
    if (!subtracts_ || block.exit != Block::Exit::Branch || users_[atomic_].size() != 1) return false;
    const ValueId old = users_[atomic_][0];
    std::tie(test_, last_side_) = plain_condition(kernel_, block_);
    const std::vector<ValueId>& compared = kernel_[test_].operands;
    if (kernel_[test_].op != Op::Eq || users_[old] != std::vector{test_}) return false;
    const ValueId other = compared[compared[0] == old ? 1 : 0];
    if (size_ != kNone ? other != size_ : kernel_.constant(other) != 1) return false;
    ending_ = follow_jumps(kernel_, block_, last_side_).to;
    const Block& ending = kernel_.blocks[ending_];
    const auto is_plain = [&](ValueId id) { return !has_effect(kernel_[id].op) && !is_exchange(kernel_[id].op); };
    const auto invalidates = [&](ValueId id) { return is_invalidation(kernel_[id]); };
    return branch_into(kernel_, ending_) == std::pair(block_, last_side_) && ending.exit == Block::Exit::Jump &&
           follow_jumps(kernel_, ending_, 0).to == follow_jumps(kernel_, block_, 1 - last_side_).to &&
           std::all_of(std::ranges::find(block.body, atomic_) + 1, block.body.end(), is_plain) &&
           std::ranges::any_of(ending.body, invalidates) &&
           std::ranges::all_of(ending.body, [&](ValueId id) { return is_plain(id) || invalidates(id); });
  }

  /// Whether the lowest lane of a mask adds for all of them, and nothing else shows which lanes those were.
  bool is_aggregated() {
    const ValueId mask = kernel_[size_].operands[0];
    const auto asks = [&](ValueId id, Op op, LaneQuery query) {
      return kernel_[id].op == op && static_cast<LaneQuery>(kernel_[id].detail) == query;
    };
    const auto branch = branch_into(kernel_, block_);
    if (!branch || !asks(mask, Op::Unknown, LaneQuery::MatchAny) ||
        !asks(kernel_[mask].operands[1], Op::Observe, LaneQuery::Active) || !is_one_address_in(mask))
      return false;
    std::tie(election_, elected_side_) = *branch;
    // With a branch between, the mask could name lanes that never come to the election.
    const std::vector<ValueId>& electing = kernel_.blocks[election_].body;
    if (std::ranges::count(electing, mask) + std::ranges::count(electing, kernel_[mask].operands[1]) != 2) return false;
    const Block& block = kernel_.blocks[block_];
    const auto is_own = [&](ValueId id) {
      return id == atomic_ || kernel_[id].op == Op::Fence ||
             (!has_effect(kernel_[id].op) && !is_exchange(kernel_[id].op));
    };
    const auto counts = [&](ValueId user) { return user == amount_ || user == atomic_ || user == test_; };
    return (test_ != kNone || block.exit == Block::Exit::Jump) && std::ranges::all_of(block.body, is_own) &&
           lead_alike(kernel_, follow_jumps(kernel_, election_, 1 - elected_side_),
                      follow_jumps(kernel_, block_, test_ != kNone ? 1 - last_side_ : 0)) &&
           std::ranges::all_of(users_[size_], counts) && std::ranges::all_of(users_[amount_], counts) &&
           elects_lowest(mask);
  }

  bool is_one_address_in(ValueId mask) const {
    bool is_fixed = true;
    closure(kernel_, {kernel_[atomic_].operands[0]}, [&](ValueId id, auto& work) {
      const Instruction& part = kernel_[id];
      is_fixed &= is_arithmetic(part.op) || part.op == Op::Constant || part.op == Op::AddressOf ||
                  part.op == Op::Parameter ||
                  (part.op == Op::Builtin && static_cast<Builtin>(part.detail) == Builtin::SharedWindow);
      work.insert(work.end(), part.operands.begin(), part.operands.end());
    });
    return is_fixed || kernel_[mask].operands[0] == kernel_[atomic_].operands[0];
  }

  bool elects_lowest(ValueId mask) const {
    // The mask reaches the branch only by way of its lowest bit, so masks of one bit stand for all.
    bool shows_only_lowest = true;
    const std::vector<bool> derived = closure(kernel_, {mask}, [&](ValueId id, auto& work) {
      const bool is_whole = id == mask || (kernel_[id].op == Op::BitReverse && kernel_[id].operands[0] == mask);
      for (const ValueId user : users_[id]) {
        if (user == size_) continue;
        const Instruction& step = kernel_[user];
        const bool tests_zero = step.op == Op::Eq && kernel_.constant(step.operands[1]) == 0;
        shows_only_lowest &= !is_whole ? is_arithmetic(step.op)
                                       : tests_zero || step.op == (id == mask ? Op::BitReverse : Op::LeadingZeros);
        work.push_back(user);
      }
    });
    if (!shows_only_lowest || !decides_only(derived, election_)) return false;
    for (unsigned lowest = 0; lowest < kWarpSize; ++lowest) {
      for (unsigned lane = lowest; lane < kWarpSize; ++lane) {
        std::map<ValueId, std::optional<int64_t>> known{{mask, wrap(uint64_t{1} << lowest, 32)}};
        const int64_t wanted = (lane == lowest) == (elected_side_ == 0) ? 1 : 0;
        if (value_in(lane, kernel_.blocks[election_].condition, known) != wanted) return false;
      }
    }
    return true;
  }

  std::optional<int64_t> value_in(unsigned lane, ValueId id, std::map<ValueId, std::optional<int64_t>>& known) const {
    constexpr size_t kMaxValues = 32;
    if (known.contains(id)) return known[id];
    const Instruction& step = kernel_[id];
    if (step.op == Op::Builtin && static_cast<Builtin>(step.detail) == Builtin::Lane) return lane;
    if (!is_arithmetic(step.op) || known.size() > kMaxValues) return kernel_.constant(id);
    known[id] = std::nullopt;
    std::vector<int64_t> operands;
    for (const ValueId operand : step.operands) {
      const auto value = value_in(lane, operand, known);
      if (!value) return std::nullopt;
      operands.push_back(*value);
    }
    return known[id] = evaluate(step, operands);
  }

  /// The branch stays, with nothing in it, and any thread may take it.
  void count_down(Builder& builder) {
    Instruction count{{Op::CountDown}, 0, 0, 0, kernel_[atomic_].memory, {kernel_[atomic_].operands[0]}};
    std::vector<ValueId>& body = kernel_.blocks[block_].body;
    for (const ValueId id : std::exchange(kernel_.blocks[ending_].body, {}))
      is_invalidation(kernel_[id]) ? count.operands.push_back(kernel_[id].operands[0]) : body.push_back(id);
    std::erase(body, atomic_);
    kernel_.instructions[test_] = {{Op::Unknown, 1}, kernel_[test_].site};
    builder.move_to(block_);
    builder.set_site(kernel_[atomic_].site);
    builder.append(std::move(count));
  }

  Kernel& kernel_;
  const Graph& users_;
  BlockId block_;
  ValueId atomic_;
  ValueId amount_;
  ValueId size_ = kNone;  ///< How many lanes it is for, if not just its own
  bool subtracts_ = false;
  BlockId election_ = kNone;
  size_t elected_side_ = 0;
  ValueId test_ = kNone;  ///< Whether it was the last
  size_t last_side_ = 0;
  BlockId ending_ = kNone;
};

bool rewrite_one_counter(Kernel& kernel) {
  Graph users;
  for (BlockId block = 0; block < kernel.blocks.size(); ++block) {
    for (const ValueId id : kernel.blocks[block].body) {
      const Instruction& step = kernel[id];
      if (step.op != Op::Atomic || static_cast<AtomicOp>(step.detail) != AtomicOp::Add || step.memory.bytes != 4 ||
          step.memory.space == Space::Global || kernel.constant(step.operands[1]) != 1)
        continue;
      if (users.empty()) users = users_of(kernel);
      if (CounterUse(kernel, users, block, id).rewrite()) return true;
    }
  }
  return false;
}

}  // namespace

void recognise_counters(Kernel& kernel) {
  if (!has_roles(kernel)) return;
  while (rewrite_one_counter(kernel)) simplify(kernel);
}

}  // namespace syncprove::ir
