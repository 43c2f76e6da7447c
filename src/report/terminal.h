#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "report/entry.h"
#include "report/sources.h"

namespace syncprove::report {

enum class Style : uint8_t { Plain, Strong, Error, Warning, Good, Margin };

/// Text on its way to a terminal. Control characters in what it is given are shown as `?`, so that no file can drive
/// the terminal.
class Terminal {
 public:
  explicit Terminal(bool colour) : colour_(colour) {}

  Terminal& put(std::string_view text, Style style = Style::Plain);
  void line(std::string_view text = {}, Style style = Style::Plain);
  /// The quoted lines, each with its label under it.
  void quote(const Entry& entry, const std::vector<diagnose::Location>& locations, Style style);
  std::string take() { return std::exchange(text_, {}); }

 private:
  bool colour_;
  std::string text_;
  Sources sources_;
};

/// "file:line:column" in the user's source, or else in the input.
std::string place_of(const Entry& entry, const diagnose::Location& location);

/// A kernel's name, with the middle of a very long one left out.
std::string short_name(const diagnose::KernelReport& kernel);
std::string short_name(const std::string& name);

}  // namespace syncprove::report
