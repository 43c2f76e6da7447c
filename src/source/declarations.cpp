#include "source/declarations.h"

#include <algorithm>
#include <cctype>

namespace syncprove::source {
namespace {

/// The text from an `#if` to its `#endif`.
struct Conditional {
  size_t begin = 0;
  size_t end = kNowhere;
  bool has_other_arm = false;
  std::string_view undefined;  ///< The X of `#ifndef X` or `#if !defined(X)`
};

std::string_view undefined_name(const Tokens& words) {
  if (words[0] == "ifndef") return words[1].text;
  const bool is_bracketed = words[3] == "(";
  const bool negates = words[1] == "!" && words[2] == "defined" && words.size() == (is_bracketed ? 6U : 4U);
  return negates ? words[is_bracketed ? 4 : 3].text : "";
}

/// Outer ones come before those that they hold.
std::vector<Conditional> find_conditionals(const Tokens& tokens) {
  std::vector<Conditional> all;
  std::vector<size_t> open;
  const std::vector<Token>& directives = tokens.directives();
  for (const Token& directive : directives) {
    if (!is_conditional(directive)) continue;
    const Tokens words(directive.text.substr(1));
    if (words[0].text.starts_with("if")) {
      open.push_back(all.size());
      all.push_back({.begin = directive.begin, .undefined = undefined_name(words)});
    }
    if (open.empty()) continue;
    Conditional& own = all[open.back()];
    // Each architecture is a build of its own, in which a missing arm may be made up for anywhere.
    own.has_other_arm |= words[0].text.starts_with("el") || directive.text.find("__CUDA_ARCH") != kNowhere;
    if (words[0] != "endif") continue;
    own.end = directive.begin;
    open.pop_back();
  }
  std::erase_if(all, [&](const Conditional& one) {
    const auto next = std::ranges::upper_bound(directives, one.begin, {}, &Token::begin);
    if (one.has_other_arm || next == directives.end()) return false;
    const Tokens words(next->text.substr(1));
    return words.size() == 2 && words[0] == "define" && words[1] == one.undefined;
  });
  return all;
}

class Finder {
 public:
  explicit Finder(const Tokens& tokens) : tokens_(tokens), conditionals_(find_conditionals(tokens)) {}

  std::vector<Declaration> run(const Outline& outline) {
    for (const Token& directive : tokens_.directives()) add_macro(directive);
    size_t at = 0;
    for (const Function& function : outline.functions) {
      add_others({at, function.head.first});
      at = std::max(at, function.body.end);
      for (const size_t name : names_of(tokens_, function)) add_code(name, {function.head.first, function.body.end});
    }
    add_others({at, tokens_.size()});
    return std::move(found_);
  }

 private:
  Declaration& add(std::string_view name, size_t offset, std::vector<std::string_view> uses) {
    Declaration& one = found_.emplace_back(Declaration{name, std::move(uses)});
    for (const Conditional& conditional : conditionals_) {
      if (offset < conditional.begin || offset > conditional.end) continue;
      one.condition = conditional.begin;
      one.has_other_forms |= conditional.has_other_arm || conditional.undefined == name;
    }
    return one;
  }

  void add_macro(const Token& directive) {
    const Tokens words(directive.text.substr(1));
    // A macro that stands in for an intrinsic on old targets means the same.
    if (words[0] != "define" || (words[1].text.starts_with("__") && std::islower(words[1].text.back()) != 0)) return;
    Declaration& macro = add(words[1].text, directive.begin, names_in(words, {2, words.size()}));
    const bool takes_arguments = words[2] == "(" && words[2].begin == words[1].end();
    const bool is_default = std::ranges::any_of(conditionals_, [&](const Conditional& one) {
      return one.begin < directive.begin && directive.begin < one.end && one.undefined == macro.name;
    });
    macro.pastes = directive.text.find("##") != kNowhere;
    if (is_default && !takes_arguments && words.size() > 2) macro.default_value = words.text({2, words.size()});
    if (!is_default || !takes_arguments || words.partner(2) == kNowhere) return;
    // `#ifndef MIN` only avoids a second definition, but one that ignores its arguments is a hook.
    const std::vector<std::string_view> parameters = names_in(words, {2, words.partner(2)}),
                                        body = names_in(words, {words.partner(2), words.size()});
    macro.has_other_forms = std::ranges::find_first_of(body, parameters) == body.end() ||
                            std::ranges::any_of(conditionals_, [&](const Conditional& one) {
                              return one.has_other_arm && one.begin < directive.begin && directive.begin < one.end;
                            });
  }

