#include "source/tokens.h"

#include <algorithm>
#include <string>

namespace syncprove::source {
namespace {

using Kind = Token::Kind;

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool is_name_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || is_digit(c) || c == '_' || c == '$' || (c & 0x80) != 0;
}

/// Each function gives the end of the token that starts at `at`.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : text_(text) {}

  std::pair<Kind, size_t> scan(size_t at, bool starts_line) const {
    const char c = text_[at];
    if (starts(at, "//")) return {Kind::Comment, line_end(at)};
    if (starts(at, "/*")) return {Kind::Comment, past("*/", at + 2)};
    if (c == '#' && starts_line) return {Kind::Directive, directive_end(at)};
    if (c == '"' || c == '\'') return {Kind::Literal, quote_end(at)};
    if (!is_name_character(c)) return {Kind::Symbol, at + (starts(at, "::") ? 2 : 1)};
    size_t end = at;
    while (is_name_character(peek(end)) || (is_digit(c) && (peek(end) == '.' || peek(end) == '\''))) ++end;
    const Token word{.text = text_.substr(at, end - at)};
    if (peek(end) == '"' && word.is_any({"R", "u8R", "uR", "UR", "LR"})) {
      const size_t open = past("(", end);
      return {Kind::Literal, past(")" + std::string(text_.substr(end + 1, open - end - 2)) + '"', open)};
    }
    return {is_digit(c) ? Kind::Number : Kind::Name, end};
  }

  /// Past a backslash that joins two lines, or else `at` itself.
  size_t splice_end(size_t at) const {
    if (peek(at) != '\\') return at;
    const size_t next = text_.find_first_not_of(" \t\r", at + 1);
    return peek(next) == '\n' ? next + 1 : at;
  }

 private:
  char peek(size_t at) const { return at < text_.size() ? text_[at] : '\0'; }
  bool starts(size_t at, std::string_view prefix) const { return text_.substr(at).starts_with(prefix); }
  bool ends_line(size_t at) const { return at >= text_.size() || text_[at] == '\n' || starts(at, "\r\n"); }

  size_t past(std::string_view closer, size_t from) const {
    const size_t found = text_.find(closer, from);
    return found == std::string_view::npos ? text_.size() : found + closer.size();
  }

  size_t line_end(size_t at) const {
    while (!ends_line(at)) at = std::max(at + 1, splice_end(at));
    return at;
  }

  /// One that is not closed, as an apostrophe in a skipped `#if` may be, ends with its line.
  size_t quote_end(size_t at) const {
    const char quote = text_[at++];
    while (!ends_line(at) && text_[at] != quote) at = text_[at] == '\\' ? std::max(at + 2, splice_end(at)) : at + 1;
    return std::min(peek(at) == quote ? at + 1 : at, text_.size());
  }

  size_t directive_end(size_t at) const {
    while (!ends_line(at)) at = std::max(scan(at, false).second, splice_end(at));
    return at;
  }

  std::string_view text_;
};

}  // namespace

bool Token::is_any(std::initializer_list<std::string_view> others) const {
  return std::find(others.begin(), others.end(), text) != others.end();
}

Tokens::Tokens(std::string_view text) : text_(text), nothing_{.begin = text.size()} {
  const Scanner scanner(text);
  uint32_t line = 1;
  bool starts_line = true;
  for (size_t at = text.starts_with("\xef\xbb\xbf") ? 3 : 0, end = 0; at < text.size(); at = end) {
    end = std::max(at + 1, scanner.splice_end(at));
    if (static_cast<unsigned char>(text[at]) <= ' ' || end > at + 1) {
      starts_line |= text[at] == '\n';
    } else {
      const auto [kind, token_end] = scanner.scan(at, starts_line);
      end = token_end;
      auto& list = kind == Kind::Comment ? comments_ : kind == Kind::Directive ? directives_ : code_;
      list.push_back({kind, text.substr(at, end - at), at, line});
      starts_line &= kind == Kind::Comment;
    }
    line += std::count(text.begin() + at, text.begin() + end, '\n');
  }
  match_brackets();
}

void Tokens::match_brackets() {
  constexpr std::string_view kOpeners = "([{", kClosers = ")]}";
  partners_.assign(code_.size(), kNowhere);
  std::vector<size_t> open;
  for (size_t i = 0; i < code_.size(); ++i) {
    if (code_[i].kind != Kind::Symbol) continue;
    if (kOpeners.find(code_[i].text[0]) != std::string_view::npos) open.push_back(i);
    const size_t closer = kClosers.find(code_[i].text[0]);
    if (closer == std::string_view::npos) continue;
    if (open.empty() || code_[open.back()].text[0] != kOpeners[closer]) {
      is_balanced_ = false;
      continue;
    }
    partners_[partners_[i] = open.back()] = i;
    open.pop_back();
  }
  is_balanced_ &= open.empty();
}

size_t Tokens::next(size_t index) const {
  const size_t other = partner(index);
  return (other != kNowhere && other > index ? other : index) + 1;
}

size_t Tokens::closing_angle(size_t open) const {
  int depth = 0;
  for (size_t at = open; at < size() && !code_[at].is_any({";", ")", "}"}); at = next(at)) {
    depth += static_cast<int>(code_[at] == "<") - static_cast<int>(code_[at] == ">");
    if (depth == 0) return at == open ? kNowhere : at;
  }
  return kNowhere;
}

bool Tokens::spells(size_t index, std::string_view symbols) const {
  return (*this)[index].kind == Kind::Symbol && text_.substr((*this)[index].begin).starts_with(symbols);
}

std::vector<TokenRange> Tokens::split(TokenRange range, bool angles) const {
  std::vector<TokenRange> parts;
  size_t first = range.first;
  for (size_t at = first; at < range.end; at = next(at)) {
    if (angles && code_[at] == "<" && closing_angle(at) < range.end) at = closing_angle(at);
    if (code_[at] != ",") continue;
    parts.push_back({first, at});
    first = at + 1;
  }
  if (first < range.end) parts.push_back({first, range.end});
  return parts;
}

std::string_view Tokens::text(TokenRange range) const {
  const size_t begin = (*this)[range.first].begin;
  return range.end <= range.first ? "" : text_.substr(begin, (*this)[range.end - 1].end() - begin);
}

bool is_conditional(const Token& directive) {
  const Tokens words(directive.text.substr(1));
  return words[0].is_any({"if", "ifdef", "ifndef", "elif", "elifdef", "elifndef", "else", "endif"});
}

}  // namespace syncprove::source
