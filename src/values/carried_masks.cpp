#include "values/carried_masks.h"

#include <set>

namespace syncprove::values {
namespace {

using ir::BlockId;
using ir::Op;
using ir::ValueId;

constexpr size_t kMaxExpanded = 200;

/// A condition, and the outcome that is wanted of it.
using Test = std::pair<ValueId, bool>;

class MaskTracer {
 public:
  MaskTracer(const ir::Kernel& kernel, const ir::ControlFlow& flow, const std::vector<BlockId>& block_of)
      : kernel_(kernel), flow_(flow), block_of_(block_of) {}

  /// Whether the mask names just the lanes that come to the block and then pass the tests.
  bool names_lanes(ValueId mask, BlockId block, std::vector<Test> tests) {
    const ir::Instruction& source = kernel_[mask];
    if (kernel_.constant(mask) == -1) {
      origins.whole_warp.push_back(block);
    } else if ((source.op != Op::Ballot && source.op != Op::Phi) || !add_tests(block_of_[mask], block, tests)) {
      return false;
    }
    if (source.op == Op::Ballot && std::erase_if(tests, [&](Test test) {
                                     return is_same({source.operands[0], true}, test);
                                   }) == 0)
      return false;
    for (const auto& [condition, outcome] : tests) add_uniform(condition, block);
    if (source.op == Op::Constant || !traced_.insert(mask).second) return true;
    const BlockId own = block_of_[mask];
    if (source.op == Op::Ballot) return names_lanes(source.operands[1], own, {});
    // Elsewhere, lanes that come by different edges meet again.
    if (!flow_.is_header(own) || source.operands.size() != 2) return false;
    for (size_t i = 0; i < source.operands.size(); ++i) {
      const BlockId from = kernel_.blocks[own].predecessors[i];
      if (!names_lanes(source.operands[i], from, tests_of_edge(from, own))) return false;
    }
    return true;
  }

  MaskOrigins origins;

 private:
  /// Lanes that leave a loop at different turns still agree on its counter within each turn.
  void add_uniform(ValueId id, BlockId user) {
    const ir::Instruction& step = kernel_[id];
    if (step.op == Op::Constant || !expanded_.emplace(id, user).second) return;
    const BlockId own = block_of_[id];
    const bool is_counter =
        step.op == Op::Phi && step.operands.size() == 2 && flow_.is_header(own) && flow_.loop_at(own).contains(user);
    if (!is_counter && (!ir::is_arithmetic(step.op) || flow_.loop_depth[own] == 0 || expanded_.size() > kMaxExpanded))
      return origins.uniform.push_back(id);
    for (const ValueId operand : step.operands) add_uniform(operand, user);
  }

  std::vector<Test> tests_of_edge(BlockId from, BlockId to) const {
    const ir::Block& fork = kernel_.blocks[from];
    if (fork.exit != ir::Block::Exit::Branch) return {};
    return {{fork.condition, fork.successors[0] == to}};
  }

  /// Whether every lane that leaves `from` comes to `to`, with no turn of a loop round either but for their own.
  bool always_leads(BlockId from, BlockId to, uint32_t depth) const {
    std::set<BlockId> seen{to};
    for (std::vector<BlockId> work{from}; !work.empty();) {
      const ir::Block& block = kernel_.blocks[work.back()];
      const BlockId at = work.back();
      work.pop_back();
      if (block.exit == ir::Block::Exit::Return) return false;
      for (const BlockId next : block.successors) {
        if (next > to || (next <= at && flow_.loop_depth[next] <= depth)) return false;
        if (seen.insert(next).second) work.push_back(next);
      }
    }
    return true;
  }

  /// Adds the tests that a lane must pass to get from one block to another in the same turn of all loops.
  bool add_tests(BlockId from, BlockId to, std::vector<Test>& tests) const {
    const uint32_t depth = flow_.loop_depth[from];
    if (flow_.loop_depth[to] != depth || !flow_.dominates(from, to)) return false;
    while (to != from) {
      BlockId above = flow_.dominator[to];
      while (flow_.loop_depth[above] > depth) above = flow_.dominator[above];
      if (flow_.loop_depth[above] < depth || flow_.is_header(to)) return false;
      if (!always_leads(above, to, depth)) {
        if (kernel_.blocks[to].predecessors != std::vector{above}) return false;
        std::ranges::copy(tests_of_edge(above, to), std::back_inserter(tests));
      }
      to = above;
    }
    return true;
  }

  Test without_negations(Test test) const {
    while (kernel_[test.first].op == Op::Xor && kernel_.constant(kernel_[test.first].operands[1]) == 1)
      test = {kernel_[test.first].operands[0], !test.second};
    return test;
  }

  bool is_same(Test a, Test b) const {
    a = without_negations(a);
    b = without_negations(b);
    const ir::Instruction &first = kernel_[a.first], &second = kernel_[b.first];
    if (a.first == b.first) return a.second == b.second;
    if ((first.op != Op::SLt && first.op != Op::ULt && first.op != Op::Eq) ||
        static_cast<const ir::Operation&>(first) != second)
      return false;
    const auto is_equal = [&](ValueId x, ValueId y) {
      return x == y || (kernel_.constant(x) && kernel_.constant(x) == kernel_.constant(y));
    };
    if (std::ranges::equal(first.operands, second.operands, is_equal)) return a.second == b.second;
    // `c < x` is the opposite of `x < c + 1`.
    const auto is_opposite = [&](const ir::Instruction& above, const ir::Instruction& below) {
      const auto low = kernel_.constant(above.operands[0]), high = kernel_.constant(below.operands[1]);
      return above.op == Op::SLt && above.operands[1] == below.operands[0] && low && high && *low < *high &&
             *low == *high - 1;
    };
    return a.second != b.second && (is_opposite(first, second) || is_opposite(second, first));
  }

  const ir::Kernel& kernel_;
  const ir::ControlFlow& flow_;
  const std::vector<BlockId>& block_of_;
  std::set<ValueId> traced_;
  std::set<std::pair<ValueId, BlockId>> expanded_;
};

}  // namespace

std::optional<MaskOrigins> trace_carried_mask(const ir::Kernel& kernel, const ir::ControlFlow& flow,
                                              const std::vector<BlockId>& block_of, ValueId mask, BlockId user) {
  MaskTracer tracer(kernel, flow, block_of);
  const bool is_traced =
      flow.irreducible_at == ir::kNone && !kernel.constant(mask) && tracer.names_lanes(mask, user, {});
  return is_traced ? std::optional(std::move(tracer.origins)) : std::nullopt;
}

}  // namespace syncprove::values
