// Prints expressions and addresses as PTX instructions.
#pragma once

#include <fmt/format.h>

#include <string>

#include "fuzz/kernel.h"

namespace syncprove::fuzz {

/// Each method appends the instructions that compute a value, and returns the operand that holds it.
class PtxValues {
 public:
  struct Address {
    std::string base;
    int64_t offset = 0;
    std::string space;  ///< With its dot; empty for a generic address

    std::string operand() const { return fmt::format("[{}+{}]", base, offset); }
  };

  explicit PtxValues(const Kernel& kernel) : kernel_(kernel) {}

  template <typename... Arguments>
  void emit(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    code += "  " + fmt::format(format, std::forward<Arguments>(arguments)...) + ";\n";
  }

  std::string new_word() { return fmt::format("%r{}", words_++); }
  std::string new_long() { return fmt::format("%rd{}", longs_++); }
  std::string new_predicate() { return fmt::format("%p{}", predicates_++); }
  std::string declarations() const;

  std::string value(const Expr& expr);
  std::string value_in_register(const Expr& expr);
  std::string predicate(const Expr& expr);
  Address address(const Place& place);

  std::string code;

 private:
  std::string word(const std::string& opcode, const std::string& operands);
  std::string base_address(Array array, bool is_narrow, bool is_generic);

  // ptx_division.cpp
  bool divides_by_multiplying(const Expr& expr) const;
  std::string division(const Expr& expr);
  std::string unsigned_quotient(const std::string& x, uint32_t divisor);
  std::string signed_quotient(const std::string& x, uint32_t divisor);

  const Kernel& kernel_;
  int words_ = 0;
  int longs_ = 0;
  int predicates_ = 0;
};

}  // namespace syncprove::fuzz
