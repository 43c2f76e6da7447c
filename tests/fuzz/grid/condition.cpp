#include "fuzz/grid/condition.h"

#include <array>
#include <bit>
#include <cctype>
#include <stdexcept>
#include <string>
#include <vector>

namespace syncprove::fuzz::grid {
namespace {

/// From the loosest binding to the tightest. An operator comes before those that start it.
const std::array<std::vector<std::string_view>, 6> kOperators{
    {{"||"}, {"&&"}, {"==", "!="}, {"<=", ">=", "<", ">"}, {"+", "-"}, {"*", "/", "%"}}};

class ConditionReader {
 public:
  ConditionReader(const oracle::Launch& launch, std::string_view text) : launch_(launch), text_(text), rest_(text) {}

  bool holds() && {
    const int64_t value = binary(0);
    if (!rest_.empty()) fail();
    return value != 0 && is_defined_;
  }

 private:
  [[noreturn]] void fail() const { throw std::invalid_argument("cannot read the condition " + std::string(text_)); }

  bool take(std::string_view token) {
    while (rest_.starts_with(' ')) rest_.remove_prefix(1);
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  int64_t binary(size_t level) {
    if (level == kOperators.size()) return unary();
    int64_t value = binary(level + 1);
    for (auto op = kOperators[level].begin(); op != kOperators[level].end();) {
      if (!take(*op++)) continue;
      value = combine(op[-1], value, binary(level + 1));
      op = kOperators[level].begin();
    }
    return value;
  }

  int64_t combine(std::string_view op, int64_t a, int64_t b) {
    if (op == "||") return a != 0 || b != 0;
    if (op == "&&") return a != 0 && b != 0;
    if (op == "==" || op == "!=") return (a == b) == (op == "==");
    if (op == "<" || op == ">=") return (a < b) == (op == "<");
    if (op == ">" || op == "<=") return (a > b) == (op == ">");
    if (op == "+") return a + b;
    if (op == "-") return a - b;
    if (op == "*") return a * b;
    // The command takes a remainder to state that its operand is not negative.
    is_defined_ &= b != 0 && (op == "/" || a >= 0);
    if (b == 0) return 0;
    return op == "/" ? a / b : a % b;
  }

  int64_t unary() {
    if (take("!")) return unary() == 0;
    if (take("-")) return -unary();
    if (take("pow2")) {
      const int64_t value = unary();
      return value > 0 && std::has_single_bit(static_cast<uint64_t>(value));
    }
    if (take("fastdiv(")) return fast_division();
    if (!take("(")) return word();
    const int64_t value = binary(0);
    if (!take(")")) fail();
    return value;
  }

  /// By trial, at the numbers where a multiplier that is a little off fails first.
  bool fast_division() {
    std::array<uint32_t, 3> given{};
    for (uint32_t& number : given) {
      number = binary(0);
      if (!take(&number == &given.back() ? ")" : ",")) fail();
    }
    const auto [divisor, multiplier, shift] = given;
    if (divisor == 0 || shift > 31) return false;
    const uint64_t last = uint64_t{UINT32_MAX} / divisor * divisor;
    for (const uint64_t x : {uint64_t{divisor}, last - 1, last}) {
      if (((x * multiplier >> 32) + x) >> shift != x / divisor) return false;
    }
    return true;
  }

  int64_t word() {
    size_t length = 0;
    while (length < rest_.size() &&
           (std::isalnum(static_cast<unsigned char>(rest_[length])) || rest_[length] == '_' || rest_[length] == '.'))
      ++length;
    const std::string name(rest_.substr(0, length));
    rest_.remove_prefix(length);
    if (name.empty()) fail();
    if (std::isdigit(static_cast<unsigned char>(name[0]))) return std::stoll(name, nullptr, 0);
    if (name.starts_with("blockDim.")) return launch_.block.at(name.back() - 'x');
    if (name.starts_with("gridDim.")) return launch_.grid.at(name.back() - 'x');
    const std::string stem = name.substr(0, name.size() - 1);
    const bool is_by_index = stem == "param" || stem.ends_with("_param_");
    if (!is_by_index && stem != "p_n" && stem != "n") fail();
    return static_cast<int32_t>(launch_.parameter(name.back() - '0' + (is_by_index ? 0 : 3)));
  }

  const oracle::Launch& launch_;
  std::string_view text_;
  std::string_view rest_;
  bool is_defined_ = true;
};

}  // namespace

bool meets(const oracle::Launch& launch, std::string_view condition) {
  return ConditionReader(launch, condition).holds();
}

}  // namespace syncprove::fuzz::grid
