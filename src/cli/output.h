// How a run's results reach the user.
#pragma once

#include "cli/request.h"
#include "report/entry.h"

namespace syncprove::cli {

enum ExitStatus { kClean = 0, kFindings = 1, kFailure = 2 };

bool uses_colour(const Request& request, int descriptor);

/// The report in the format that was asked for.
std::string render(const std::vector<report::Entry>& entries, const Request& request, bool colour);

/// The program's own error or warning, for standard error.
std::string message(std::string_view kind, std::string_view text);

ExitStatus status_of(const std::vector<report::Entry>& entries, const Request& request);

}  // namespace syncprove::cli
