#pragma once

#include <string>
#include <vector>

namespace syncprove {

/// Runs a program found on PATH, with no shell between, and returns its exit status. Its standard output goes to our
/// standard error. Throws InputError if it cannot be started.
int run_program(const std::vector<std::string>& arguments);

}  // namespace syncprove
