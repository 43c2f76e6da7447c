#include "report/terminal.h"

#include <fmt/core.h>

#include <algorithm>

namespace syncprove::report {
namespace {

constexpr size_t kLongestName = 100;
constexpr size_t kLongestQuote = 160;
constexpr uint32_t kMaxLinesBetween = 3;

struct Quote {
  std::string file;
  uint32_t line;
  const std::string* text;
  const diagnose::Location* location;
};

std::string expand_tabs(std::string_view line) {
  std::string expanded;
  for (const char c : line.substr(0, kLongestQuote)) expanded += c == '\t' ? std::string(2, ' ') : std::string(1, c);
  return expanded;
}

}  // namespace

Terminal& Terminal::put(std::string_view text, Style style) {
  static constexpr std::array kCodes{"", "1", "1;31", "1;33", "1;32", "1;34"};
  const bool styled = colour_ && style != Style::Plain;
  if (styled) text_ += fmt::format("\x1b[{}m", kCodes[static_cast<size_t>(style)]);
  for (const char c : text) text_ += static_cast<unsigned char>(c) < ' ' || c == '\x7f' ? '?' : c;
  if (styled) text_ += "\x1b[0m";
  return *this;
}

void Terminal::line(std::string_view text, Style style) {
  if (!text.empty()) put(text, style);
  text_ += '\n';
}

void Terminal::quote(const Entry& entry, const std::vector<diagnose::Location>& locations, Style style) {
  std::vector<Quote> quotes;
  for (const diagnose::Location& location : locations) {
    const Sources::Line line = sources_.find(entry, location);
    quotes.push_back({line.file, line.number, line.text, &location});
  }
  const std::string first_file = quotes[0].file;
  std::stable_sort(quotes.begin(), quotes.end(), [&](const Quote& a, const Quote& b) {
    return std::tuple(a.file != first_file, a.file, a.line) < std::tuple(b.file != first_file, b.file, b.line);
  });
  const auto margin = [&](const std::string& number) -> Terminal& {
    return put(fmt::format("{:>5} |", number), Style::Margin);
  };
  margin("").line();
  for (size_t i = 0; i < quotes.size(); ++i) {
    const Quote& quote = quotes[i];
    const bool same_file = i > 0 && quote.file == quotes[i - 1].file;
    const bool near = same_file && quote.line - quotes[i - 1].line <= kMaxLinesBetween + 1;
    const bool is_stand_in = quote.text == entry.input.get() && quote.location->user_frame() != nullptr;
    if (!same_file && (i > 0 || is_stand_in)) put("     ::: ", Style::Margin).line(quote.file);
    if (same_file && !near) line("  ...", Style::Margin);
    std::string code;
    for (uint32_t number = near ? std::min(quotes[i - 1].line + 1, quote.line) : quote.line; number <= quote.line;
         ++number) {
      code = expand_tabs(line_of(*quote.text, number).value_or(""));
      if (!near || number > quotes[i - 1].line) margin(std::to_string(number)).line(code.empty() ? code : " " + code);
    }
    const size_t begin = std::min(code.find_first_not_of(' '), code.size());
    const size_t end = code.find_last_not_of(' ', std::min(code.find("//", begin + 1), code.size()) - 1) + 1;
    const bool primary = quote.location == locations.data();
    margin("").put(std::string(begin + 1, ' '));
    line(fmt::format("{} {}{}", std::string(std::max(end, begin + 1) - begin, primary ? '^' : '-'),
                     quote.location->label, is_stand_in ? fmt::format(" ({})", place_of(entry, *quote.location)) : ""),
         primary ? style : Style::Margin);
  }
  margin("").line();
}

std::string place_of(const Entry& entry, const diagnose::Location& location) {
  const diagnose::Frame* frame = location.user_frame();
  if (frame == nullptr) return fmt::format("{}:{}", entry.kernel.file, location.input_line);
  return fmt::format("{}:{}{}", relative_path(frame->file), frame->line,
                     frame->column == 0 ? "" : fmt::format(":{}", frame->column));
}

std::string short_name(const diagnose::KernelReport& kernel) {
  const std::string& name = kernel.display_name;
  return name.size() <= kLongestName ? name
                                     : name.substr(0, kLongestName - 25) + " ... " + name.substr(name.size() - 20);
}

}  // namespace syncprove::report
