#include "restructure/contraction.h"

#include <algorithm>

#include "ptx/opcode.h"

namespace syncprove::restructure {
namespace {

bool is_any_of(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

}  // namespace

Names find_unrounded_products(const ptx::Function& kernel) {
  Names products;
  for (size_t known = SIZE_MAX; known != products.size();) {
    known = products.size();
    for (const ptx::Statement& statement : kernel.body) {
      if (statement.kind != ptx::Statement::Kind::Instruction || statement.operands.empty()) continue;
      const ptx::Opcode opcode(statement.text);
      // The approximate functions can end in a multiplication too.
      bool is_product = is_any_of(opcode.name, {"mul", "div", "rcp", "sqrt", "rsqrt", "ex2", "lg2", "tanh"}) &&
                        !opcode.types.empty() && !opcode.types[0].is_integer() &&
                        !opcode.has_any({"rn", "rz", "rm", "rp"});
      for (size_t i = 1; i < statement.operands.size() && is_any_of(opcode.name, {"mov", "neg", "abs", "selp"}); ++i)
        is_product |= mentions(statement.operands[i], products);
      if (is_product) add_names(statement.operands[0], products);
    }
  }
  return products;
}

}  // namespace syncprove::restructure
