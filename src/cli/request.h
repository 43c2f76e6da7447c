#pragma once

#include <optional>
#include <string>
#include <vector>

#include "check/checker.h"
#include "cli/speed_flags.h"
#include "diagnose/dump.h"
#include "project/config.h"

namespace syncprove::cli {

enum class Command : uint8_t { Check, Explain, Optimize, Fix, Rule, Bench, Tune };

enum class Format : uint8_t { Text, Json, Sarif, Html };

using project::LaunchFlags;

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
  bool requires_global = false;
  std::set<diagnose::Dump> dumps;
  Format format = Format::Text;
  std::string colour = "auto";
  unsigned jobs = 1;
  std::string database;
  std::string config;
  bool finds_config = true;
  bool uses_cache = true;
  std::string baseline;
  std::string new_baseline;
  bool prints_diff = false;
  bool writes_source = false;
  /// The same flags go to many runs, as in a build, so one that fits no kernel of this run is no mistake.
  bool is_one_of_many = false;
  SpeedFlags speed;

  bool rewrites() const { return command == Command::Optimize || command == Command::Fix; }
  bool needs_gpu() const { return command == Command::Bench || command == Command::Tune; }
  bool edits_source() const { return prints_diff || writes_source; }
};

/// Nothing if it has printed the help or the version. Throws InputError on bad usage.
std::optional<Request> parse_command_line(int argc, const char* const* argv);

/// For a caller that supplies the one input and takes the output itself: a command, a name for the input, and flags.
Request parse_embedded(const std::vector<std::string>& words);

/// Throws InputError on a flag that is unknown or has a bad value.
check::Options options_from(const LaunchFlags& flags);

}  // namespace syncprove::cli
