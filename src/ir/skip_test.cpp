// Libraries and compilers write the new phase in many ways. Its form shows that it repeats with the length, but for the
// places at which a 32-bit number changes its sign, and so trying the lengths near those is a proof.

#include "ir/skip_test.h"

#include <bit>
#include <map>

#include "ir/edges.h"
#include "ir/effects.h"

namespace syncprove::ir {
namespace {

class SkipTest {
 public:
  SkipTest(const Kernel& kernel, const std::vector<BlockId>& block_of, const Skip& skip)
      : kernel_(kernel), block_of_(block_of), skip_(skip), period_(2 * skip.slots) {}

  std::optional<int64_t> run() {
    if (classify(skip_.next_phase) != Form::Periodic) return std::nullopt;
    std::optional<int64_t> flip;
    // Sums and comparisons move an edge by at most three periods.
    for (const int64_t edge : {int64_t{0}, int64_t{INT32_MIN}}) {
      for (int64_t length = edge - 5 * period_; length <= edge + 5 * period_; ++length) {
        for (int64_t slot = 0; slot < (skip_.slot == kNone ? 1 : skip_.slots); ++slot) {
          for (int64_t phase = 0; phase < (skip_.phase == kNone ? 1 : 2); ++phase) {
            const auto found = evaluate_with(wrap(length, 32), slot, phase);
            const auto laps = static_cast<int64_t>(to_unsigned(slot + length, 32)) / skip_.slots;
            if (!found || (*found >> 1) != 0) return std::nullopt;
            const int64_t difference = *found ^ phase ^ (laps & 1);
            if (flip.value_or(difference) != difference) return std::nullopt;
            flip = difference;
          }
        }
      }
    }
    return flip;
  }

 private:
  enum class Form : uint8_t {
    Other,
    Periodic,
    Length,
    Sum,   ///< The length plus the slot, or plus a small constant
    Laps,  ///< Its lowest bit is that of one of those divided by the slots
  };
  /// An instruction whose operands are earlier nodes.
  struct Node {
    ValueId id;
    Operation operation;
    std::vector<size_t> operands;
    Form form = Form::Other;
    int64_t number = 0;
  };
  static constexpr size_t kMaxNodes = 48;

  /// The condition and the two values of a phi that joins the arms of one branch.
  std::vector<ValueId> as_choice(ValueId phi) const {
    const BlockId join = block_of_[phi];
    const std::vector<BlockId>& from = kernel_.blocks[join].predecessors;
    if (from.size() != 2 || std::max(from[0], from[1]) >= join) return {};
    const auto arm = [&](BlockId block) {
      const Block& before = kernel_.blocks[block];
      return before.exit == Block::Exit::Branch
                 ? std::optional(std::pair<BlockId, size_t>(block, before.successors[0] == join ? 0 : 1))
                 : branch_into(kernel_, block);
    };
    const auto first = arm(from[0]), second = arm(from[1]);
    if (!first || !second || first->first != second->first || first->second == second->second) return {};
    return {kernel_.blocks[first->first].condition, kernel_[phi].operands[first->second],
            kernel_[phi].operands[second->second]};
  }

  Form form_of(const Node& node) const {
    const auto form = [&](size_t i) { return nodes_[node.operands[i]].form; };
    const auto is_linear = [&](size_t i) { return form(i) == Form::Length || form(i) == Form::Sum; };
    const auto constant = [&](size_t i) { return kernel_.constant(nodes_[node.operands[i]].id); };
    const auto is_near = [&](size_t i) { return constant(i) && *constant(i) >= -period_ && *constant(i) <= period_; };
    if (std::ranges::all_of(node.operands, [&](size_t part) { return nodes_[part].form == Form::Periodic; }))
      return Form::Periodic;
    const Op op = node.operation.op;
    if (op == Op::ZExt) return is_linear(0) && node.operation.operand_width == 32 ? Form::Sum : Form::Other;
    if (op == Op::Trunc && form(0) == Form::Laps) return node.operation.width == 1 ? Form::Periodic : Form::Laps;
    if (node.operands.size() != 2) return Form::Other;
    const int64_t right = constant(1).value_or(0);
    const bool is_binary = std::has_single_bit(static_cast<uint64_t>(skip_.slots));
    for (const size_t side : {0, 1}) {
      const bool is_small = is_near(1 - side) || nodes_[node.operands[1 - side]].id == skip_.slot;
      if (op == Op::Add && form(side) == Form::Length && is_small) return Form::Sum;
      if ((op == Op::Eq || op == Op::SLt || op == Op::ULt) && is_linear(side) && is_near(1 - side))
        return Form::Periodic;
      if (op == Op::Xor && form(side) == Form::Laps && form(1 - side) == Form::Periodic) return Form::Laps;
    }
    if (op == Op::And && form(0) == Form::Laps && right == 1) return Form::Periodic;
    if (!is_linear(0) || right <= 0) return Form::Other;
    if ((op == Op::UDiv && right == skip_.slots) ||
        (op == Op::LShr && is_binary && right == std::countr_zero(static_cast<uint64_t>(skip_.slots))))
      return Form::Laps;
    const bool repeats = (op == Op::URem && period_ % right == 0) || (op == Op::And && is_binary && right < period_);
    return repeats ? Form::Periodic : Form::Other;
  }

  Form classify(ValueId id) {
    if (const auto known = node_of_.find(id); known != node_of_.end()) return nodes_[known->second].form;
    const Instruction& step = kernel_[id];
    Node node{id, step};
    if (id == skip_.length || id == skip_.slot || id == skip_.phase || step.op == Op::Constant) {
      node.form = id == skip_.length ? Form::Length : Form::Periodic;
      node.number = step.immediate;
    } else {
      const std::vector<ValueId> parts = step.op == Op::Phi ? as_choice(id) : step.operands;
      if (step.op == Op::Phi) node.operation = {Op::Select, step.width, 1};
      if (parts.empty() || !is_arithmetic(node.operation.op) || step.op == Op::Float || ++visited_ > kMaxNodes)
        return Form::Other;
      for (const ValueId part : parts) {
        if (classify(part) == Form::Other) return Form::Other;
        node.operands.push_back(node_of_.at(part));
      }
      node.form = form_of(node);
    }
    node_of_[id] = nodes_.size();
    return nodes_.emplace_back(std::move(node)).form;
  }

  std::optional<int64_t> evaluate_with(int64_t length, int64_t slot, int64_t phase) {
    for (Node& node : nodes_) {
      std::array<int64_t, 3> parts{};
      for (size_t i = 0; i < node.operands.size(); ++i) parts[i] = nodes_[node.operands[i]].number;
      const auto number = node.id == skip_.length  ? length
                          : node.id == skip_.slot  ? slot
                          : node.id == skip_.phase ? phase
                          : node.operands.empty()
                              ? node.number
                              : evaluate(node.operation, std::span(parts).first(node.operands.size()));
      if (!number) return std::nullopt;
      node.number = *number;
    }
    return nodes_.back().number;
  }

  const Kernel& kernel_;
  const std::vector<BlockId>& block_of_;
  const Skip& skip_;
  int64_t period_;
  std::vector<Node> nodes_;
  std::map<ValueId, size_t> node_of_;
  size_t visited_ = 0;
};

}  // namespace

std::optional<int64_t> test_skip(const Kernel& kernel, const std::vector<BlockId>& block_of, const Skip& skip) {
  return SkipTest(kernel, block_of, skip).run();
}

}  // namespace syncprove::ir
