#include "ptx/lexer.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace syncprove::ptx {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr size_t kLongestQuote = 40;

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '$'; }
bool continues_name(char c) { return is_letter(c) || is_digit(c); }

/// What a preprocessor leaves behind, as in `# 12 "a.ptx"`.
bool is_line_marker(std::string_view text) { return text.size() > 2 && text.starts_with("# ") && is_digit(text[2]); }

bool is_operator(char first, char second) {
  return second == '=' ? first == '=' || first == '!' || first == '<' || first == '>'
                       : second == first && (first == '<' || first == '>' || first == '&' || first == '|');
}

}  // namespace

Lexer::Lexer(std::string_view text, std::string path) : text_(text), path_(std::move(path)) {
  // NVRTC counts the terminating NUL as part of its output.
  while (!text_.empty() && text_.back() == '\0') text_.remove_suffix(1);
  if (text_.starts_with(kByteOrderMark)) position_ = kByteOrderMark.size();
  advance();
}

Token Lexer::take() {
  const Token taken = current_;
  taken_end_ = position_;
  advance();
  return taken;
}

bool Lexer::accept(char punctuation) {
  if (!current_.is(punctuation)) return false;
  take();
  return true;
}

void Lexer::expect(char punctuation) {
  if (!accept(punctuation)) fail_expected(fmt::format("`{}`", punctuation));
}

void Lexer::rewind(const Token& to) {
  position_ = to.begin;
  line_ = to.line;
  advance();
}

void Lexer::skip_text_through(std::string_view marker) {
  const size_t found = text_.find(marker, position_);
  if (found == std::string_view::npos) fail(fmt::format("no `{}` follows this; is the file truncated?", marker));
  line_ += std::count(text_.begin() + position_, text_.begin() + found, '\n');
  position_ = found + marker.size();
  take();
}

void Lexer::skip_braces() {
  if (!current_.is('{')) fail_expected("`{`");
  for (int depth = 1; depth > 0; ++position_) {
    skip_blanks();
    if (position_ >= text_.size()) fail("this `{` is never closed; is the file truncated?");
    depth += static_cast<int>(text_[position_] == '{') - static_cast<int>(text_[position_] == '}');
  }
  take();
}

std::string Lexer::expectation(std::string_view what) const {
  if (current_.kind == Token::Kind::End) return fmt::format("expected {}, but the file ends; is it truncated?", what);
  return fmt::format("expected {}, found `{}{}`", what, current_.kind == Token::Kind::Directive ? "." : "",
                     current_.text.substr(0, kLongestQuote));
}

void Lexer::fail_expected(std::string_view what) const {
  throw UnexpectedToken(located(current_.begin, current_.line, expectation(what)));
}

void Lexer::fail_at(uint32_t offset, uint32_t line, const std::string& cause) const {
  throw InputError(located(offset, line, cause));
}

std::string Lexer::located(uint32_t offset, uint32_t line, const std::string& cause) const {
  const size_t line_begin = text_.substr(0, offset).rfind('\n') + 1;
  return fmt::format("{}:{}:{}: {}", path_, line, offset - line_begin + 1, cause);
}

void Lexer::skip_blanks() {
  for (;;) {
    const char c = at(position_);
    if (c == ' ' || c == '\t' || c == '\r' || c == '\n' || c == '\f' || c == '\v') {
      line_ += static_cast<uint32_t>(c == '\n');
      ++position_;
    } else if ((c == '/' && at(position_ + 1) == '/') || (c == '#' && is_line_marker(text_.substr(position_)))) {
      position_ = std::min(text_.find('\n', position_), text_.size());
    } else if (c == '/' && at(position_ + 1) == '*') {
      const size_t close = text_.find("*/", position_ + 2);
      if (close == std::string_view::npos) fail_at(position_, line_, "this comment is never closed");
      line_ += std::count(text_.begin() + position_, text_.begin() + close, '\n');
      position_ = close + 2;
    } else {
      return;
    }
  }
}

void Lexer::advance() {
  skip_blanks();
  current_ = {Token::Kind::End, {}, position_, line_};
  if (position_ >= text_.size()) return;
  const char c = text_[position_];
  uint32_t begin = position_;
  if (is_letter(c) || (c == '%' && continues_name(at(position_ + 1)))) {
    current_.kind = Token::Kind::Word;
    scan_word();
  } else if (is_digit(c) || (c == '.' && is_digit(at(position_ + 1)))) {
    current_.kind = Token::Kind::Number;
    scan_number();
  } else if (c == '.' && is_letter(at(position_ + 1))) {
    current_.kind = Token::Kind::Directive;
    begin = ++position_;
    while (continues_name(at(position_)) || (at(position_) == ':' && at(position_ + 1) == ':'))
      position_ += at(position_) == ':' ? 2 : 1;
  } else if (c == '"') {
    scan_string();
    return;
  } else if (c > ' ' && c < 0x7f) {
    current_.kind = Token::Kind::Punctuation;
    position_ += is_operator(c, at(position_ + 1)) ? 2 : 1;
  } else {
    fail(fmt::format("unexpected byte 0x{:02x}; PTX is ASCII or UTF-8 text", static_cast<unsigned char>(c)));
  }
  current_.text = text_.substr(begin, position_ - begin);
}

void Lexer::scan_word() {
  ++position_;
  for (bool has_qualifier = false;;) {
    while (continues_name(at(position_))) ++position_;
    const bool is_ratio = has_qualifier && at(position_) == ':' && is_digit(at(position_ + 1));  // `.sp::2:4`
    if (is_ratio || (at(position_) == '.' && continues_name(at(position_ + 1)))) {
      has_qualifier = true;
      ++position_;
    } else if (at(position_) == ':' && at(position_ + 1) == ':') {
      position_ += 2;
    } else {
      return;
    }
  }
}

void Lexer::scan_number() {
  const bool decimal = at(position_) != '0' || !is_letter(at(position_ + 1));
  for (char c = at(position_); continues_name(c) || c == '.'; c = at(position_)) {
    const char next = at(++position_);
    if (decimal && (c == 'e' || c == 'E') && (next == '+' || next == '-')) ++position_;
  }
}

void Lexer::scan_string() {
  const uint32_t begin = ++position_;
  while (at(position_) != '"') {
    if (position_ >= text_.size() || text_[position_] == '\n') fail("this string is never closed");
    position_ += text_[position_] == '\\' ? 2 : 1;
  }
  current_.kind = Token::Kind::String;
  current_.text = text_.substr(begin, position_++ - begin);
}

}  // namespace syncprove::ptx
