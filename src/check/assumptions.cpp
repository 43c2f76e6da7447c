#include "check/assumptions.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cctype>
#include <charconv>

#include "support/error.h"

namespace syncprove::check {
namespace {

using ir::Op;
using Node = uint32_t;

constexpr int kMaxDepth = 100;

std::optional<uint64_t> parse_digits(std::string_view text) {
  const bool hex = text.starts_with("0x");
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin() + (hex ? 2 : 0), text.end(), value, hex ? 16 : 10);
  return error == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

class Parser {
 public:
  Parser(const ir::Kernel& kernel, const std::string& text)
      : kernel_(kernel), uses_(ir::parameter_uses(kernel)), text_(text), rest_(text) {}

  Assumption parse() {
    Node root = truth(disjunction());
    if (skip_blanks(); !rest_.empty()) fail(fmt::format("unexpected `{}`", rest_));
    for (const Node side_condition : side_conditions_) root = add(Op::And, root, side_condition);
    if (root + 1 != program().size()) add(Op::And, root, root);
    result_.condition.text = text_;
    if (has_disjunction_) result_.power_of_two = std::nullopt, result_.fixes = std::nullopt;
    return std::move(result_);
  }

  std::string unknown_name;

 private:
  std::vector<ir::Instruction>& program() { return result_.condition.program; }

  [[noreturn]] void fail(const std::string& cause) const {
    throw InputError(fmt::format("cannot read the assumption `{}`: {}", text_, cause));
  }

  void skip_blanks() {
    while (!rest_.empty() && std::isspace(static_cast<unsigned char>(rest_[0])) != 0) rest_.remove_prefix(1);
  }

  bool accept(std::string_view token) {
    skip_blanks();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) fail(fmt::format("`{}` is missing", token));
  }

  std::string_view word() {
    skip_blanks();
    const auto end = std::find_if(rest_.begin(), rest_.end(), [](unsigned char c) {
      return std::isalnum(c) == 0 && c != '_' && c != '.' && c != '$';
    });
    const std::string_view taken(rest_.begin(), end);
    if (taken.empty())
      fail(rest_.empty() ? "it ends too early" : fmt::format("expected a name or a number at `{}`", rest_));
    rest_.remove_prefix(taken.size());
    return taken;
  }

  Node append(ir::Instruction instruction) {
    program().push_back(std::move(instruction));
    return program().size() - 1;
  }
  Node constant(int64_t value, uint8_t width = 64) { return append({{Op::Constant, width}, 0, 0, value}); }
  Node widen(Node value) {
    const uint8_t width = program()[value].width;
    return width == 64 ? value : append({{Op::SExt, 64, width}, 0, 0, 0, {}, {value}});
  }
  Node add(Op op, Node left, Node right) {
    const uint8_t width = program()[left].width;
    return append({{op, op == Op::Eq || op == Op::SLt ? uint8_t{1} : width, width}, 0, 0, 0, {}, {left, right}});
  }
  Node negation(Node condition) { return add(Op::Xor, condition, constant(1, 1)); }
  Node truth(Node value) { return program()[value].width == 1 ? value : negation(add(Op::Eq, value, constant(0))); }
  Node number(Node value) {
    if (program()[value].width == 1) fail("a comparison is used as a number; write `a < b && b < c`");
    return value;
  }

  std::optional<ir::ParameterUse> as_parameter(Node value) {
    const ir::Instruction& read = program()[program()[value].op == Op::SExt ? program()[value].operands[0] : value];
    return read.op == Op::Parameter ? std::optional(ir::ParameterUse{read.index, read.immediate, read.width})
                                    : std::nullopt;
  }

  Node disjunction() {
    if (++depth_ > kMaxDepth) fail("it nests too deeply");
    Node left = conjunction();
    for (; accept("||"); has_disjunction_ = true) {
      const Node first = truth(left);
      left = add(Op::Or, first, truth(conjunction()));
    }
    --depth_;
    return left;
  }

  Node conjunction() {
    Node left = comparison();
    while (accept("&&")) {
      const Node first = truth(left);
      left = add(Op::And, first, truth(comparison()));
    }
    return left;
  }

