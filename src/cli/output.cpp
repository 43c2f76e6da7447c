#include "cli/output.h"

#include <unistd.h>

#include <cstdlib>

#include "report/json.h"
#include "report/text.h"

namespace syncprove::cli {

bool uses_colour(const Request& request, int descriptor) {
  if (request.colour != "auto") return request.colour == "always";
  const char *disabled = std::getenv("NO_COLOR"), *terminal = std::getenv("TERM");
  return isatty(descriptor) != 0 && (disabled == nullptr || *disabled == '\0') &&
         (terminal == nullptr || std::string_view(terminal) != "dumb");
}

std::string render(const std::vector<report::Entry>& entries, const Request& request, bool colour) {
  return request.format == Format::Json ? report::render_json(entries) : report::render_text(entries, colour);
}

ExitStatus status_of(const std::vector<report::Entry>& entries, const Request& request) {
  const check::Verdict failing = request.strict ? check::Verdict::Unproved : check::Verdict::Faulty;
  return std::any_of(entries.begin(), entries.end(),
                     [&](const report::Entry& entry) { return entry.kernel.verdict >= failing; })
             ? kFindings
             : kClean;
}

}  // namespace syncprove::cli