  void add_code(size_t name, TokenRange range) {
    add(tokens_[name].text, tokens_[name].begin, names_in(tokens_, range)).has_other_forms |=
        holds_conditional(tokens_, range);
  }

  /// Constants, variables and types, each with the whole of its statement.
  void add_others(TokenRange range) {
    size_t first = range.first;
    for (size_t at = range.first; at < range.end; ++at) {
      if (tokens_[at].is_any({";", "{", "}"})) first = at + 1;
      const bool names_type = tokens_[at - 1].is_any({"struct", "class", "union", "enum"});
      const bool is_given_number =
          tokens_[at + 1] == "(" && tokens_[at + 2].kind == Token::Kind::Number && !tokens_[at].text.starts_with("_");
      const bool ends_name = tokens_[at + 1].is_any({"=", "[", ";"}) || is_given_number ||
                             (tokens_[at + 1] == "{" && tokens_[at - 1] != "namespace");
      if (tokens_[at] == "enum") add_enumerators(at);
      if (!tokens_[at].is_name() || !(names_type || ends_name) || is_initializer(first, at)) continue;
      size_t end = at;
      while (end < tokens_.size() && !tokens_[end].is_any({";", "}"})) end = tokens_.next(end);
      // The name of `typedef struct { ... } T;` stands for what comes before it.
      const size_t body = tokens_[first - 1] == "}" && at == first ? tokens_.partner(first - 1) : first;
      add_code(at, {std::min(body, first), end});
    }
  }

  /// Each takes its value from those before it.
  void add_enumerators(size_t open) {
    while (open < tokens_.size() && !tokens_[open].is_any({"{", ";", ")"})) ++open;
    const size_t close = tokens_[open] == "{" ? tokens_.partner(open) : kNowhere;
    for (size_t at = open + 1; close != kNowhere && at < close; ++at) {
      if (tokens_[at].is_name() && tokens_[at - 1].is_any({"{", ","})) add_code(at, {open, at + 1});
    }
  }

  /// Whether this is the `b` of `a = b;`.
  bool is_initializer(size_t first, size_t at) const {
    while (at > first && !tokens_[at].is_any({"=", ",", ">"})) --at;
    return tokens_[at] == "=";
  }

  const Tokens& tokens_;
  std::vector<Conditional> conditionals_;
  std::vector<Declaration> found_;
};

}  // namespace

std::vector<Declaration> find_declarations(const Tokens& tokens, const Outline& outline) {
  return Finder(tokens).run(outline);
}

std::vector<Inclusion> find_inclusions(const Tokens& tokens) {
  const std::vector<Conditional> conditionals = find_conditionals(tokens);
  std::vector<Inclusion> all;
  for (const Token& directive : tokens.directives()) {
    const size_t end = directive.text.find_first_of("\">", directive.text.find_first_of("\"<") + 1);
    if (Tokens(directive.text.substr(1))[0] != "include" || end == kNowhere) continue;
    const size_t begin = directive.text.find_last_of("\"</", end - 1) + 1;
    all.push_back(
        {directive.text.substr(begin, end - begin), std::ranges::any_of(conditionals, [&](const Conditional& one) {
           return one.has_other_arm && one.begin < directive.begin && directive.begin < one.end;
         })});
  }
  return all;
}

std::vector<size_t> names_of(const Tokens& tokens, const Function& function) {
  std::vector<size_t> names;
  bool is_operator = false;
  for (size_t at = function.head.first; at < function.head.end; at = is_operator ? at + 1 : tokens.next(at)) {
    const Token& word = tokens[at];
    const bool is_type = is_operator && !word.is_any({"const", "int", "unsigned", "float", "bool", "char"}) &&
                         tokens[at - 1].is_any({"(", ",", "const", "::"});
    if (word.is_name() && (is_type || (tokens[at + 1] == "(" && !word.text.ends_with("__")))) names.push_back(at);
    is_operator |= word == "operator";
  }
  return names;
}

std::vector<std::string_view> names_in(const Tokens& tokens, TokenRange range) {
  std::vector<std::string_view> names;
  for (size_t at = range.first; at < range.end; ++at) {
    if (tokens[at].is_name()) names.push_back(tokens[at].text);
  }
  return names;
}

bool holds_conditional(const Tokens& tokens, TokenRange range) {
  return std::ranges::any_of(tokens.directives(), [&](const Token& directive) {
    return directive.begin > tokens[range.first].begin && directive.begin < tokens[range.end - 1].begin &&
           is_conditional(directive);
  });
}

}  // namespace syncprove::source
