#pragma once

#include <span>

#include "check/checker.h"
#include "driver/settings.h"

namespace syncprove::driver {

/// Each is a flag of the command, a key for a kernel in syncprove.toml, and a keyword of the Python functions.
struct LaunchFlag {
  const char* name;
  const char* type;  ///< Null for a switch
  bool repeats;
  const char* help;
  void (*apply)(check::Options& options, const std::string& value);
};

std::span<const LaunchFlag> launch_flags();

/// Throws InputError on a flag that is unknown or has a bad value.
check::Options options_from(const LaunchFlags& flags);

}  // namespace syncprove::driver
