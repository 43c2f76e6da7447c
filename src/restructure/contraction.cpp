#include "restructure/contraction.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>

#include "restructure/patch.h"

namespace syncprove::restructure {
namespace {

bool is_any_of(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

bool is_unrounded(const ptx::Opcode& opcode) {
  return !opcode.types.empty() && !opcode.types[0].is_integer() && !opcode.has_any({"rn", "rz", "rm", "rp"});
}

bool is_copy(const ptx::Statement& statement) {
  return statement.kind == ptx::Statement::Kind::Instruction &&
         is_any_of(ptx::Opcode(statement.text).name, {"mov", "neg", "abs", "selp"});
}

bool is_addition(const ptx::Statement& statement) { return alone(statement).is("add") || alone(statement).is("sub"); }

/// A function that the device approximates, which can also end in a multiplication.
bool is_approximate(const ptx::Statement& statement) {
  return statement.kind == ptx::Statement::Kind::Instruction && ptx::Opcode(statement.text).has_any({"approx", "full"});
}

bool reads(const ptx::Statement& statement, const Names& names) {
  return statement.operands.size() > 1 && std::any_of(statement.operands.begin() + 1, statement.operands.end(),
                                                      [&](const ptx::Operand& one) { return mentions(one, names); });
}

class Pinner {
 public:
  Pinner(const Listing& listing, const Names& passed) : listing_(listing), patch_(listing) {
    for (const ptx::Statement& statement : listing.kernel().body) {
      for (const ptx::Operand& result : results_of(statement)) ++writes_[result.name];
    }
    find_addends();
    find_constants(passed);
  }

  /// Hides the operands that may become constants, and the results of the `exposed` lines.
  Listing run(const std::set<LineId>& exposed) {
    for (LineId line = 0; line < listing_.size(); ++line) {
      if (!listing_[line].is(ptx::Statement::Kind::Instruction)) continue;
      ptx::Statement statement = listing_[line].front();
      std::deque<std::string> names;
      Code code;
      for (size_t i = 1; i < statement.operands.size() && is_approximate(statement); ++i) {
        std::string_view& name = statement.operands[i].name;
        if (!maybe_constant_.contains(name) || constant_.contains(name) || listing_.register_bits(name) == 0) continue;
        names.push_back(patch_.new_register(listing_.register_bits(name)));
        copy_unseen(code, "", names.back(), name, listing_.register_bits(name));
        name = names.back();
      }
      if (!exposed.contains(line)) {
        if (code.empty()) continue;
        code.push_back(print(statement));
      } else if (listing_[line].is("mul")) {
        statement.text = names.emplace_back("mul.rn" + std::string(statement.text.substr(3)));
        code.push_back(print(statement));
      } else {
        const std::string_view result = statement.operands[0].name;
        const unsigned bits = listing_.register_bits(result);
        statement.operands[0].name = names.emplace_back(patch_.new_register(bits));
        code.push_back(print(statement));
        copy_unseen(code, guard_of(statement), result, names.back(), bits);
      }
      patch_.replace(line, code);
    }
    return patch_.empty() ? listing_ : patch_.apply();
  }

  /// Whether the line's result may come to an addition on some path.
  bool may_be_added(LineId line) const {
    const std::span<const ptx::Operand> results = results_of(listing_[line].front());
    return results.size() == 1 && addends_.contains(results[0].name) && listing_.register_bits(results[0].name) >= 16;
  }

  /// Whether an addition reads the result of a line, or a copy of it: anywhere if nothing else writes that register,
  /// and otherwise before the next label.
  bool reaches_addition(LineId from) const {
    for (const ptx::Operand& result : results_of(listing_[from].front())) {
      const Names own{result.name};
      for (LineId id = from + 1; id < listing_.size(); ++id) {
        const Line& line = listing_[id];
        const bool ends_block = line.is(ptx::Statement::Kind::Label) && !line.front().text.starts_with("$L__tmp");
        if (ends_block && writes_.at(result.name) > 1) break;
        for (const ptx::Statement& user : line.statements) {
          const bool copies = alone(user).is("mov") || alone(user).is("neg") || alone(user).is("abs");
          if (reads(user, own) &&
              (is_addition(user) || (copies && (line.statements.size() > 1 || reaches_addition(id)))))
            return true;
        }
      }
    }
    return false;
  }

 private:
  /// No lane is below itself, but ptxas does not know that.
  void copy_unseen(Code& code, const std::string& guard, std::string_view to, std::string_view from, unsigned bits) {
    const std::string own = patch_.new_register(32), below = patch_.new_register(32), zero = patch_.new_register(bits);
    code.insert(code.end(),
                {fmt::format("mov.u32 {}, %lanemask_eq;", own), fmt::format("mov.u32 {}, %lanemask_lt;", below),
                 fmt::format("and.b32 {0}, {0}, {1};", own, below), fmt::format("cvt.u{}.u32 {}, {};", bits, zero, own),
                 fmt::format("{}xor.b{} {}, {}, {};", guard, bits, to, from, zero)});
  }

  void find_addends() {
    for (size_t known = SIZE_MAX; known != addends_.size();) {
      known = addends_.size();
      for (const ptx::Statement& statement : listing_.kernel().body) {
        const bool passes_on = is_copy(statement) && mentions(statement.operands[0], addends_);
        for (size_t i = 1; i < statement.operands.size() && (passes_on || is_addition(statement)); ++i)
          add_names(statement.operands[i], addends_);
      }
    }
  }

  /// The registers that are constants on some path, and those that are on all as the kernel stood.
  void find_constants(const Names& passed) {
    for (size_t known = SIZE_MAX; known != maybe_constant_.size() + constant_.size();) {
      known = maybe_constant_.size() + constant_.size();
      for (const ptx::Statement& statement : listing_.kernel().body) {
        if (!alone(statement).is_arithmetic()) continue;
        const std::span sources = std::span(statement.operands).subspan(1);
        const auto is_in = [](const Names& names) {
          return [&names](const ptx::Operand& source) {
            return !any_name(source, [&](std::string_view name) { return !names.contains(name); });
          };
        };
        const bool may_be = alone(statement).is("selp") ? std::ranges::any_of(sources.first(2), is_in(maybe_constant_))
                                                        : std::ranges::all_of(sources, is_in(maybe_constant_));
        const bool is = statement.guard.empty() && std::ranges::all_of(sources, is_in(constant_));
        for (const ptx::Operand& result : results_of(statement)) {
          if (may_be) add_names(result, maybe_constant_);
          if (is && writes_.at(result.name) == 1 && !passed.contains(result.name)) add_names(result, constant_);
        }
      }
    }
  }

  const Listing& listing_;
  Patch patch_;
  std::map<std::string_view, unsigned> writes_;
  Names addends_, maybe_constant_, constant_;
};

}  // namespace

Listing pin_rounding(const Listing& listing) {
  Pinner pinner(listing, {});
  std::set<LineId> exposed;
  for (LineId line = 0; line < listing.size(); ++line) {
    const ptx::Statement& statement = listing[line].front();
    const bool is_product = listing[line].is("mul") ? is_unrounded(ptx::Opcode(statement.text))
                                                    : is_approximate(statement) && pinner.may_be_added(line);
    if (is_product && !pinner.reaches_addition(line)) exposed.insert(line);
  }
  return pinner.run(exposed);
}

std::optional<Listing> pin_rounding_at_calls(const Listing& listing, const Names& passed) {
  Pinner pinner(listing, passed);
  const Names products = find_unrounded_products(listing.kernel());
  for (LineId line = 0; line < listing.size(); ++line) {
    const ptx::Statement& statement = listing[line].front();
    if (listing[line].is("mov") && mentions(statement.operands[0], passed) && reads(statement, products) &&
        pinner.may_be_added(line))
      return std::nullopt;
  }
  return pinner.run({});
}

Names find_unrounded_products(const ptx::Function& kernel) {
  Names products;
  for (size_t known = SIZE_MAX; known != products.size();) {
    known = products.size();
    for (const ptx::Statement& statement : kernel.body) {
      if (statement.kind != ptx::Statement::Kind::Instruction || statement.operands.empty()) continue;
      const bool multiplies = alone(statement).is("mul") && is_unrounded(ptx::Opcode(statement.text));
      if (multiplies || is_approximate(statement) || (is_copy(statement) && reads(statement, products)))
        add_names(statement.operands[0], products);
    }
  }
  return products;
}

}  // namespace syncprove::restructure
