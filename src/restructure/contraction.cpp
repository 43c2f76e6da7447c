#include "restructure/contraction.h"

#include <algorithm>

#include "restructure/patch.h"

namespace syncprove::restructure {
namespace {

bool is_any_of(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

bool is_unrounded(const ptx::Opcode& opcode) {
  return !opcode.types.empty() && !opcode.types[0].is_integer() && !opcode.has_any({"rn", "rz", "rm", "rp"});
}

/// Whether an addition reads the result of a line, or a copy of it: anywhere if nothing else writes that register, and
/// otherwise before the next label.
bool reaches_addition(const Listing& listing, LineId from, const std::map<std::string_view, unsigned>& writes) {
  const std::span<const ptx::Operand> results = results_of(listing[from].front());
  for (const ptx::Operand& result : results) {
    const auto is_it = [&](const ptx::Operand& operand) {
      return any_name(operand, [&](std::string_view name) { return name == result.name; });
    };
    for (LineId id = from + 1; id < listing.size(); ++id) {
      const Line& line = listing[id];
      const bool ends_block = line.is(ptx::Statement::Kind::Label) && !line.front().text.starts_with("$L__tmp");
      if (ends_block && writes.at(result.name) > 1) break;
      for (const ptx::Statement& user : line.statements) {
        if (user.operands.size() < 2 || std::none_of(user.operands.begin() + 1, user.operands.end(), is_it)) continue;
        if (line.statements.size() > 1 || line.is("add") || line.is("sub")) return true;
        if ((line.is("mov") || line.is("neg") || line.is("abs")) && reaches_addition(listing, id, writes)) return true;
      }
    }
  }
  return false;
}

}  // namespace

Listing round_lone_products(const Listing& listing) {
  std::map<std::string_view, unsigned> writes;
  for (const ptx::Statement& statement : listing.kernel().body) {
    for (const ptx::Operand& result : results_of(statement)) ++writes[result.name];
  }
  Patch patch(listing);
  for (LineId line = 0; line < listing.size(); ++line) {
    if (!listing[line].is("mul") || !is_unrounded(ptx::Opcode(listing[line].front().text)) ||
        reaches_addition(listing, line, writes))
      continue;
    ptx::Statement product = listing[line].front();
    const std::string opcode = "mul.rn" + std::string(product.text.substr(3));
    product.text = opcode;
    patch.replace(line, {print(product)});
  }
  return patch.empty() ? listing : patch.apply();
}

Names find_unrounded_products(const ptx::Function& kernel) {
  Names products;
  for (size_t known = SIZE_MAX; known != products.size();) {
    known = products.size();
    for (const ptx::Statement& statement : kernel.body) {
      if (statement.kind != ptx::Statement::Kind::Instruction || statement.operands.empty()) continue;
      const ptx::Opcode opcode(statement.text);
      // The approximate functions can end in a multiplication too.
      bool is_product =
          is_any_of(opcode.name, {"mul", "div", "rcp", "sqrt", "rsqrt", "ex2", "lg2", "tanh"}) && is_unrounded(opcode);
      for (size_t i = 1; i < statement.operands.size() && is_any_of(opcode.name, {"mov", "neg", "abs", "selp"}); ++i)
        is_product |= mentions(statement.operands[i], products);
      if (is_product) add_names(statement.operands[0], products);
    }
  }
  return products;
}

}  // namespace syncprove::restructure
