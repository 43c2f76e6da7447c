// How a run's results reach the user.
#pragma once

#include "cli/request.h"

namespace syncprove::cli {

enum ExitStatus { kClean = 0, kFindings = 1, kFailure = 2 };

/// For a report that goes to this file descriptor.
report::Presentation presentation_for(const Request& request, int descriptor);

/// The program's own error or warning, for standard error.
std::string message(std::string_view kind, std::string_view text);

/// One message for each cause, for what is unchecked and not accepted; past `most`, they are only counted.
std::string messages_on_unchecked(const report::Report& report, std::string_view kind, size_t most);

ExitStatus status_of(const report::Report& report, const Request& request);

}  // namespace syncprove::cli
