#include "source/suppressions.h"

#include <algorithm>

namespace syncprove::source {
namespace {

constexpr std::string_view kPrefix = "syncprove:";

std::string_view trimmed(std::string_view text, std::string_view junk = " \t\r\n") {
  text.remove_prefix(std::min(text.find_first_not_of(junk), text.size()));
  return text.substr(0, text.find_last_not_of(junk) + 1);
}

void add(std::string_view comment, uint32_t line, uint32_t covers, std::vector<Suppression>& found) {
  const size_t prefix = comment.find(kPrefix);
  if (prefix == std::string_view::npos) return;
  const std::string_view text = trimmed(comment.substr(prefix + kPrefix.size()), " \t\r\n*/");
  if (!text.starts_with("allow")) return;
  Suppression& suppression = found.emplace_back(Suppression{line, covers});
  const size_t open = text.find('('), close = text.find(')');
  if (close == std::string_view::npos || open > close || trimmed(text.substr(0, open)) != "allow") return;
  suppression.reason = trimmed(text.substr(close + 1), " \t\r\n:-");
  if (!suppression.reason.empty()) suppression.rule = trimmed(text.substr(open + 1, close - open - 1));
}

}  // namespace

std::vector<Suppression> find_suppressions(std::string_view text, bool is_python) {
  std::vector<Suppression> found;
  if (text.find(kPrefix) == std::string_view::npos) return found;
  if (is_python) {
    for (uint32_t number = 1; !text.empty(); ++number) {
      const std::string_view line = text.substr(0, text.find('\n'));
      if (const size_t hash = line.find('#'); hash != std::string_view::npos)
        add(line.substr(hash), number, trimmed(line).starts_with('#') ? number + 1 : number, found);
      text.remove_prefix(std::min(line.size() + 1, text.size()));
    }
    return found;
  }
  const Tokens tokens(text);
  size_t next = 0;
  for (const Token& comment : tokens.comments()) {
    while (next < tokens.size() && tokens[next].begin < comment.begin) ++next;
    add(comment.text, comment.line, tokens[next - 1].line == comment.line ? comment.line : tokens[next].line, found);
  }
  return found;
}

}  // namespace syncprove::source
