#include "ptx/skipping.h"

#include <fmt/core.h>

namespace syncprove::ptx {
namespace {

constexpr std::string_view kOpeners = "([{", kClosers = ")]}";

bool is_one_of(const Token& token, std::string_view punctuation) {
  return token.kind == Token::Kind::Punctuation && punctuation.find(token.text[0]) != std::string_view::npos;
}

/// Keeps `awaited`, the stack of closing brackets. Returns false for one that closes nothing.
bool track_brackets(const Token& token, std::string& awaited) {
  if (is_one_of(token, kOpeners)) awaited += kClosers[kOpeners.find(token.text[0])];
  if (!is_one_of(token, kClosers)) return true;
  if (!awaited.ends_with(token.text[0])) return false;
  awaited.pop_back();
  return true;
}

}  // namespace

std::optional<UnknownText> skip_operands(Lexer& lexer, std::string_view opcode) {
  UnknownText text{fmt::format("the operands of `{}` have a form that is not known", opcode), lexer.peek().line};
  std::string awaited;
  for (bool after_value = false;;) {
    const Token token = lexer.take();
    const bool is_punctuation = token.kind == Token::Kind::Punctuation;
    const bool starts_value = token.is('{') || (!is_punctuation && token.kind != Token::Kind::Directive);
    const bool ends_value = is_one_of(token, kClosers) || is_one_of(token, ",;");
    if (token.kind == Token::Kind::End || token.is('@') || (after_value ? starts_value : ends_value) ||
        !track_brackets(token, awaited))
      return std::nullopt;
    if (token.is(';')) return awaited.empty() ? std::optional(std::move(text)) : std::nullopt;
    if (token.kind == Token::Kind::Word) text.names.push_back(token.text);
    after_value = !is_punctuation || is_one_of(token, kClosers);
  }
}

UnknownText skip_directive(Lexer& lexer) {
  const Token name = lexer.take();
  UnknownText text{fmt::format("the directive `.{}` is not known", name.text), name.line};
  std::string awaited;
  for (uint32_t line = name.line; !awaited.empty() || lexer.peek().line == line || lexer.peek().is('{');) {
    if (awaited.empty() && (lexer.peek().kind == Token::Kind::End || lexer.peek().is('}'))) break;
    // It may be a misspelt `.entry`, and no kernel may go missing from the report.
    if (lexer.peek().is_directive("entry") || lexer.peek().is_directive("param") ||
        (awaited.empty() && lexer.peek().is('{') && !text.names.empty()))
      lexer.fail(text.reason);
    if (lexer.peek().kind == Token::Kind::End || !track_brackets(lexer.peek(), awaited))
      lexer.fail_expected(awaited.empty() ? "`;`" : fmt::format("`{}`", awaited.back()));
    const Token token = lexer.take();
    if (token.kind == Token::Kind::Word) text.names.push_back(token.text);
    if (awaited.empty() && (token.is(';') || token.is('}'))) break;
    line = token.line;
  }
  return text;
}

}  // namespace syncprove::ptx
