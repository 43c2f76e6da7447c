#pragma once

#include "project/compilation.h"

namespace syncprove::project {

struct Database {
  std::vector<Compilation> compilations;
  /// The CUDA files that cannot be compiled from it, each with the reason.
  std::vector<std::pair<std::string, std::string>> unusable;
};

/// Reads a compile_commands.json, or the one in a folder. Throws InputError.
Database read_database(const std::filesystem::path& path);

}  // namespace syncprove::project
