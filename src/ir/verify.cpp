#include <fmt/format.h>

#include <algorithm>

#include "ir/control_flow.h"
#include "ir/passes.h"
#include "support/error.h"

namespace syncprove::ir {
namespace {

class Verifier {
 public:
  explicit Verifier(const Kernel& kernel) : kernel_(kernel), position_(kernel.instructions.size(), kNone) {}

  void run() {
    for (BlockId id = 0; id < kernel_.blocks.size(); ++id) check_edges(id);
    for (BlockId id = 0; id < kernel_.blocks.size(); ++id) number_values(id);
    block_of_ = blocks_of_values(kernel_);
    const ControlFlow flow(kernel_);
    for (BlockId id = 0; id < kernel_.blocks.size(); ++id) check_values(flow, id);
  }

 private:
  void expect(bool holds, BlockId block, const char* what) const {
    if (!holds) throw InternalError(fmt::format("in block {} of the IR of `{}`, {}", block, kernel_.name, what));
  }

  void check_edges(BlockId id) const {
    const Block& block = kernel_.blocks[id];
    const size_t ways = block.exit == Block::Exit::Branch ? 2 : block.exit == Block::Exit::Jump ? 1 : 0;
    expect(block.successors.size() == ways, id, "the successors do not fit the exit");
    expect((block.condition != kNone) == (ways == 2), id, "the condition does not fit the exit");
    const auto lists = [&](BlockId other, std::vector<BlockId> Block::*neighbours) {
      return other < kernel_.blocks.size() && std::ranges::count(kernel_.blocks[other].*neighbours, id) == 1;
    };
    for (const BlockId next : block.successors) expect(lists(next, &Block::predecessors), id, "an edge is one-sided");
    for (const BlockId from : block.predecessors) expect(lists(from, &Block::successors), id, "an edge is one-sided");
  }

  void number_values(BlockId id) {
    uint32_t position = 0;
    for (const auto* list : {&kernel_.blocks[id].phis, &kernel_.blocks[id].body}) {
      for (const ValueId value : *list) {
        expect(value < position_.size() && position_[value] == kNone, id, "a value is not defined exactly once");
        const Op op = kernel_[value].op;
        expect((op == Op::Phi) == (list == &kernel_.blocks[id].phis), id, "a phi is out of place");
        expect(op != Op::ReadVariable && op != Op::WriteVariable, id, "a variable is left");
        expect(kernel_[value].site < kernel_.sites.size(), id, "a value has no site");
        position_[value] = position++;
      }
    }
  }

  void check_values(const ControlFlow& flow, BlockId id) const {
    const auto check_use = [&](ValueId value, BlockId block, uint32_t position) {
      expect(value < position_.size(), id, "an operand does not exist");
      if (kernel_.constant(value)) return;
      const BlockId home = block_of_[value];
      expect(home != kNone && (home == block ? position_[value] < position : flow.dominates(home, block)), id,
             "a value is used where it may not be defined");
    };
    const Block& block = kernel_.blocks[id];
    for (const ValueId phi : block.phis) {
      expect(kernel_[phi].operands.size() == block.predecessors.size(), id, "a phi does not fit the predecessors");
      for (size_t i = 0; i < block.predecessors.size(); ++i)
        check_use(kernel_[phi].operands[i], block.predecessors[i], kNone);
    }
    for (const ValueId value : block.body) {
      for (const ValueId operand : kernel_[value].operands) check_use(operand, id, position_[value]);
      expect(has_fitting_operands(kernel_[value]), id, "an operand has the wrong width");
    }
    if (block.condition == kNone) return;
    check_use(block.condition, id, kNone);
    expect(kernel_[block.condition].width == 1, id, "a branch tests a number");
  }

  bool has_fitting_operands(const Instruction& step) const {
    const auto has_width = [&](size_t operand, unsigned width) {
      return operand < step.operands.size() && kernel_[step.operands[operand]].width == width;
    };
    if (step.op <= Op::Xor) return has_width(0, step.width) && has_width(1, step.width);
    if (step.op == Op::Select) return has_width(0, 1) && has_width(1, step.width) && has_width(2, step.width);
    if (step.op == Op::Meet) return has_width(0, 1) && has_width(1, 32);
    return !is_access(step.op) || has_width(1, 1);
  }

  const Kernel& kernel_;
  std::vector<uint32_t> position_;  ///< By value, within its block
  std::vector<BlockId> block_of_;
};

}  // namespace

void verify(const Kernel& kernel) { Verifier(kernel).run(); }

}  // namespace syncprove::ir
