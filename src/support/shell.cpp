#include "support/shell.h"

#include <fmt/core.h>

#include <cstring>

#include "support/error.h"

namespace syncprove {
namespace {

class ShellScanner {
 public:
  ShellScanner(std::string_view line, bool has_operators) : line_(line), has_operators_(has_operators) {}

  std::vector<ShellWord> scan() {
    std::vector<ShellWord> words;
    while (at_ < line_.size()) {
      if (const size_t length = operator_length(true); length > 0) {
        depth_ += static_cast<int>(line_[at_] == '(') - static_cast<int>(line_[at_] == ')');
        words.push_back({std::string(line_.substr(at_, length)), true});
        at_ += length;
      } else if (is_blank() || line_.substr(at_, 2) == "\\\n") {
        at_ += is_blank() ? 1 : 2;
      } else {
        words.push_back(word());
      }
    }
    return words;
  }

 private:
  bool is_blank() const { return static_cast<unsigned char>(line_[at_]) <= ' '; }

  /// Brackets inside a word are text, since some tools write `-DF(x)=x` with no quotes.
  size_t operator_length(bool starts_word) const {
    if (!has_operators_) return 0;
    const char c = line_[at_];
    if (c == '\n' || (c == '(' && starts_word) || (c == ')' && depth_ > 0)) return 1;
    const bool names_stream = starts_word && (line_.substr(at_, 2) == "1>" || line_.substr(at_, 2) == "2>");
    return std::min(line_.find_first_not_of("&|;<>", at_ + (names_stream ? 1 : 0)), line_.size()) - at_;
  }

  ShellWord word() {
    ShellWord word;
    char quote = '\0';
    for (; at_ < line_.size() && (quote != '\0' || (!is_blank() && operator_length(false) == 0)); ++at_) {
      const char c = line_[at_];
      if ((c == quote && quote != '\0') || (quote == '\0' && (c == '"' || c == '\''))) {
        quote = c == quote ? '\0' : c;
        continue;
      }
      const bool escapes = c == '\\' && at_ + 1 < line_.size() &&
                           (quote == '\0' || (quote == '"' && std::strchr("\"\\$`", line_[at_ + 1]) != nullptr));
      word.expands |= quote != '\'' && (c == '$' || c == '`');
      word.text += escapes ? line_[++at_] : c;
    }
    if (quote != '\0') throw InputError(fmt::format("a quote is not closed in `{}`", line_));
    return word;
  }

  std::string_view line_;
  bool has_operators_;
  size_t at_ = 0;
  int depth_ = 0;
};

}  // namespace

std::vector<ShellWord> scan_shell_line(std::string_view line) { return ShellScanner(line, true).scan(); }

std::vector<std::string> split_words(std::string_view line) {
  std::vector<std::string> words;
  for (ShellWord& word : ShellScanner(line, false).scan()) words.push_back(std::move(word.text));
  return words;
}

}  // namespace syncprove
