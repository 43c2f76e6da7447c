// What the passes over matrix products share.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "ir/closure.h"
#include "ir/kernel.h"

namespace syncprove::ir {

inline bool has_products(const Kernel& kernel) {
  return std::any_of(kernel.instructions.begin(), kernel.instructions.end(),
                     [](const Instruction& instruction) { return instruction.op == Op::MatrixProduct; });
}

inline bool is_product_result(const Kernel& kernel, ValueId id) {
  return kernel[id].op == Op::Unknown && kernel[id].operands.size() == 1 &&
         kernel[kernel[id].operands[0]].op == Op::MatrixProduct;
}

inline bool is_move(const Instruction& instruction) {
  return instruction.op == Op::Or && instruction.operands[0] == instruction.operands[1];
}

/// By value: whether a product takes it as a register, at once or through phis.
inline std::vector<bool> product_inputs(const Kernel& kernel) {
  std::vector<ValueId> inputs;
  for (const Instruction& step : kernel.instructions) {
    if (step.op == Op::MatrixProduct) inputs.insert(inputs.end(), step.operands.begin(), step.operands.end());
  }
  return closure(kernel, std::move(inputs), [&](ValueId id, auto& work) {
    if (kernel[id].op == Op::Phi) work.insert(work.end(), kernel[id].operands.begin(), kernel[id].operands.end());
  });
}

/// Keeps the moments at which a product's registers pass through the accesses that are about to be promoted.
/// A store leaves a RegisterUse with operands, which `track_product_registers` replaces.
void keep_product_traffic(Kernel& kernel, const std::vector<bool>& is_promoted);

/// Sets the `detail` of each product that may lack its fence. The uses of registers must have been marked.
void find_missing_product_fences(Kernel& kernel);

}  // namespace syncprove::ir
