#include "report/terminal.h"

#include <fmt/core.h>

#include <algorithm>

namespace syncprove::report {
namespace {

constexpr size_t kLongestName = 100;
constexpr size_t kLongestQuote = 160;
constexpr uint32_t kMaxLinesBetween = 3;

struct Quote {
  Sources::Line place;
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
  quotes.reserve(locations.size());
  for (const diagnose::Location& location : locations) quotes.push_back({sources_.find(entry, location), &location});
  const std::string first_file = quotes[0].place.file;
  std::stable_sort(quotes.begin(), quotes.end(), [&](const Quote& a, const Quote& b) {
    return std::tuple(a.place.file != first_file, a.place.file, a.place.number) <
           std::tuple(b.place.file != first_file, b.place.file, b.place.number);
  });
  const auto margin = [&](const std::string& number) -> Terminal& {
    return put(fmt::format("{:>5} |", number), Style::Margin);
  };
  margin("").line();
  for (size_t i = 0; i < quotes.size(); ++i) {
    const Quote& quote = quotes[i];
    const bool same_file = i > 0 && quote.place.file == quotes[i - 1].place.file;
    const bool near = same_file && quote.place.number - quotes[i - 1].place.number <= kMaxLinesBetween + 1;
    const bool is_stand_in = quote.place.source == nullptr && quote.location->user_frame() != nullptr;
    if (!same_file && (i > 0 || is_stand_in)) put("     ::: ", Style::Margin).line(quote.place.file);
    if (same_file && !near) line("  ...", Style::Margin);
    std::string code;
    for (uint32_t number = near ? std::min(quotes[i - 1].place.number + 1, quote.place.number) : quote.place.number;
         number <= quote.place.number; ++number) {
      code = expand_tabs(quote.place.code(number).value_or(""));
      if (!near || number > quotes[i - 1].place.number)
        margin(std::to_string(number)).line(code.empty() ? code : " " + code);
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

std::string short_name(const diagnose::KernelReport& kernel) { return short_name(kernel.display_name); }

std::string short_name(const std::string& name) {
  return name.size() <= kLongestName ? name
                                     : name.substr(0, kLongestName - 25) + " ... " + name.substr(name.size() - 20);
}

}  // namespace syncprove::report
