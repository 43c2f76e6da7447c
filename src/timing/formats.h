#pragma once

#include "timing/contest.h"

namespace syncprove::timing {

std::string render_text(const Contest& contest, bool colour);
std::string render_json(const Contest& contest);

/// A launch file's keys, each with its value as the flag of that name would spell it. Only `args` and `buffers` have
/// several, and `cooperative` has none. Throws InputError.
std::map<std::string, std::vector<std::string>> read_launch_file(const std::string& path);

}  // namespace syncprove::timing
