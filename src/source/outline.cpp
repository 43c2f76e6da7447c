#include "source/outline.h"

#include <algorithm>

namespace syncprove::source {
namespace {

constexpr unsigned kMaxNesting = 200;

class Reader {
 public:
  Reader(const Tokens& tokens, Outline& outline) : tokens_(tokens), outline_(outline) {}

  /// Finds the functions in declarations, or the lambdas and local classes in a statement.
  void find_functions(TokenRange range, unsigned depth) {
    size_t head = range.first;
    for (size_t at = range.first; at < range.end && depth < kMaxNesting; ++at) {
      if (tokens_[at] == "{" && opens_function({head, at})) {
        outline_.functions.push_back({{head, at}, {at, tokens_.next(at)}});
        at = read_block(at, outline_.functions.size() - 1, depth + 1) - 1;
      }
      if (tokens_[at].is_any({";", "{", "}"})) head = at + 1;
    }
  }

 private:
  bool opens_function(TokenRange head) const {
    size_t last = head.end - 1;
    for (size_t at = head.first; at < head.end; at = tokens_.next(at)) {
      if (tokens_.spells(at, "->") && tokens_[at - 1].is_any({")", "const", "noexcept", "mutable"})) last = at - 1;
    }
    while (tokens_[last].is_any({"const", "noexcept", "override", "final", "mutable", "__device__"})) --last;
    return tokens_[last] == ")" || (tokens_[last] == "]" && !tokens_[tokens_.partner(last) - 1].is_name() &&
                                    tokens_[tokens_.partner(last) - 1] != "]");
  }

  /// Each of these returns the token after what it has read.
  size_t read_block(size_t open, size_t function, unsigned depth) {
    const size_t close = tokens_.partner(open);
    const bool is_switch = tokens_[open - 1] == ")" && tokens_[tokens_.partner(open - 1) - 1] == "switch";
    for (size_t at = open + 1, previous = at; at <= close;) {
      const bool is_reached =
          at == open + 1 ? !is_switch : !tokens_[previous].is_any({"return", "break", "continue", "goto"});
      if (is_reached && close > open + 1) outline_.gaps.push_back({at - 1, at < close ? at : previous, function});
      if (at == close) break;
      previous = at;
      at = read_statement({at, close}, function, false, depth + 1);
    }
    return close + 1;
  }

  size_t read_statement(TokenRange rest, size_t function, bool stands_alone, unsigned depth) {
    const size_t at = rest.first;
    if (at >= rest.end || depth > kMaxNesting) return rest.end;
    const auto read_body = [&](size_t from) { return read_statement({from, rest.end}, function, true, depth + 1); };
    const Token& first = tokens_[at];
    if (first == "{") return read_block(at, function, depth);
    if (first.is_any({"if", "for", "while", "switch"})) {
      const size_t body = tokens_.next(at + (tokens_[at + 1] == "constexpr" ? 2 : 1)), end = read_body(body);
      if (first.is_any({"for", "while"}) && body < end && tokens_[body] != "{" && is_spelt_out({body, end}) &&
          !crosses_conditional({at, end}))
        outline_.gaps.push_back({body - 1, body, function, {at, end}});
      return first == "if" && tokens_[end] == "else" ? read_body(end + 1) : end;
    }
    if (first == "do") return end_of_simple({read_body(at + 1), rest.end});
    if (first == "case" || (first.is_name() && tokens_[at + 1] == ":")) {
      size_t colon = at;
      while (colon < rest.end && tokens_[colon] != ":") colon = tokens_.next(colon);
      return read_body(colon + 1);
    }
    // A macro for a pragma, or for the head of a loop.
    const bool has_arguments = tokens_[at + 1] == "(";
    const size_t after = has_arguments ? tokens_.next(at + 1) : at + 1;
    if (first.is_name() &&
        (tokens_[after].is_any({"for", "while", "do", "if"}) || (has_arguments && tokens_[after] == "{")))
      return read_body(after);
    const size_t end = end_of_simple(rest);
    outline_.statements.push_back({{at, end}, function, stands_alone});
    find_functions({at, end}, depth + 1);
    return end;
  }

  bool crosses_conditional(TokenRange range) const {
    return std::any_of(tokens_.directives().begin(), tokens_.directives().end(), [&](const Token& directive) {
      return directive.begin > tokens_[range.first].begin && directive.begin < tokens_[range.end - 1].begin &&
             is_conditional(directive);
    });
  }

  /// Whether each statement is an assignment. What looks like a call may be a macro that ends elsewhere than it seems.
  bool is_spelt_out(TokenRange range) const {
    for (size_t at = range.first; at < range.end;) {
      if (tokens_[at].is_any({"if", "for", "while"}) && tokens_[at + 1] == "(") {
        at = tokens_.next(at + 1);
      } else if (tokens_[at].is_any({"else", "{"})) {
        at = tokens_.next(at);
      } else if (tokens_[at].is_name() && (tokens_[at + 1].is_any({"[", ".", "="}) ||
                                           (tokens_[at + 1].kind == Token::Kind::Symbol && tokens_[at + 2] == "="))) {
        at = end_of_simple({at, range.end});
      } else {
        return false;
      }
    }
    return true;
  }

  size_t end_of_simple(TokenRange rest) const {
    size_t at = rest.first;
    while (at < rest.end && tokens_[at] != ";") at = tokens_.next(at);
    return std::min(at + 1, rest.end);
  }

  const Tokens& tokens_;
  Outline& outline_;
};

}  // namespace

Outline::Outline(const Tokens& tokens) {
  if (tokens.is_balanced()) Reader(tokens, *this).find_functions({0, tokens.size()}, 0);
}

bool is_kernel(const Tokens& tokens, const Function& function) {
  return tokens.text(function.head).find("__global__") != std::string_view::npos;
}

std::vector<std::string_view> template_parameters(const Tokens& tokens, const Function& function) {
  size_t at = function.head.first;
  while (at < function.head.end && tokens[at] != "template") ++at;
  const size_t close = tokens.closing_angle(at + 1);
  std::vector<std::string_view> names;
  if (close >= function.head.end) return names;
  for (const TokenRange parameter : tokens.split({at + 2, close}, true)) {
    size_t end = parameter.first;
    while (end < parameter.end && tokens[end] != "=") ++end;
    const bool is_named = end > parameter.first + 1 && tokens[end - 1].is_name();
    names.push_back(is_named ? tokens[end - 1].text : "");
  }
  return names;
}

}  // namespace syncprove::source
