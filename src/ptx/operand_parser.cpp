#include "ptx/operand_parser.h"

#include <fmt/core.h>

#include <bit>
#include <charconv>

namespace syncprove::ptx {
namespace {

using Kind = Operand::Kind;

void limit_nesting(const Lexer& lexer, int depth) {
  if (depth > kMaxNesting) lexer.fail(fmt::format("operands nest deeper than the limit of {}", kMaxNesting));
}

template <class Number, class... Base>
Number convert(const Lexer& lexer, std::string_view digits, Base... base) {
  Number value{};
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value, base...);
  if (error != std::errc() || end != digits.data() + digits.size()) lexer.fail_expected("a well-formed number");
  return value;
}

Operand parse_literal(Lexer& lexer) {
  if (lexer.peek().kind != Token::Kind::Number) lexer.fail_expected("a number");
  std::string_view text = lexer.peek().text;
  const char prefix = text.size() > 2 && text[0] == '0' ? static_cast<char>(text[1] | 0x20) : '\0';
  Operand literal{.kind = Kind::Integer};
  if (prefix == 'f' || prefix == 'd') {
    literal = {.kind = prefix == 'f' ? Kind::Float32 : Kind::Float64};
    literal.value = static_cast<int64_t>(convert<uint64_t>(lexer, text.substr(2), 16));
  } else if (prefix != 'x' && text.find_first_of(".eE") != std::string_view::npos) {
    literal = {.kind = Kind::Float64, .value = std::bit_cast<int64_t>(convert<double>(lexer, text))};
  } else {
    if (text.back() == 'U') text.remove_suffix(1);
    const int base = prefix == 'x' ? 16 : prefix == 'b' ? 2 : text[0] == '0' ? 8 : 10;
    if (base == 16 || base == 2) text.remove_prefix(2);
    literal.value = static_cast<int64_t>(convert<uint64_t>(lexer, text, base));
  }
  lexer.take();
  return literal;
}

int precedence_of(const Token& token) {
  if (token.kind != Token::Kind::Punctuation) return 0;
  switch (token.text[0]) {
    case '|': return 1;
    case '^': return 2;
    case '&': return 3;
    case '<':
    case '>': return 4;
    case '+':
    case '-': return 5;
    case '*':
    case '/': return 6;
    default: return 0;
  }
}

int64_t fold(const Lexer& lexer, char operation, int64_t left, int64_t right) {
  const auto a = static_cast<uint64_t>(left), b = static_cast<uint64_t>(right);
  switch (operation) {
    case '|': return left | right;
    case '^': return left ^ right;
    case '&': return left & right;
    case '<': return static_cast<int64_t>(a << (b & 63));
    case '>': return left >> (b & 63);
    case '+': return static_cast<int64_t>(a + b);
    case '-': return static_cast<int64_t>(a - b);
    case '*': return static_cast<int64_t>(a * b);
    default:
      if (right == 0) lexer.fail("division by zero in a constant");
      return right == -1 ? static_cast<int64_t>(0 - a) : left / right;
  }
}

Operand parse_constant(Lexer& lexer, int depth, int above = 0);

Operand parse_unary(Lexer& lexer, int depth) {
  limit_nesting(lexer, depth);
  if (lexer.accept('+')) return parse_unary(lexer, depth + 1);
  if (lexer.accept('~')) return {.kind = Kind::Integer, .value = ~parse_unary(lexer, depth + 1).value};
  if (lexer.accept('-')) {
    Operand operand = parse_unary(lexer, depth + 1);
    if (operand.kind == Kind::Integer) operand.value = fold(lexer, '-', 0, operand.value);
    if (operand.kind == Kind::Float32) operand.value ^= int64_t{1} << 31;
    if (operand.kind == Kind::Float64) operand.value ^= INT64_MIN;
    return operand;
  }
  if (lexer.accept('(')) {
    Operand inner = parse_constant(lexer, depth + 1);
    lexer.expect(')');
    return inner;
  }
  if (lexer.peek().text != "WARP_SZ") return parse_literal(lexer);
  lexer.take();
  return {.kind = Kind::Integer, .value = 32};
}

Operand continue_constant(Lexer& lexer, Operand left, int depth, int above) {
  for (int precedence = precedence_of(lexer.peek()); precedence > above; precedence = precedence_of(lexer.peek())) {
    const char operation = lexer.take().text[0];
    if (operation == '<' || operation == '>') lexer.expect(operation);
    const Operand right = parse_constant(lexer, depth + 1, precedence);
    if (left.kind != Kind::Integer || right.kind != Kind::Integer) lexer.fail("only integer constants can be combined");
    left.value = fold(lexer, operation, left.value, right.value);
  }
  return left;
}

Operand parse_constant(Lexer& lexer, int depth, int above) {
  return continue_constant(lexer, parse_unary(lexer, depth), depth, above);
}

bool at_name(const Lexer& lexer) { return lexer.peek().kind == Token::Kind::Word && lexer.peek().text != "WARP_SZ"; }

Operand parse_name(Lexer& lexer, int depth) {
  if (!at_name(lexer)) lexer.fail_expected("a name");
  Operand operand{.name = lexer.take().text};
  if (lexer.peek().is('+') || lexer.peek().is('-')) operand.value = parse_constant(lexer, depth).value;
  return operand;
}

Operand parse_items(Lexer& lexer, Kind kind, char close, int depth) {
  Operand group{.kind = kind};
  if (lexer.accept(close)) return group;
  do {
    group.parts.push_back(parse_operand(lexer, depth + 1));
  } while (lexer.accept(','));
  lexer.expect(close);
  return group;
}

Operand parse_address(Lexer& lexer, int depth) {
  Operand address = at_name(lexer) ? parse_name(lexer, depth) : parse_constant(lexer, depth);
  address.kind = Kind::Address;
  while (lexer.accept(',')) address.parts.push_back(parse_operand(lexer, depth + 1));
  lexer.expect(']');
  return address;
}

Operand parse_single(Lexer& lexer, int depth) {
  if (at_name(lexer)) {
    Operand name = parse_name(lexer, depth);
    // `array[2]` counts in elements, which only the declaration can tell; it is kept as a name with one part.
    if (lexer.accept('[')) name.parts.push_back(parse_address(lexer, depth + 1));
    return name;
  }
  if (lexer.accept('[')) return parse_address(lexer, depth);
  if (lexer.accept('{')) return parse_items(lexer, Kind::Vector, '}', depth);
  if (lexer.accept('!')) {
    Operand name = parse_name(lexer, depth);
    name.negated = true;
    return name;
  }
  if (lexer.accept('(')) {
    Operand list = parse_items(lexer, Kind::List, ')', depth);
    const bool arithmetic = list.parts.size() == 1 && precedence_of(lexer.peek()) > 0;
    return arithmetic ? continue_constant(lexer, list.parts[0], depth, 0) : list;
  }
  return parse_constant(lexer, depth);
}

}  // namespace

Operand parse_operand(Lexer& lexer, int depth) {
  limit_nesting(lexer, depth);
  Operand first = parse_single(lexer, depth);
  if (!lexer.accept('|')) return first;
  Operand pair{.kind = Kind::Pair};
  pair.parts.push_back(std::move(first));
  pair.parts.push_back(parse_name(lexer, depth));
  return pair;
}

uint64_t parse_count(Lexer& lexer, uint64_t limit) {
  const Operand literal = parse_literal(lexer);
  if (literal.kind != Kind::Integer || static_cast<uint64_t>(literal.value) > limit) {
    lexer.fail(fmt::format("the number before this must be an integer of at most {}", limit));
  }
  return literal.value;
}

}  // namespace syncprove::ptx
