// Semi-pruned SSA construction: phis at the iterated dominance frontiers of the variables that cross a block's edge.
#include <algorithm>
#include <utility>

#include "ir/control_flow.h"
#include "ir/passes.h"

namespace syncprove::ir {
namespace {

class SsaBuilder {
 public:
  explicit SsaBuilder(Kernel& kernel)
      : kernel_(kernel),
        dominator_(immediate_dominators(successors_of(kernel), 0)),
        first_phi_(kernel.instructions.size()) {}

  void run() {
    survey();
    place_phis();
    replacement_.assign(first_phi_, kNone);
    rename();
    for (Block& block : kernel_.blocks) {
      std::erase_if(block.body, [&](ValueId id) {
        return kernel_[id].op == Op::ReadVariable || kernel_[id].op == Op::WriteVariable;
      });
      if (block.condition != kNone) resolve(block.condition);
    }
    for (Instruction& instruction : kernel_.instructions) {
      for (ValueId& operand : instruction.operands) resolve(operand);
    }
    kernel_.blocks[0].body.insert(kernel_.blocks[0].body.begin(), uninitialized_.begin(), uninitialized_.end());
  }

 private:
  struct Variable {
    uint8_t width = 0;  ///< 0 if it is never read
    ValueId value = kNone;
    std::vector<BlockId> writers;
  };

  void survey() {
    for (const Instruction& instruction : kernel_.instructions) {
      if (instruction.op != Op::ReadVariable) continue;
      if (instruction.index >= variables_.size()) variables_.resize(instruction.index + 1);
      variables_[instruction.index].width = instruction.width;
    }
    for (BlockId block = 0; block < kernel_.blocks.size(); ++block) {
      for (const ValueId id : kernel_.blocks[block].body) {
        if (is_write_that_is_read(id)) variables_[kernel_[id].index].writers.push_back(block);
      }
    }
  }

  bool is_write_that_is_read(ValueId id) const {
    const Instruction& instruction = kernel_[id];
    return instruction.op == Op::WriteVariable && instruction.index < variables_.size() &&
           variables_[instruction.index].width != 0;
  }

  Graph dominance_frontiers() const {
    Graph frontier(kernel_.blocks.size());
    for (BlockId join = 0; join < frontier.size(); ++join) {
      for (BlockId block : kernel_.blocks[join].predecessors) {
        for (; block != dominator_[join]; block = dominator_[block]) {
          if (!frontier[block].empty() && frontier[block].back() == join) break;
          frontier[block].push_back(join);
        }
      }
    }
    return frontier;
  }

  void place_phis() {
    const Graph frontier = dominance_frontiers();
    std::vector<uint32_t> has_phi_for(frontier.size(), kNone);
    for (uint32_t index = 0; index < variables_.size(); ++index) {
      std::vector<BlockId>& work = variables_[index].writers;
      while (!work.empty()) {
        const BlockId writer = work.back();
        work.pop_back();
        for (const BlockId join : frontier[writer]) {
          if (std::exchange(has_phi_for[join], index) == index) continue;
          Block& block = kernel_.blocks[join];
          block.phis.push_back(kernel_.instructions.size());
          kernel_.instructions.push_back({{Op::Phi, variables_[index].width},
                                          block.exit_site,
                                          index,
                                          0,
                                          {},
                                          std::vector<ValueId>(block.predecessors.size())});
          work.push_back(join);
        }
      }
    }
  }

  ValueId value_of(uint32_t index) {
    Variable& variable = variables_[index];
    if (variable.value == kNone) {
      variable.value = kernel_.instructions.size();
      uninitialized_.push_back(variable.value);
      kernel_.instructions.push_back({{Op::Unknown, variable.width}});
    }
    return variable.value;
  }

  void define(uint32_t index, ValueId value) {
    undo_.emplace_back(index, std::exchange(variables_[index].value, value));
  }

  void rename_block(BlockId id) {
    const Block& block = kernel_.blocks[id];
    for (const ValueId phi : block.phis) {
      if (phi >= first_phi_) define(kernel_[phi].index, phi);
    }
    for (const ValueId step : block.body) {
      if (kernel_[step].op == Op::ReadVariable) replacement_[step] = value_of(kernel_[step].index);
      if (is_write_that_is_read(step)) define(kernel_[step].index, kernel_[step].operands[0]);
    }
    for (const BlockId successor : block.successors) {
      const std::vector<BlockId>& predecessors = kernel_.blocks[successor].predecessors;
      const auto position = std::find(predecessors.begin(), predecessors.end(), id) - predecessors.begin();
      for (const ValueId phi : kernel_.blocks[successor].phis) {
        if (phi < first_phi_) continue;
        const ValueId value = value_of(kernel_[phi].index);
        kernel_.instructions[phi].operands[position] = value;
      }
    }
  }

  void rename() {
    Graph children(kernel_.blocks.size());
    for (BlockId block = 1; block < children.size(); ++block) children[dominator_[block]].push_back(block);
    struct Visit {
      BlockId block;
      size_t undo_size;
    };
    for (std::vector<Visit> stack{{0, 0}}; !stack.empty();) {
      const Visit visit = stack.back();
      stack.pop_back();
      for (; undo_.size() > visit.undo_size; undo_.pop_back())
        variables_[undo_.back().first].value = undo_.back().second;
      rename_block(visit.block);
      for (const BlockId child : children[visit.block]) stack.push_back({child, undo_.size()});
    }
  }

  void resolve(ValueId& value) const {
    while (value < first_phi_ && replacement_[value] != kNone) value = replacement_[value];
  }

  Kernel& kernel_;
  std::vector<BlockId> dominator_;
  ValueId first_phi_;
  std::vector<Variable> variables_;
  std::vector<std::pair<uint32_t, ValueId>> undo_;
  std::vector<ValueId> replacement_;
  std::vector<ValueId> uninitialized_;
};

}  // namespace

void build_ssa(Kernel& kernel) { SsaBuilder(kernel).run(); }

}  // namespace syncprove::ir
