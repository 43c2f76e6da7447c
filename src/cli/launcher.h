// `syncprove nvcc ARGS...`. nvcc's front end, cicc, writes the one PTX file that both ptxas and the fat binary are made
// from. nvcc finds cicc only through the nvcc.profile beside itself, so it is run from a scratch folder whose profile
// names this program as cicc. In that role the program runs the real one, and then checks or edits what it wrote.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace syncprove::cli {

/// The exit status, if this command line is that of the launcher or of its cicc. Throws InputError on bad settings.
std::optional<int> run_as_launcher(const std::vector<std::string>& command_line);

}  // namespace syncprove::cli
