#pragma once

#include <span>
#include <string_view>

namespace syncprove::report {

struct Rule {
  std::string_view name;
  std::string_view page;  ///< Markdown. Its third line is a summary
};

/// The pages under docs/rules, built into the program.
std::span<const Rule> rules();

}  // namespace syncprove::report
