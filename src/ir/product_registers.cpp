// An asynchronous matrix product holds its registers until a wait covers it. Each set of registers becomes one place in
// a space of its own, which the product writes asynchronously, so that the ordering phase finds a use that comes early.
#include <algorithm>
#include <numeric>
#include <set>
#include <utility>

#include "ir/closure.h"
#include "ir/passes.h"
#include "ir/products.h"

namespace syncprove::ir {
namespace {

class Tracker {
 public:
  explicit Tracker(Kernel& kernel)
      : kernel_(kernel),
        parent_(kernel.instructions.size()),
        feeds_(kernel.instructions.size()),
        first_phi_(kernel.instructions.size()) {
    std::iota(parent_.begin(), parent_.end(), 0);
  }

  void run() {
    find_sets();
    for (const Block& block : kernel_.blocks) {
      for (const ValueId phi : block.phis) first_phi_[phi] = block.phis[0];
    }
    for (Block& block : kernel_.blocks) mark(block);
    find_missing_product_fences(kernel_);
  }

 private:
  ValueId set_of(ValueId id) {
    while (parent_[id] != id) id = parent_[id] = parent_[parent_[id]];
    return id;
  }

  /// Accumulators are one set with the products that they pass through.
  void find_sets() {
    std::vector<std::vector<ValueId>> phis_of(parent_.size());
    std::vector<ValueId> results;
    for (ValueId id = 0; id < parent_.size(); ++id) {
      if (is_product_result(kernel_, id)) results.push_back(id);
      if (kernel_[id].op != Op::Phi) continue;
      for (const ValueId operand : kernel_[id].operands) phis_of[operand].push_back(id);
    }
    for (const ValueId id : results) parent_[set_of(id)] = set_of(kernel_[id].operands[0]);
    accumulates_ = closure(kernel_, std::move(results), [&](ValueId id, auto& work) {
      for (const ValueId phi : phis_of[id]) parent_[set_of(phi)] = set_of(id);
      work.insert(work.end(), phis_of[id].begin(), phis_of[id].end());
    });
    for (ValueId id = 0; id < parent_.size(); ++id) {
      const Instruction& product = kernel_[id];
      for (size_t i = 0; product.op == Op::MatrixProduct && i < product.operands.size(); ++i) {
        const ValueId input = product.operands[i];
        if (i < product.index && accumulates_[input]) parent_[set_of(input)] = set_of(id);
        if (i >= product.index && kernel_[input].op != Op::Phi) feeds_[input].push_back(id);
      }
    }
  }

  /// The other operands of each product are a set by themselves.
  uint32_t operands_of(ValueId product) const { return parent_.size() + product; }

  void add_use(Block& block, ValueId beside, uint32_t set, bool holds) {
    block.body.push_back(kernel_.instructions.size());
    // Compilers place moves without regard to fences, and a product comes after its own. Both must only keep clear of a
    // product in flight.
    const int64_t needs_no_fence = is_move(kernel_[beside]) || kernel_[beside].op == Op::MatrixProduct ? 1 : 0;
    kernel_.instructions.push_back(
        {{Op::RegisterUse, 0, 0, static_cast<uint8_t>(holds)}, kernel_[beside].site, set, needs_no_fence});
  }

  /// A set, and where the value came from. Of two in one set, only one may be in flight, so a report must name both.
  using Use = std::pair<uint32_t, ValueId>;

  Use use_of(ValueId value) {
    return {set_of(value), kernel_[value].op == Op::Phi ? first_phi_[value] : kernel_[value].operands[0]};
  }

  void mark(Block& block) {
    std::set<Use> used;  // Since the last product or fence; a further one adds nothing
    for (const ValueId id : std::exchange(block.body, {})) {
      const Op op = kernel_[id].op;
      const std::vector<ValueId> operands = kernel_[id].operands;
      std::set<Use> uses;
      for (size_t i = op == Op::MatrixProduct ? kernel_[id].index : 0; i < operands.size(); ++i) {
        if (accumulates_[operands[i]]) uses.insert(use_of(operands[i]));
      }
      // Only products of one shape may follow each other on the same accumulators.
      for (size_t i = 0; op == Op::MatrixProduct && i < kernel_[id].index; ++i) {
        if (is_product_result(kernel_, operands[i]) &&
            kernel_[kernel_[operands[i]].operands[0]].immediate != kernel_[id].immediate)
          uses.insert(use_of(operands[i]));
      }
      for (const ValueId product : feeds_[id]) uses.emplace(operands_of(product), 0);
      for (const Use& use : uses) {
        if (!used.contains(use)) add_use(block, id, use.first, false);
        if (!is_move(kernel_[id])) used.insert(use);
      }
      block.body.push_back(id);
      // What `keep_product_traffic` left for a store has now done its job.
      if (op == Op::RegisterUse) kernel_.instructions[id] = {{Op::Unknown, 1}, kernel_[id].site};
      if (op == Op::MatrixProduct || op == Op::MatrixFence) used.clear();
      if (op != Op::MatrixProduct) continue;
      add_use(block, id, set_of(id), true);
      if (operands.size() > kernel_[id].index) add_use(block, id, operands_of(id), true);
    }
  }

  Kernel& kernel_;
  std::vector<ValueId> parent_;
  std::vector<std::vector<ValueId>> feeds_;  ///< By value: the products that read it other than as an accumulator
  std::vector<ValueId> first_phi_;           ///< By phi: the first of its block
  std::vector<bool> accumulates_;
};

}  // namespace

void track_product_registers(Kernel& kernel) {
  if (has_products(kernel)) Tracker(kernel).run();
}

}  // namespace syncprove::ir
