#include "source/patch.h"

#include <fmt/core.h>

#include <algorithm>

#include "support/error.h"

namespace syncprove::source {
namespace {

constexpr size_t kContextLines = 3;
constexpr size_t kEnd = std::string_view::npos;

size_t line_begin(std::string_view text, size_t at) { return at == 0 ? 0 : text.rfind('\n', at - 1) + 1; }

size_t line_end(std::string_view text, size_t at) { return std::min(text.find('\n', at), text.size() - 1) + 1; }

bool is_blank(std::string_view text) { return text.find_first_not_of(" \t\r\n") == kEnd; }

/// Whether the rest of a line holds only comments that end on it.
bool ends_quietly(std::string_view rest) {
  const std::string followed = std::string(rest) + ";";
  const Tokens tokens(followed);
  return rest.ends_with('\n') && rest.find('\\') == kEnd && tokens.size() == 1 && tokens[0].begin == rest.size();
}

void sort(std::vector<Replacement>& replacements) {
  std::stable_sort(replacements.begin(), replacements.end(), [](const Replacement& a, const Replacement& b) {
    return std::pair(a.begin, a.end) < std::pair(b.begin, b.end);
  });
}

std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines;
  for (size_t at = 0; at < text.size(); at += lines.back().size())
    lines.push_back(text.substr(at, line_end(text, at) - at));
  return lines;
}

/// The lines [first, end) become `text`.
struct Change {
  size_t first = 0;
  size_t end = 0;
  std::string text;
};

std::vector<Change> changes_of(std::string_view text, std::vector<Replacement> replacements) {
  sort(replacements);
  const auto whole_lines = [&](const Replacement& edit) {
    const size_t begin = line_begin(text, edit.begin);
    const bool is_whole = begin == edit.begin && line_begin(text, edit.end) == edit.end &&
                          (edit.text.empty() || edit.text.ends_with('\n'));
    return std::pair(begin, is_whole ? edit.end : line_end(text, edit.end));
  };
  std::vector<Change> changes;
  for (size_t i = 0; i < replacements.size();) {
    auto [begin, end] = whole_lines(replacements[i]);
    std::vector<Replacement> together;
    for (; i < replacements.size() && whole_lines(replacements[i]).first <= end; ++i) {
      if (!together.empty() && whole_lines(replacements[i]).first == end &&
          replacements[i].end != replacements[i].begin)
        break;
      end = std::max(end, whole_lines(replacements[i]).second);
      together.push_back({replacements[i].begin - begin, replacements[i].end - begin, replacements[i].text});
    }
    const size_t first = std::count(text.begin(), text.begin() + begin, '\n');
    const std::string_view before = text.substr(begin, end - begin);
    if (changes.empty() || changes.back().end != first) changes.push_back({first});
    changes.back().end = first + lines_of(before).size();
    changes.back().text += source::apply(before, std::move(together));
  }
  return changes;
}

/// As git writes it.
std::string quoted_name(const std::string& name) {
  const auto is_special = [](char c) {
    return static_cast<unsigned char>(c) < ' ' || c == '"' || c == '\\' || c == '\x7f';
  };
  if (std::none_of(name.begin(), name.end(), is_special)) return name.find(' ') == kEnd ? name : name + '\t';
  std::string text = "\"";
  for (const char c : name) text += is_special(c) ? fmt::format("\\{:03o}", c) : std::string(1, c);
  return text + '"';
}

}  // namespace

Replacement insert(const Tokens& tokens, const Gap& gap, const std::vector<std::string>& statements) {
  const std::string_view text = tokens.text();
  const size_t at = tokens[gap.after].end(), next_line = line_end(text, at);
  const std::string_view rest = text.substr(at, next_line - at);
  const bool own_lines = ends_quietly(rest);
  const size_t margin = line_begin(text, tokens[gap.neighbour].begin);
  const std::string_view indent = text.substr(margin, text.find_first_not_of(" \t", margin) - margin);
  Replacement result{own_lines ? next_line : at, own_lines ? next_line : at};
  for (const std::string& statement : statements) {
    result.text +=
        own_lines ? fmt::format("{}{}{}", indent, statement, rest.ends_with("\r\n") ? "\r\n" : "\n") : " " + statement;
  }
  return result;
}

Replacement erase(const Tokens& tokens, const Statement& statement) {
  Replacement result = replace(tokens, statement.tokens, statement.stands_alone ? "{}" : "");
  if (statement.stands_alone) return result;
  const std::string_view text = tokens.text();
  const size_t begin = line_begin(text, result.begin), end = line_end(text, result.end);
  const bool is_first = is_blank(text.substr(begin, result.begin - begin));
  if (is_first && is_blank(text.substr(result.end, end - result.end))) return {begin, end};
  if (!is_first) result.begin = text.find_last_not_of(" \t", result.begin - 1) + 1;
  // The space before another statement is left to that one, which may be deleted too.
  if (is_first && ends_quietly(text.substr(result.end, end - result.end)))
    result.end = text.find_first_not_of(" \t", result.end);
  return result;
}

Replacement replace(const Tokens& tokens, TokenRange range, std::string text) {
  return {tokens[range.first].begin, tokens[range.end - 1].end(), std::move(text)};
}

std::string apply(std::string_view text, std::vector<Replacement> replacements) {
  sort(replacements);
  std::string result;
  size_t copied = 0;
  for (const Replacement& replacement : replacements) {
    require(replacement.begin >= copied, "two source edits overlap");
    result.append(text, copied, replacement.begin - copied).append(replacement.text);
    copied = replacement.end;
  }
  return result.append(text, copied);
}

std::string unified_diff(const std::string& path, std::string_view text, std::vector<Replacement> replacements) {
  const std::vector<Change> changes = changes_of(text, std::move(replacements));
  if (changes.empty()) return {};
  const std::vector<std::string_view> lines = lines_of(text);
  std::string diff = fmt::format("--- {}\n+++ {}\n", quoted_name("a/" + path), quoted_name("b/" + path));
  int64_t growth = 0;
  for (size_t i = 0; i < changes.size();) {
    const size_t first = changes[i].first - std::min(changes[i].first, kContextLines);
    std::string body;
    size_t at = first, written = 0;
    const auto put = [&](char mark, std::string_view line) {
      body += fmt::format("{}{}{}", mark, line, line.ends_with('\n') ? "" : "\n\\ No newline at end of file\n");
      written += mark == '-' ? 0 : 1;
    };
    for (; i < changes.size() && changes[i].first <= at + 2 * kContextLines; ++i) {
      while (at < changes[i].end || at < changes[i].first) {
        put(at < changes[i].first ? ' ' : '-', lines[at]);
        ++at;
      }
      for (const std::string_view line : lines_of(changes[i].text)) put('+', line);
    }
    for (const size_t end = std::min(at + kContextLines, lines.size()); at < end; ++at) put(' ', lines[at]);
    diff += fmt::format("@@ -{},{} +{},{} @@\n{}", first + 1, at - first, static_cast<int64_t>(first) + 1 + growth,
                        written, body);
    growth += static_cast<int64_t>(written) - static_cast<int64_t>(at - first);
  }
  return diff;
}

}  // namespace syncprove::source
