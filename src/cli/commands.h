#pragma once

#include <span>

#include "cli/output.h"

namespace syncprove::cli {

/// Does what the request says, and prints the result. `arguments` are those that it was parsed from. Throws InputError.
ExitStatus run(const Request& request, std::span<const char* const> arguments);

}  // namespace syncprove::cli
