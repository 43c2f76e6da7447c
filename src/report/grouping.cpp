#include "report/grouping.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "report/terminal.h"
#include "source/constant.h"
#include "support/demangle.h"
#include "support/text.h"

namespace syncprove::report {
namespace {

std::string without_numbers(std::string text) {
  std::erase_if(text, [](char c) { return c >= '0' && c <= '9'; });
  return text;
}

std::string template_of(const Entry& entry) {
  return entry.kernel.file + "\n" + source::Instantiation(entry.kernel.display_name).qualified;
}

}  // namespace

std::string cause_of(const Entry& entry, size_t index, bool is_brief) {
  const diagnose::Finding& finding = entry.kernel.findings[index];
  std::set<std::string> places;
  for (const diagnose::Location& location : finding.locations) {
    const auto [file, line] = location.identity();
    // Without source lines, the best sign of one cause is the same finding in the same place of the list.
    const size_t rank = is_brief && finding.severity != diagnose::Severity::Error ? 0 : index;
    places.insert(file.empty() ? fmt::format("{} {} {}", template_of(entry), rank, without_numbers(finding.message))
                               : fmt::format("{}:{}", file, line));
  }
  return fmt::format("{} {} {}", finding.rule, name_of(finding.severity), fmt::join(places, " "));
}

std::string doubt_of(const Entry& entry) {
  return template_of(entry) + "\n" + (entry.kernel.unproved.empty() ? "" : without_numbers(entry.kernel.unproved[0]));
}

std::string UncheckedGroup::subject() const {
  return fmt::format("{}{}{}", file, targets.empty() ? "" : fmt::format(" ({})", fmt::join(targets, ", ")),
                     kernels.empty()       ? ""
                     : kernels.size() == 1 ? fmt::format(", kernel `{}`", short_name(kernels[0]))
                                           : ", " + counted(kernels.size(), "kernel"));
}

std::vector<UncheckedGroup> group_unchecked(std::span<const Unchecked> unchecked) {
  using Cause = std::tuple<std::string_view, std::string_view, bool>;
  std::map<std::pair<Cause, std::string_view>, std::set<std::string>> targets;
  for (const Unchecked& one : unchecked) {
    std::set<std::string>& known = targets[{{one.file, one.reason, one.is_accepted}, one.kernel}];
    if (!one.target.empty()) known.insert(one.target);
  }
  std::map<std::pair<Cause, std::set<std::string>>, std::vector<std::string>> kernels;
  for (const auto& [key, list] : targets) {
    std::vector<std::string>& known = kernels[{key.first, list}];
    if (!key.second.empty()) known.push_back(function_name(std::string(key.second)));
  }
  std::vector<UncheckedGroup> groups;
  for (auto& [key, names] : kernels) {
    const auto& [file, reason, is_accepted] = key.first;
    groups.push_back({std::string(file), key.second, std::move(names), std::string(reason), is_accepted});
  }
  return groups;
}

}  // namespace syncprove::report
