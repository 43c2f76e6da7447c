#include "source/constant.h"

#include <cstdlib>

namespace syncprove::source {
namespace {

/// No extent is larger, and products of two such values cannot overflow.
constexpr int64_t kLargest = INT32_MAX;
constexpr size_t kLongestExpression = 200;

Constant number(std::string_view text) {
  std::string digits(text);
  std::erase(digits, '\'');
  char* end = nullptr;
  const int64_t value = std::strtoll(digits.c_str(), &end, 0);
  return std::string_view(end).find_first_not_of("uUlL") == std::string_view::npos ? Constant(value) : std::nullopt;
}

Constant combine(char operation, int64_t a, int64_t b) {
  switch (operation) {
    case '+': return a + b;
    case '-': return a - b;
    case '*': return a * b;
    case '/': return b == 0 ? std::nullopt : Constant(a / b);
    case '%': return b == 0 ? std::nullopt : Constant(a % b);
    default: return b < 0 || b > 31 ? std::nullopt : Constant(operation == '<' ? a << b : a >> b);
  }
}

Constant value_of(const Tokens& tokens, TokenRange range, const Lookup& lookup) {
  const Token& first = tokens[range.first];
  if (range.size() == 1) {
    if (first.is_any({"true", "false"})) return first == "true" ? 1 : 0;
    return first.kind == Token::Kind::Number ? number(first.text)
           : first.is_name()                 ? lookup(range.first)
                                             : std::nullopt;
  }
  // The last of the loosest operators is applied last.
  for (const auto& level : {std::vector<std::string_view>{"<<", ">>"}, {"+", "-"}, {"*", "/", "%"}}) {
    TokenRange found{kNowhere, kNowhere};
    for (size_t at = tokens.next(range.first); at < range.end; at = tokens.next(at)) {
      for (const std::string_view symbol : level) {
        if (tokens.spells(at, symbol)) found = {at, at + symbol.size()};
      }
    }
    if (found.end >= range.end) continue;
    const Constant a = evaluate(tokens, {range.first, found.first}, lookup);
    const Constant b = a ? evaluate(tokens, {found.end, range.end}, lookup) : std::nullopt;
    return b ? combine(tokens[found.first].text[0], *a, *b) : std::nullopt;
  }
  if (first == "(" && tokens.partner(range.first) == range.end - 1)
    return evaluate(tokens, {range.first + 1, range.end - 1}, lookup);
  const Constant operand = first == "-" ? evaluate(tokens, {range.first + 1, range.end}, lookup) : std::nullopt;
  return operand ? Constant(-*operand) : std::nullopt;
}

}  // namespace

Constant evaluate(const Tokens& tokens, TokenRange range, const Lookup& lookup) {
  if (range.end <= range.first || range.size() > kLongestExpression) return std::nullopt;
  const Constant value = value_of(tokens, range, lookup);
  return value && *value >= -kLargest && *value <= kLargest ? value : std::nullopt;
}

Instantiation::Instantiation(const std::string& function_name) : qualified(function_name) {
  const Tokens tokens(function_name);
  for (size_t at = 0; at < tokens.size(); at = tokens.next(at)) {
    if (tokens[at].is_name()) name = tokens[at].text;
    const size_t close = tokens[at] == "<" ? tokens.closing_angle(at) : kNowhere;
    if (close == kNowhere) continue;
    if (close + 1 == tokens.size()) {
      qualified.resize(tokens[at].begin);
      for (TokenRange argument : tokens.split({at + 1, close}, true)) {
        spellings.emplace_back(tokens.text(argument));
        // The demangler writes an enumerator or a short integer with a cast.
        if (tokens[argument.first] == "(") argument.first = tokens.next(argument.first);
        arguments.push_back(evaluate(tokens, argument, [](size_t) { return std::nullopt; }));
      }
    }
    at = close;
  }
}

}  // namespace syncprove::source
