#pragma once

#include <optional>
#include <string>
#include <vector>

#include "check/checker.h"

namespace syncprove::cli {

enum class Command : uint8_t { Check, Explain, Optimize, Fix, Rule };

/// What the command line asks for.
struct Request {
  Command command = Command::Check;
  std::vector<std::string> paths;
  std::string output = "-";
  std::string rule;
  std::string kernel_pattern;
  std::string architecture;
  std::vector<std::string> compiler_flags;
  check::Options options;
  bool strict = false;
  bool json = false;
  std::string colour = "auto";
  unsigned jobs = 1;

  bool rewrites() const { return command == Command::Optimize || command == Command::Fix; }
};

/// Nothing if it has printed the help or the version. Throws InputError on bad usage.
std::optional<Request> parse_command_line(int argc, const char* const* argv);

}  // namespace syncprove::cli
