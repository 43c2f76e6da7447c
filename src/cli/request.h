#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "check/checker.h"

namespace syncprove::cli {

enum class Command : uint8_t { Check, Explain, Optimize, Fix, Rule };

enum class Format : uint8_t { Text, Json, Sarif, Html };

/// The flags that describe a launch, by their long names without the dashes. A switch has no values.
using LaunchFlags = std::map<std::string, std::vector<std::string>>;

/// What the command line asks for.
struct Request {
  Command command = Command::Check;
  std::vector<std::string> paths;
  std::string output = "-";
  std::string rule;
  std::string kernel_pattern;
  std::string architecture;
  std::vector<std::string> compiler_flags;
  LaunchFlags launch_flags;
  check::Options options;  ///< From `launch_flags` alone; a Job has those of its own kernel
  bool strict = false;
  Format format = Format::Text;
  std::string colour = "auto";
  unsigned jobs = 1;

  bool rewrites() const { return command == Command::Optimize || command == Command::Fix; }
};

/// Nothing if it has printed the help or the version. Throws InputError on bad usage.
std::optional<Request> parse_command_line(int argc, const char* const* argv);

/// Throws InputError on a flag that is unknown or has a bad value.
check::Options options_from(const LaunchFlags& flags);

}  // namespace syncprove::cli
