#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "support/error.h"

namespace syncprove::ptx {

struct Token {
  enum class Kind : uint8_t { End, Word, Directive, Number, String, Punctuation };
  Kind kind = Kind::End;
  std::string_view text;  ///< A directive without its dot, a string without its quotes
  uint32_t begin = 0;
  uint32_t line = 1;

  bool is(char punctuation) const { return kind == Kind::Punctuation && text.size() == 1 && text[0] == punctuation; }
  bool is_directive(std::string_view name) const { return kind == Kind::Directive && text == name; }
};

/// A token that the grammar does not allow there, which may still be a construct that the parser does not know.
class UnexpectedToken : public InputError {
 public:
  using InputError::InputError;
};

/// Splits PTX into tokens, with one of lookahead. A word keeps its dotted modifiers. Errors are InputErrors.
class Lexer {
 public:
  Lexer(std::string_view text, std::string path);

  const Token& peek() const { return current_; }
  Token take();
  bool accept(char punctuation);
  void expect(char punctuation);
  /// Makes an earlier token the next one again.
  void rewind(const Token& to);
  /// The offset just past the last token taken.
  uint32_t taken_end() const { return taken_end_; }

  /// Skips to just past the brace that closes the next token. Far faster than tokenizing, for debug sections.
  void skip_braces();
  /// Skips text of any kind, to just past `marker`.
  void skip_text_through(std::string_view marker);

  [[noreturn]] void fail(const std::string& cause) const { fail_at(current_.begin, current_.line, cause); }
  /// Throws UnexpectedToken.
  [[noreturn]] void fail_expected(std::string_view what) const;
  std::string expectation(std::string_view what) const;

 private:
  [[noreturn]] void fail_at(uint32_t offset, uint32_t line, const std::string& cause) const;
  std::string located(uint32_t offset, uint32_t line, const std::string& cause) const;
  char at(size_t offset) const { return offset < text_.size() ? text_[offset] : '\0'; }
  void advance();
  void skip_blanks();
  void scan_word();
  void scan_number();
  void scan_string();

  std::string_view text_;
  std::string path_;
  uint32_t position_ = 0;
  uint32_t line_ = 1;
  uint32_t taken_end_ = 0;
  Token current_;
};

}  // namespace syncprove::ptx
