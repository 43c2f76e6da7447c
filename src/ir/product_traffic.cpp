// Promoting local memory erases its loads and stores. One of a product's registers may be too late for its fence or too
// early for its wait, so something must stay in its place. The other values in the same memory are still followed.
#include <algorithm>
#include <utility>

#include "ir/builder.h"
#include "ir/closure.h"
#include "ir/passes.h"
#include "ir/products.h"
#include "ir/rewrite.h"

namespace syncprove::ir {
namespace {

using Users = std::vector<std::vector<ValueId>>;

/// Leaves a use of what is stored, and stores a copy: loading that back reads no accumulator.
void keep_stores(Kernel& kernel, const Users& users, const std::vector<bool>& is_promoted) {
  const auto is_result = [&](ValueId id) { return is_product_result(kernel, id); };
  const auto accumulates = derived_values(kernel, users, is_result, [&](ValueId id) {
    return kernel[id].op == Op::Phi || kernel[id].op == Op::ZExt || kernel[id].op == Op::SExt;
  });
  const auto follows_product = derived_values(kernel, users, is_result, [](ValueId) { return true; });
  rewrite_values(kernel, [&](Builder& builder, ValueId id) {
    if (!is_promoted[id] || !follows_product[id]) return kNone;
    std::vector<ValueId> used = kernel[id].operands;
    for (size_t i = 0; i < used.size(); ++i) {
      if (!accumulates[used[i]]) continue;
      const ValueId copy = builder.append(Op::Pure, builder.width(used[i]), {used[i]});
      kernel.instructions[id].operands[i] = copy;
    }
    // An address would escape.
    std::erase_if(used, [&](ValueId operand) { return !follows_product[operand]; });
    builder.append(Op::RegisterUse, 0, std::move(used));
    return kNone;
  });
}

/// Gives products a copy of each input that comes from a load, since the input may fold to the value that was stored.
void keep_loads(Kernel& kernel, const Users& users, const std::vector<bool>& is_promoted) {
  const auto is_loaded = [&](ValueId id) {
    return kernel[id].op == Op::Element && is_promoted[kernel[id].operands[0]];
  };
  const auto may_fold = derived_values(
      kernel, users, is_loaded, [&](ValueId id) { return kernel[id].op == Op::Phi || is_arithmetic(kernel[id].op); });
  const auto is_input = product_inputs(kernel);
  Builder builder(kernel);
  for (BlockId block = 0; block < kernel.blocks.size(); ++block) {
    builder.move_to(block);
    for (const ValueId id : std::exchange(kernel.blocks[block].body, {})) {
      kernel.blocks[block].body.push_back(id);
      if (!is_input[id] || !may_fold[id]) continue;
      builder.set_site(kernel[id].site);
      const ValueId copy = builder.append(Op::Pure, builder.width(id), {id});
      for (const ValueId user : users[id]) {
        if (kernel[user].op == Op::MatrixProduct || (kernel[user].op == Op::Phi && is_input[user]))
          std::ranges::replace(kernel.instructions[user].operands, id, copy);
      }
    }
  }
}

}  // namespace

void keep_product_traffic(Kernel& kernel, const std::vector<bool>& is_promoted) {
  const Users users = users_of(kernel);  // The first step changes only accesses, which the second does not follow
  keep_stores(kernel, users, is_promoted);
  keep_loads(kernel, users, is_promoted);
}

}  // namespace syncprove::ir
