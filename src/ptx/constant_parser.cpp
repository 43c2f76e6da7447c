#include "ptx/constant_parser.h"

#include <fmt/core.h>

#include <bit>
#include <charconv>
#include <utility>

namespace syncprove::ptx {
namespace {

struct Constant {
  Operand::Kind kind = Operand::Kind::Integer;
  uint64_t bits = 0;
  bool is_unsigned = false;

  bool is_integer() const { return kind == Operand::Kind::Integer; }
  int64_t value() const { return static_cast<int64_t>(bits); }
};

Constant truth(bool holds) { return {.bits = holds ? 1U : 0U}; }
Constant real(double value) { return {Operand::Kind::Float64, std::bit_cast<uint64_t>(value)}; }

template <class Number, class... Base>
Number convert(const Lexer& lexer, std::string_view digits, Base... base) {
  Number value{};
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value, base...);
  if (error != std::errc() || end != digits.data() + digits.size())
    lexer.fail(lexer.expectation("a well-formed number"));
  return value;
}

Constant parse_literal(Lexer& lexer) {
  if (lexer.peek().kind != Token::Kind::Number) lexer.fail_expected("a number");
  std::string_view text = lexer.peek().text;
  const char prefix = text.size() > 2 && text[0] == '0' ? static_cast<char>(text[1] | 0x20) : '\0';
  Constant literal;
  if (prefix == 'f' || prefix == 'd') {
    literal = {prefix == 'f' ? Operand::Kind::Float32 : Operand::Kind::Float64,
               convert<uint64_t>(lexer, text.substr(2), 16)};
  } else if (prefix != 'x' && text.find_first_of(".eE") != std::string_view::npos) {
    literal = real(convert<double>(lexer, text));
  } else {
    const bool has_suffix = text.back() == 'U';
    if (has_suffix) text.remove_suffix(1);
    const int base = prefix == 'x' ? 16 : prefix == 'b' ? 2 : text[0] == '0' ? 8 : 10;
    if (base == 16 || base == 2) text.remove_prefix(2);
    literal.bits = convert<uint64_t>(lexer, text, base);
    literal.is_unsigned = has_suffix || literal.value() < 0;
  }
  lexer.take();
  return literal;
}

int precedence_of(const Token& token) {
  static constexpr std::pair<std::string_view, int> kOperators[] = {
      {"||", 1}, {"&&", 2}, {"|", 3},  {"^", 4},  {"&", 5}, {"==", 6}, {"!=", 6}, {"<", 7},  {">", 7},
      {"<=", 7}, {">=", 7}, {"<<", 8}, {">>", 8}, {"+", 9}, {"-", 9},  {"*", 10}, {"/", 10}, {"%", 10}};
  if (token.kind != Token::Kind::Punctuation || token.is(',') || token.is(';') || token.is(']')) return 0;
  for (const auto& [text, precedence] : kOperators) {
    if (token.text == text) return precedence;
  }
  return 0;
}

template <class Number>
std::optional<Constant> fold_comparison(std::string_view operation, Number a, Number b) {
  if (operation == "==") return truth(a == b);
  if (operation == "!=") return truth(a != b);
  if (operation == "<") return truth(a < b);
  if (operation == ">") return truth(a > b);
  if (operation == "<=") return truth(a <= b);
  if (operation == ">=") return truth(a >= b);
  return std::nullopt;
}

Constant fold_reals(const Lexer& lexer, std::string_view operation, double a, double b) {
  if (const auto result = fold_comparison(operation, a, b)) return *result;
  if (operation == "+") return real(a + b);
  if (operation == "-") return real(a - b);
  if (operation == "*") return real(a * b);
  if (operation != "/") lexer.fail(fmt::format("`{}` needs integer constants", operation));
  if (b == 0) lexer.fail("division by zero in a constant");
  return real(a / b);
}

Constant fold_integers(const Lexer& lexer, std::string_view operation, Constant left, Constant right) {
  const uint64_t a = left.bits, b = right.bits;
  const bool is_unsigned = left.is_unsigned || right.is_unsigned;
  if (const auto result =
          is_unsigned ? fold_comparison(operation, a, b) : fold_comparison(operation, left.value(), right.value()))
    return *result;
  if (operation == "||") return truth(a != 0 || b != 0);
  if (operation == "&&") return truth(a != 0 && b != 0);
  if (b == 0 && (operation == "/" || operation == "%")) lexer.fail("division by zero in a constant");
  const auto usual = [&](uint64_t bits) { return Constant{.bits = bits, .is_unsigned = is_unsigned}; };
  const auto shifted = [&](uint64_t bits) { return Constant{.bits = bits, .is_unsigned = left.is_unsigned}; };
  switch (operation[0]) {
    case '|': return usual(a | b);
    case '^': return usual(a ^ b);
    case '&': return usual(a & b);
    case '<': return shifted(a << (b & 63));
    case '>': return shifted(left.is_unsigned ? a >> (b & 63) : left.value() >> (b & 63));
    case '+': return usual(a + b);
    case '-': return usual(a - b);
    case '*': return usual(a * b);
    case '%': return {.bits = a % b, .is_unsigned = true};
    default: return usual(is_unsigned ? a / b : right.value() == -1 ? 0 - a : left.value() / right.value());
  }
}

Constant parse_conditional(Lexer& lexer, int depth);

Constant require_integer(const Lexer& lexer, Constant constant) {
  if (!constant.is_integer()) lexer.fail("the constant before this must be an integer");
  return constant;
}

Constant parse_unary(Lexer& lexer, int depth) {
  limit_nesting(lexer, depth);
  const auto integer = [&] { return require_integer(lexer, parse_unary(lexer, depth + 1)).bits; };
  if (lexer.accept('+')) return parse_unary(lexer, depth + 1);
  if (lexer.accept('~')) return {.bits = ~integer(), .is_unsigned = true};
  if (lexer.accept('!')) return truth(integer() == 0);
  if (lexer.accept('-')) {
    Constant constant = parse_unary(lexer, depth + 1);
    const uint64_t sign = uint64_t{1} << (constant.kind == Operand::Kind::Float32 ? 31 : 63);
    constant.bits = constant.is_integer() ? 0 - constant.bits : constant.bits ^ sign;
    return constant;
  }
  if (lexer.accept('(')) {
    if (lexer.peek().is_directive("u64") || lexer.peek().is_directive("s64")) {
      const bool is_unsigned = lexer.take().text == "u64";
      lexer.expect(')');
      return {.bits = integer(), .is_unsigned = is_unsigned};
    }
    const Constant inner = parse_conditional(lexer, depth + 1);
    lexer.expect(')');
    return inner;
  }
  if (lexer.peek().text != "WARP_SZ") return parse_literal(lexer);
  lexer.take();
  return {.bits = 32};
}

Constant parse_binary(Lexer& lexer, int depth, int above) {
  Constant left = parse_unary(lexer, depth);
  for (int precedence = precedence_of(lexer.peek()); precedence > above; precedence = precedence_of(lexer.peek())) {
    const std::string_view operation = lexer.take().text;
    const Constant right = parse_binary(lexer, depth + 1, precedence);
    if (left.kind != right.kind || left.kind == Operand::Kind::Float32)
      lexer.fail("only two integer or two double constants can be combined");
    left = left.is_integer()
               ? fold_integers(lexer, operation, left, right)
               : fold_reals(lexer, operation, std::bit_cast<double>(left.bits), std::bit_cast<double>(right.bits));
  }
  return left;
}

Constant parse_conditional(Lexer& lexer, int depth) {
  const Constant first = parse_binary(lexer, depth, 0);
  if (!lexer.peek().is('?')) return first;
  const bool holds = require_integer(lexer, first).bits != 0;
  lexer.take();
  const Constant if_true = parse_conditional(lexer, depth + 1);
  lexer.expect(':');
  const Constant if_false = parse_conditional(lexer, depth + 1);
  return holds ? if_true : if_false;
}

}  // namespace

void limit_nesting(const Lexer& lexer, int depth) {
  if (depth > kMaxNesting) lexer.fail(fmt::format("operands nest deeper than the limit of {}", kMaxNesting));
}

Operand parse_constant(Lexer& lexer, int depth) {
  const Constant constant = parse_conditional(lexer, depth);
  return {.kind = constant.kind, .value = constant.value()};
}

bool continues_constant(const Token& token) { return token.is('?') || precedence_of(token) > 0; }

uint64_t parse_count(Lexer& lexer, uint64_t limit) {
  const Constant literal = parse_literal(lexer);
  if (!literal.is_integer() || literal.bits > limit) {
    lexer.fail(fmt::format("the number before this must be an integer of at most {}", limit));
  }
  return literal.bits;
}

}  // namespace syncprove::ptx
