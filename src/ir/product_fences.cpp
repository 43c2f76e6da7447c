// A matrix product needs a fence after the kernel's entry, after whatever made its registers, and after any other use
// of them. Only a product of its own shape may hand it accumulators without one.
#include <map>
#include <set>
#include <utility>

#include "ir/products.h"

namespace syncprove::ir {
namespace {

/// The shape of a value that no product made, or those of several shapes.
constexpr int64_t kComputed = -1;

/// What has happened on some path since the last fence.
struct Unfenced {
  bool entry = false;
  std::set<uint32_t> used_sets;
  std::map<ValueId, int64_t> made;  ///< With the shape of the product that made each

  /// Returns whether it has grown.
  bool add(const Unfenced& other) {
    bool grows = other.entry && !std::exchange(entry, true);
    for (const uint32_t set : other.used_sets) grows |= used_sets.insert(set).second;
    for (const auto& [value, shape] : other.made) {
      const auto [known, is_new] = made.emplace(value, shape);
      grows |= is_new || (known->second != shape && std::exchange(known->second, kComputed) != kComputed);
    }
    return grows;
  }
};

bool takes_unfenced_value(const Instruction& product, const Unfenced& state) {
  for (size_t i = 0; i < product.operands.size(); ++i) {
    const auto maker = state.made.find(product.operands[i]);
    if (maker != state.made.end() && (i >= product.index || maker->second != product.immediate)) return true;
  }
  return false;
}

void run_block(Kernel& kernel, const Block& block, const std::vector<bool>& is_input, Unfenced& state) {
  Instruction* product = nullptr;
  for (const ValueId id : block.body) {
    Instruction& step = kernel.instructions[id];
    if (step.op == Op::MatrixFence) state = {};
    if (step.op == Op::MatrixProduct) {
      product = &step;
      if (state.entry || takes_unfenced_value(step, state)) step.detail = 1;
    }
    // The sets that a product holds follow it at once.
    if (step.op == Op::RegisterUse && step.detail != 0 && product != nullptr && state.used_sets.contains(step.index))
      product->detail = 1;
    if (step.op == Op::RegisterUse && step.detail == 0 && step.immediate == 0) state.used_sets.insert(step.index);
    // Compilers place constants and moves without regard to fences, and a register that is not yet set has no site.
    const bool is_placed_freely = step.op == Op::Constant || step.op == Op::Parameter || is_move(step) ||
                                  (step.op == Op::Unknown && step.site == 0);
    if (!is_input[id] || is_placed_freely) continue;
    state.made.emplace(id, is_product_result(kernel, id) ? kernel[step.operands[0]].immediate : kComputed);
  }
}

Unfenced along_edge(const Kernel& kernel, BlockId from, const Block& to, const Unfenced& state) {
  const auto edge = std::ranges::find(to.predecessors, from) - to.predecessors.begin();
  Unfenced after = state;
  for (const ValueId phi : to.phis) {
    after.made.erase(phi);
    if (const auto maker = state.made.find(kernel[phi].operands[edge]); maker != state.made.end())
      after.made[phi] = maker->second;
  }
  return after;
}

}  // namespace

void find_missing_product_fences(Kernel& kernel) {
  const std::vector<bool> is_input = product_inputs(kernel);
  std::vector<Unfenced> at_start(kernel.blocks.size());
  at_start[0].entry = true;
  std::set<BlockId> work;
  for (BlockId id = 0; id < kernel.blocks.size(); ++id) work.insert(id);
  while (!work.empty()) {
    const BlockId id = work.extract(work.begin()).value();
    Unfenced state = at_start[id];
    run_block(kernel, kernel.blocks[id], is_input, state);
    for (const BlockId next : kernel.blocks[id].successors) {
      if (at_start[next].add(along_edge(kernel, id, kernel.blocks[next], state))) work.insert(next);
    }
  }
}

}  // namespace syncprove::ir
