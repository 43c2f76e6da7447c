// syncprove.toml, as docs/projects.md describes it.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "support/pattern.h"

namespace syncprove::project {

/// The flags that describe a launch, by their long names without the dashes. A switch has no values.
using LaunchFlags = std::map<std::string, std::vector<std::string>>;

/// Preconditions and allowed rules add up, and come first from `later`; any other flag of `later` replaces its
/// namesake.
void overlay(LaunchFlags& flags, const LaunchFlags& later);

struct Config {
  struct Kernels {
    std::string place;  ///< "syncprove.toml:12"
    std::optional<Pattern> name;
    std::string file;
    LaunchFlags flags;  ///< Their values may hold `{expressions}`
    std::vector<std::string> switched_off;
  };

  /// Throws InputError.
  explicit Config(const std::filesystem::path& path);
  Config() = default;

  /// The flags for the kernel with this symbol in this input. Throws InputError.
  LaunchFlags flags_for(const std::string& symbol, const std::string& input) const;
  bool applies(const Kernels& table, const std::string& symbol, const std::string& input) const;
  bool excludes(const std::filesystem::path& input) const;

  std::filesystem::path folder;
  std::string baseline;
  std::string architecture;
  std::vector<std::string> compiler_flags;
  std::vector<std::string> excluded;
  std::vector<Kernels> kernels;
};

/// The nearest syncprove.toml in this folder or above it; empty if there is none.
std::filesystem::path find_config(const std::filesystem::path& folder);

/// The flags with 1 for each `{expression}`, so that they can be validated before any kernel is known.
LaunchFlags with_sample_values(LaunchFlags flags);

}  // namespace syncprove::project