  Node comparison() {
    const Node left = sum();
    for (const std::string_view relation : {"==", "!=", "<=", ">=", "<", ">"}) {
      if (!accept(relation)) continue;
      const Node right = number(sum());
      number(left);
      if (const auto use = as_parameter(left); use && relation == "==" && program()[right].op == Op::Constant) {
        result_.fixes = {*use, ir::wrap(program()[right].immediate, use->width)};
        if (program()[right].immediate == static_cast<int64_t>(ir::to_unsigned(result_.fixes->second, use->width))) {
          program()[right].immediate = result_.fixes->second;
        }
      }
      const bool swapped = relation == ">" || relation == "<=", equality = relation == "==" || relation == "!=";
      const Node holds = add(equality ? Op::Eq : Op::SLt, swapped ? right : left, swapped ? left : right);
      const Node result = relation.size() == 2 && relation != "==" ? negation(holds) : holds;
      if (skip_blanks(); rest_.starts_with('<') || rest_.starts_with('>')) number(result);
      return result;
    }
    return left;
  }

  Node sum() {
    for (Node left = product();;) {
      const bool plus = accept("+");
      if (!plus && !accept("-")) return left;
      left = add(plus ? Op::Add : Op::Sub, number(left), number(product()));
    }
  }

  Node product() {
    for (Node left = unary();;) {
      const Op op = accept("*") ? Op::Mul : accept("/") ? Op::SDiv : accept("%") ? Op::SRem : Op::Unknown;
      if (op == Op::Unknown) return left;
      const Node right = number(unary());
      const ir::Instruction divisor = program()[right];
      if (op != Op::Mul && divisor.op == Op::Constant && divisor.immediate <= 0) fail("a divisor must be positive");
      if (op == Op::SRem && divisor.op == Op::Constant &&
          std::has_single_bit(static_cast<uint64_t>(divisor.immediate))) {
        left = add(Op::And, number(left), constant(divisor.immediate - 1));
        continue;
      }
      // Remainders are taken of natural numbers only, which keeps them periodic.
      if (op == Op::SRem) side_conditions_.push_back(add(Op::SLt, constant(-1), number(left)));
      left = add(op, number(left), right);
    }
  }

  Node unary() {
    if (accept("!")) {
      has_disjunction_ = true;
      return negation(truth(primary()));
    }
    if (!accept("-")) return primary();
    const Node value = number(primary());
    return program()[value].op == Op::Constant ? constant(-program()[value].immediate)
                                               : add(Op::Sub, constant(0), value);
  }

  Node power_of_two() {
    const Node value = number(disjunction());
    expect(")");
    if (!result_.power_of_two) result_.power_of_two = as_parameter(value);
    const Node lowest_cleared = add(Op::And, value, add(Op::Sub, value, constant(1)));
    const Node single = add(Op::Eq, lowest_cleared, constant(0));
    return add(Op::And, single, add(Op::SLt, constant(0), value));
  }

  /// Whether `(umulhi(x, multiplier) + x) >> shift` is `x / divisor` for all 32-bit x. It is if the whole multiplier,
  /// with its 33rd bit, is 2^(32 + shift) / divisor rounded up by little enough (Granlund and Montgomery, 1994).
  Node fast_division() {
    const Node divisor = number(sum());
    expect(",");
    const Node multiplier = add(Op::Or, add(Op::And, number(sum()), constant(UINT32_MAX)), constant(int64_t{1} << 32));
    expect(",");
    const Node shift = number(sum());
    expect(")");
    const auto is_within = [&](Node value, int64_t low, Node high) {
      const Node is_above = add(Op::SLt, constant(low - 1), value);
      return add(Op::And, is_above, negation(add(Op::SLt, high, value)));
    };
    const Node power = add(Op::Shl, constant(1), shift), product = add(Op::Mul, multiplier, divisor);
    const Node error = add(Op::Sub, product, add(Op::Shl, power, constant(32)));
    const Node has_divisor = is_within(divisor, 1, constant(INT32_MAX)), has_shift = is_within(shift, 0, constant(31));
    return add(Op::And, add(Op::And, has_divisor, has_shift), is_within(error, 0, power));
  }

