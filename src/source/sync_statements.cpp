#include "source/sync_statements.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "source/constant.h"
#include "source/declarations.h"

namespace syncprove::source {
namespace {

/// Without its semicolon and the namespaces before its first name.
TokenRange bare(const Tokens& tokens, TokenRange range) {
  if (range.size() > 0 && tokens[range.end - 1] == ";") --range.end;
  while (range.size() > 1 && (tokens[range.first] == "::" || tokens[range.first + 1] == "::")) ++range.first;
  return range;
}

std::string without_spaces(std::string_view text) {
  std::string result(text);
  for (const std::string_view escape : {"\\n", "\\t"}) {
    for (size_t at = 0; (at = result.find(escape)) != std::string::npos;) result.erase(at, escape.size());
  }
  std::erase_if(result, [](char c) { return static_cast<unsigned char>(c) <= ' '; });
  return result;
}

bool is_assembly(const Token& token) { return token.is_any({"asm", "__asm__", "__asm"}); }

std::optional<WaitCount> count_in(const Tokens& tokens, TokenRange range) {
  if (range.end <= range.first || range.end > tokens.size() || tokens.split(range).size() != 1) return std::nullopt;
  return WaitCount{tokens[range.first].begin, tokens[range.end - 1].end(),
                   range.size() == 1 ? evaluate(tokens, range, [](size_t) { return std::nullopt; }) : std::nullopt};
}

std::optional<WaitCount> count_in_assembly(const Tokens& tokens, TokenRange range) {
  constexpr std::string_view kAll = "wait_all", kGroup = "wait_group";
  const std::string_view text = tokens.text(range);
  const size_t base = tokens[range.first].begin, group = text.find(kGroup);
  if (const size_t all = text.find(kAll); all != std::string_view::npos)
    return WaitCount{base + all, base + all + kAll.size(), 0, true};
  const size_t operand = text.find_first_not_of(" \t", text.find_first_of(" \t", group));
  if (operand == std::string_view::npos) return std::nullopt;
  const size_t digits = text.find_first_not_of("0123456789", operand) - operand;
  if (digits == 1 || digits == 2)
    return WaitCount{base + operand, base + operand + digits, std::stoi(std::string(text.substr(operand, digits)))};
  for (size_t at = range.first; at < range.end && text.substr(operand).starts_with("%0"); ++at) {
    if (tokens[at].kind == Token::Kind::Literal && tokens[at + 1] == "(")
      return tokens[at] == "\"n\"" ? count_in(tokens, {at + 2, tokens.partner(at + 1)}) : std::nullopt;
  }
  return std::nullopt;
}

}  // namespace

std::set<std::string_view> barrier_wrappers(const Tokens& tokens, const Outline& outline) {
  std::map<std::string_view, bool> always_wraps;
  const auto note = [&](std::string_view name, bool wraps) {
    always_wraps.try_emplace(name, true).first->second &= wraps;
  };
  for (const Token& directive : tokens.directives()) {
    const Tokens words(directive.text.substr(1));
    const size_t body = words.spells(2, "()") ? 4 : 2;
    if (words[0] == "define")
      note(words[1].text,
           barrier_spelling(words, {std::min(body, words.size()), words.size()}, {}) == BarrierSpelling::Plain);
  }
  for (const auto& [head, body] : outline.functions) {
    if (tokens[head.end - 1] != ")") continue;
    const size_t open = tokens.partner(head.end - 1);
    note(tokens[open - 1].text, open + 2 == head.end && barrier_spelling(tokens, {body.first + 1, body.end - 1}, {}) ==
                                                            BarrierSpelling::Plain);
  }
  std::set<std::string_view> names;
  for (const auto& [name, wraps] : always_wraps) {
    if (wraps) names.insert(name);
  }
  return names;
}

BarrierSpelling barrier_spelling(const Tokens& tokens, TokenRange statement,
                                 const std::set<std::string_view>& wrappers) {
  const TokenRange range = bare(tokens, statement);
  const Token& first = tokens[range.first];
  if (range.size() == 0 || !first.is_name()) return BarrierSpelling::None;
  const std::string rest = without_spaces(tokens.text({range.first + 1, range.end}));
  const Token tail{.text = rest};
  if ((first == "__syncthreads" && rest == "()") || (first == "__barrier_sync" && rest == "(0)") ||
      (range.first == statement.first && wrappers.contains(first.text) && tail.is_any({"", "()"})))
    return BarrierSpelling::Plain;
  if (is_assembly(first)) {
    const size_t open = range.first + (tokens[range.first + 1] == "(" ? 1 : 2);
    const std::string instruction = without_spaces(tokens[open + 1].text);
    const bool is_barrier = Token{.text = instruction}.is_any({"\"bar.sync0;\"", "\"barrier.sync0;\""});
    return is_barrier && tokens.next(open) == range.end && tokens[open + 2].is_any({")", ":", "::"})
               ? BarrierSpelling::Plain
               : BarrierSpelling::None;
  }
  const bool syncs_group = rest == ".sync()" || (first == "this_thread_block" && rest == "().sync()") ||
                           (first == "sync" && range.size() == 4 && tokens[range.first + 2].is_name());
  return syncs_group ? BarrierSpelling::Group : BarrierSpelling::None;
}

bool is_optional(const Tokens& tokens, const Function& function, TokenRange statement) {
  if (is_kernel(tokens, function)) return false;
  const std::vector<std::string_view> parameters = names_in(tokens, function.head);
  for (size_t at = function.body.first; at < statement.first; ++at) {
    const size_t open = at + (tokens[at + 1] == "constexpr" ? 2 : 1), close = tokens.partner(open);
    if (tokens[at] != "if" || close == kNowhere) continue;
    const std::vector<std::string_view> names = names_in(tokens, {open, close});
    if (std::ranges::find_first_of(names, parameters) == names.end()) continue;
    const bool is_flag = close - open == (tokens[open + 1] == "!" ? 3U : 2U);
    for (size_t arm = close + 1; arm <= statement.first;) {
      const bool is_braced = tokens[arm] == "{";
      size_t end = arm;
      while (!is_braced && end < function.body.end && tokens[end] != ";") end = tokens.next(end);
      end = tokens.next(end);
      const TokenRange inside = is_braced ? TokenRange{arm + 1, end - 1} : TokenRange{arm, end};
      const bool is_all = inside.first == statement.first && inside.end == statement.end;
      if (is_all || (is_flag && (statement.first < end || tokens[inside.first] == "return"))) return true;
      arm = tokens[end] == "else" ? end + 1 : kNowhere;
    }
  }
  return false;
}

std::optional<WaitCount> wait_count(const Tokens& tokens, TokenRange statement) {
  const TokenRange range = bare(tokens, statement);
  const Token& first = tokens[range.first];
  if (is_assembly(first)) return count_in_assembly(tokens, range);
  const auto mentions = [&](std::string_view word) { return first.text.find(word) != std::string_view::npos; };
  if (!mentions("wait") && !mentions("Wait") && !mentions("WAIT")) return std::nullopt;
  const size_t open = range.first + 1;
  if (tokens[open] == "(" && tokens.next(open) == range.end) return count_in(tokens, {open + 1, range.end - 1});
  const size_t close = tokens[open] == "<" ? tokens.closing_angle(open) : kNowhere;
  return close != kNowhere && tokens.next(close + 1) == range.end ? count_in(tokens, {open + 1, close}) : std::nullopt;
}

std::string_view callee_of(const Tokens& tokens, TokenRange statement) {
  return tokens[bare(tokens, statement).first].text;
}

bool does_more_than_wait(const Tokens& tokens, const Outline& outline, std::string_view name) {
  const auto only_waits = [](const Tokens& words, TokenRange statement) {
    const Token& first = words[statement.first];
    if (first == "static_assert") return true;
    for (size_t at = statement.first; at + 1 < statement.end; at = words.next(at)) {
      if (words[at] == ";") return false;
    }
    return is_assembly(first) ? words.text(statement).find("wait_") != std::string_view::npos
                              : wait_count(words, statement).has_value();
  };
  for (const Token& directive : tokens.directives()) {
    const Tokens words(directive.text.substr(1));
    if (words[0] == "define" && words[1] == name &&
        !only_waits(words, {std::min(words[2] == "(" ? words.next(2) : 2, words.size()), words.size()}))
      return true;
  }
  return std::any_of(outline.statements.begin(), outline.statements.end(), [&](const Statement& statement) {
    const TokenRange head = outline.functions[statement.function].head;
    for (size_t at = head.first; at < head.end; at = tokens.next(at)) {
      if (tokens[at] == name) return !only_waits(tokens, statement.tokens);
    }
    return false;
  });
}

Replacement WaitCount::changed_by(std::string_view text, int64_t change) const {
  if (is_wait_all) return {begin, end, fmt::format("commit_group; cp.async.wait_group {}", change)};
  if (literal) return {begin, end, std::to_string(*literal + change)};
  const std::string_view old = text.substr(begin, end - begin);
  const bool binds_loosely = old.find_first_of("?<>&|^=") != std::string_view::npos;
  return {begin, end,
          fmt::format("{}{}{} {} {}", binds_loosely ? "(" : "", old, binds_loosely ? ")" : "", change < 0 ? '-' : '+',
                      std::abs(change))};
}

}  // namespace syncprove::source
