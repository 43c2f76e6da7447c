#include "cli/output.h"

#include <fmt/core.h>
#include <unistd.h>

#include "report/grouping.h"
#include "report/terminal.h"
#include "support/process.h"

namespace syncprove::cli {

report::Presentation presentation_for(const Request& request, int descriptor) {
  const bool wants_colour = isatty(descriptor) != 0 && environment("NO_COLOR").empty() && environment("TERM") != "dumb";
  return {request.format, request.colour == "auto" ? wants_colour : request.colour == "always", request.is_verbose,
          request.strict};
}

std::string message(std::string_view kind, std::string_view text) {
  report::Terminal out(false);
  out.put("syncprove: ").put(kind).put(": ");
  for (uint32_t number = 1; const auto line = report::line_of(text, number); ++number) out.line(*line);
  return out.take();
}

std::string messages_on_unchecked(const report::Report& report, std::string_view kind, size_t most) {
  std::vector<report::UncheckedGroup> groups = report::group_unchecked(report.unchecked);
  std::erase_if(groups, [](const report::UncheckedGroup& group) { return group.is_accepted; });
  std::string text;
  for (size_t i = 0; i < std::min(groups.size(), most); ++i)
    text += message(kind, fmt::format("not checked: {}: {}", groups[i].subject(), groups[i].reason));
  if (groups.size() > most)
    text += message(kind, fmt::format("not checked: {} more, which the report lists", groups.size() - most));
  return text;
}

ExitStatus status_of(const report::Report& report, const Request& request) {
  const auto fails = [&](const report::Entry& entry) {
    return entry.fails(request.strict) || (request.requires_global && !entry.kernel.is_stub &&
                                           entry.kernel.properties.global != check::Verdict::Proved);
  };
  return !report.is_complete() ? kFailure : std::ranges::any_of(report.entries, fails) ? kFindings : kClean;
}

}  // namespace syncprove::cli
