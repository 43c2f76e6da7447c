#include "cli/output.h"

#include <unistd.h>

#include <cstdlib>

#include "report/html.h"
#include "report/json.h"
#include "report/sarif.h"
#include "report/text.h"

namespace syncprove::cli {

bool uses_colour(const Request& request, int descriptor) {
  if (request.colour != "auto") return request.colour == "always";
  const char *disabled = std::getenv("NO_COLOR"), *terminal = std::getenv("TERM");
  return isatty(descriptor) != 0 && (disabled == nullptr || *disabled == '\0') &&
         (terminal == nullptr || std::string_view(terminal) != "dumb");
}

std::string render(const std::vector<report::Entry>& entries, const Request& request, bool colour) {
  switch (request.format) {
    case Format::Json: return report::render_json(entries);
    case Format::Sarif: return report::render_sarif(entries);
    case Format::Html: return report::render_html(entries);
    default: return report::render_text(entries, colour);
  }
}

std::string message(std::string_view kind, std::string_view text) {
  report::Terminal out(false);
  out.put("syncprove: ").put(kind).put(": ");
  for (uint32_t number = 1; const auto line = report::line_of(text, number); ++number) out.line(*line);
  return out.take();
}

ExitStatus status_of(const std::vector<report::Entry>& entries, const Request& request) {
  const auto fails = [&](const report::Entry& entry) {
    return entry.fails(request.strict) ||
           (request.requires_global && entry.kernel.properties.global != check::Verdict::Proved);
  };
  return std::any_of(entries.begin(), entries.end(), fails) ? kFindings : kClean;
}

}  // namespace syncprove::cli
