// Compilers move the accumulators of a product in flight to other virtual registers, at the edges of loops and for the
// operands of inline assembly, and ptxas gives both names one register. That is taken to be so where the old name is
// given up, and the move either joins values or takes a whole product along. Any other move reads the accumulator.
#include <array>
#include <map>
#include <set>

#include "ir/builder.h"
#include "ir/closure.h"
#include "ir/passes.h"
#include "ir/products.h"

namespace syncprove::ir {
namespace {

class Renamings {
 public:
  explicit Renamings(const Kernel& kernel)
      : kernel_(kernel), users_(users_of(kernel)), places_(kernel.instructions.size()) {
    size_t fewest = SIZE_MAX;
    for (ValueId id = 0; id < users_.size(); ++id) {
      if (kernel[id].op == Op::MatrixProduct) fewest = std::min<size_t>(fewest, kernel[id].index);
    }
    accumulates_ = derived_values(
        kernel, users_, [&](ValueId id) { return is_product_result(kernel, id); },
        [&](ValueId user) { return kernel[user].op == Op::Phi || is_move(kernel[user]); });
    for (BlockId id = 0; id < kernel.blocks.size(); ++id) {
      const Block& block = kernel.blocks[id];
      std::set<ValueId> sources;
      for (const ValueId phi : block.phis) places_[phi] = {id, 0};
      for (size_t i = 0; i < block.body.size(); ++i) {
        places_[block.body[i]] = {id, i + 1};
        if (!is_move(kernel[block.body[i]]) || !accumulates_[block.body[i]]) continue;
        // A chain of moves in one block takes only one accumulator along.
        const ValueId source = kernel[block.body[i]].operands[0];
        if (!is_move(kernel[source]) || places_[source].first != id) sources.insert(source);
      }
      moves_whole_product_.push_back(sources.size() >= fewest);
    }
  }

  bool contains(ValueId move) const {
    return !accumulates_[move] || ((joins(move) || moves_whole_product_[places_[move].first]) && !keeps_both(move));
  }

 private:
  /// A block, and 0 for its phis, or else 1 more than the offset into its body.
  using Position = std::pair<BlockId, size_t>;

  bool joins(ValueId move) const {
    return std::any_of(users_[move].begin(), users_[move].end(), [&](ValueId user) {
      return kernel_[user].op == Op::Phi || kernel_[user].op == Op::MatrixProduct ||
             (is_move(kernel_[user]) && joins(user));
    });
  }

  /// Whether some path from the move reads both its source and its result, each before it is defined anew.
  bool keeps_both(ValueId move) const {
    constexpr unsigned kBoth = 3;
    const std::array<ValueId, 2> names{kernel_[move].operands[0], move};
    const auto bit_of = [&](ValueId id) { return id == names[0] ? 1U : id == names[1] ? 2U : 0U; };
    // What happens to the two in each block, in order.
    std::map<BlockId, std::map<size_t, ValueId>> steps;
    for (const ValueId name : names) {
      steps[places_[name].first][places_[name].second] = name;
      for (const ValueId user : users_[name]) {
        if (kernel_[user].op != Op::Phi) steps[places_[user].first][places_[user].second] = user;
      }
    }
    std::set<std::pair<BlockId, unsigned>> seen;
    for (std::vector<std::pair<Position, unsigned>> work{{{places_[move].first, places_[move].second + 1}, 0}};
         !work.empty();) {
      auto [from, read] = work.back();
      work.pop_back();
      const std::map<size_t, ValueId>& own = steps[from.first];
      bool is_lost = false;
      for (auto step = own.lower_bound(from.second); step != own.end() && !is_lost; ++step) {
        // The phis of an edge are read on that edge.
        for (const ValueId operand : kernel_[step->second].operands) read |= step->first != 0 ? bit_of(operand) : 0;
        if (read == kBoth) return true;
        is_lost = (bit_of(step->second) & ~read) != 0;
      }
      if (is_lost) continue;
      for (const BlockId next : kernel_.blocks[from.first].successors) {
        const Block& block = kernel_.blocks[next];
        const auto edge = std::ranges::find(block.predecessors, from.first) - block.predecessors.begin();
        unsigned after = read;
        for (const ValueId phi : block.phis) after |= bit_of(kernel_[phi].operands[edge]);
        if (after == kBoth) return true;
        if (seen.emplace(next, after).second) work.push_back({{next, 0}, after});
      }
    }
    return false;
  }

  const Kernel& kernel_;
  std::vector<std::vector<ValueId>> users_;
  std::vector<Position> places_;
  std::vector<bool> accumulates_;
  std::vector<bool> moves_whole_product_;  ///< By block
};

}  // namespace

void drop_renamings(Kernel& kernel) {
  if (std::none_of(kernel.instructions.begin(), kernel.instructions.end(), is_move)) return;
  std::vector<ValueId> dropped;
  const Renamings renamings(kernel);
  for (ValueId id = 0; id < kernel.instructions.size(); ++id) {
    if (is_move(kernel[id]) && renamings.contains(id)) dropped.push_back(id);
  }
  Builder builder(kernel);
  for (const ValueId id : dropped) {
    const ValueId zero = builder.constant(0, kernel[id].width);
    kernel.instructions[id].operands[1] = zero;
  }
  simplify(kernel);
}

}  // namespace syncprove::ir