  Node primary() {
    if (accept("(")) {
      const Node inner = disjunction();
      expect(")");
      return inner;
    }
    const std::string_view name = word();
    if (std::isdigit(static_cast<unsigned char>(name[0])) != 0) {
      const auto value = parse_digits(name);
      if (!value || *value > INT64_MAX) fail(fmt::format("`{}` is not a 64-bit integer", name));
      return constant(static_cast<int64_t>(*value));
    }
    if (accept("(")) {
      if (name == "fastdiv") return fast_division();
      if (name != "pow2") fail(fmt::format("there is no function `{}`; the only ones are `pow2` and `fastdiv`", name));
      return power_of_two();
    }
    for (const auto& [prefix, which] :
         {std::pair("blockDim.", ir::Builtin::BlockSize), std::pair("gridDim.", ir::Builtin::GridSize)}) {
      if (name.substr(0, name.size() - 1) == prefix && name.back() >= 'x' && name.back() <= 'z') {
        return widen(
            append({{Op::Builtin, 32, 0, static_cast<uint8_t>(which)}, 0, static_cast<uint32_t>(name.back() - 'x')}));
      }
    }
    return parameter(name);
  }

  std::optional<uint32_t> find_parameter(std::string_view name) const {
    for (uint32_t index = 0; index < kernel_.parameters.size(); ++index) {
      if (kernel_.parameters[index].source_name == name || kernel_.parameters[index].name == name) return index;
    }
    constexpr std::string_view kPrefix = "param";
    const auto index = name.starts_with(kPrefix) ? parse_digits(name.substr(kPrefix.size())) : std::nullopt;
    return index && *index < kernel_.parameters.size() ? std::optional<uint32_t>(*index) : std::nullopt;
  }

  Node parameter(std::string_view name) {
    std::optional<uint64_t> offset;
    if (accept("[")) {
      offset = parse_digits(word());
      if (!offset) fail("a byte offset must be a number");
      expect("]");
    }
    const auto index = find_parameter(name);
    const auto use = std::find_if(uses_.begin(), uses_.end(), [&](const ir::ParameterUse& read) {
      return read.parameter == index && static_cast<uint64_t>(read.offset) == offset.value_or(0);
    });
    const uint32_t bytes = index ? kernel_.parameters[*index].bytes : 0;
    const bool is_scalar = !offset && bytes <= 8 && std::has_single_bit(bytes);
    const auto covers = [&](const ir::ParameterUse& read) {
      return read.parameter == index && *offset - read.offset < read.width / 8U;
    };
    // Other instantiations may need a field that this one never reads.
    if (offset && *offset < bytes && bytes > 8 && std::ranges::none_of(uses_, covers))
      return widen(append({{Op::Parameter, 64}, 0, *index, static_cast<int64_t>(*offset)}));
    if (!index || kernel_.parameters[*index].is_float || (!is_scalar && (!offset || use == uses_.end()))) {
      if (unknown_name.empty()) unknown_name = offset ? fmt::format("{}[{}]", name, *offset) : std::string(name);
      return widen(append({{Op::Unknown, 64}}));
    }
    const auto width = static_cast<uint8_t>(is_scalar ? 8 * bytes : use->width);
    return widen(append({{Op::Parameter, width}, 0, *index, static_cast<int64_t>(offset.value_or(0))}));
  }

  const ir::Kernel& kernel_;
  std::vector<ir::ParameterUse> uses_;
  const std::string& text_;
  std::string_view rest_;
  Assumption result_;
  std::vector<Node> side_conditions_;
  bool has_disjunction_ = false;
  int depth_ = 0;
};

}  // namespace

std::optional<Assumption> parse_assumption(const ir::Kernel& kernel, const std::string& text,
                                           std::string& unknown_name) {
  Parser parser(kernel, text);
  Assumption assumption = parser.parse();
  unknown_name = parser.unknown_name;
  return unknown_name.empty() ? std::optional(std::move(assumption)) : std::nullopt;
}

}  // namespace syncprove::check
