// Splits C++ or CUDA text into tokens without preprocessing it. It accepts any bytes, since it only has to find places
// in text that a compiler has already taken.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace syncprove::source {

inline constexpr size_t kNowhere = SIZE_MAX;

struct Token {
  /// A symbol is one character, except for `::`.
  enum class Kind : uint8_t { Name, Number, Literal, Symbol, Comment, Directive };
  Kind kind = Kind::Symbol;
  std::string_view text;
  size_t begin = 0;
  uint32_t line = 0;

  size_t end() const { return begin + text.size(); }
  bool is_name() const { return kind == Kind::Name; }
  bool operator==(std::string_view other) const { return text == other; }
  bool is_any(std::initializer_list<std::string_view> others) const;
};

/// The code tokens [first, end).
struct TokenRange {
  size_t first = 0;
  size_t end = 0;

  size_t size() const { return end - first; }
};

/// It refers to the text, which must outlive it.
class Tokens {
 public:
  explicit Tokens(std::string_view text);

  /// Code, without comments and directives. Outside the text there are empty tokens.
  const Token& operator[](size_t index) const { return index < code_.size() ? code_[index] : nothing_; }
  size_t size() const { return code_.size(); }
  /// The other one of a pair of round, square or curly brackets, or kNowhere.
  size_t partner(size_t index) const { return index < partners_.size() ? partners_[index] : kNowhere; }
  /// The token after this one, or after its partner if it opens a bracket.
  size_t next(size_t index) const;
  /// The `>` that closes a list of template arguments, or kNowhere.
  size_t closing_angle(size_t open) const;
  /// Whether the tokens from `index` on are these characters with no space between, as for `<<<`.
  bool spells(size_t index, std::string_view symbols) const;
  /// The parts between commas that are outside all brackets; with `angles`, also outside `<` and `>`.
  std::vector<TokenRange> split(TokenRange range, bool angles = false) const;
  bool is_balanced() const { return is_balanced_; }

  std::string_view text() const { return text_; }
  std::string_view text(TokenRange range) const;
  const std::vector<Token>& comments() const { return comments_; }
  const std::vector<Token>& directives() const { return directives_; }

 private:
  void match_brackets();

  std::string_view text_;
  std::vector<Token> code_, comments_, directives_;
  std::vector<size_t> partners_;
  Token nothing_;
  bool is_balanced_ = true;
};

/// Whether a directive is one of `#if` to `#endif`.
bool is_conditional(const Token& directive);

}  // namespace syncprove::source
