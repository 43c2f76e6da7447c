// Command lines as a POSIX shell splits them. Nothing is ever expanded or run.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace syncprove {

struct ShellWord {
  std::string text;
  bool is_operator = false;  ///< Such as `&&`, `;`, `(` or `2>`
  bool expands = false;      ///< A shell would put a variable or a command's output in it
};

/// Both throw InputError if a quote is not closed.
std::vector<ShellWord> scan_shell_line(std::string_view line);
/// For a line that has no operators: their characters are plain text.
std::vector<std::string> split_words(std::string_view line);

}  // namespace syncprove
