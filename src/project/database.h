#pragma once

#include <functional>

#include "project/command.h"

namespace syncprove::project {

/// A file that a build compiles, or may compile, as CUDA.
struct DatabaseEntry {
  std::string file;
  std::vector<Command> commands;
  std::string failure;  ///< Why its command cannot be followed
};

/// Reads a compile_commands.json, or the one in a folder. Throws InputError.
std::vector<DatabaseEntry> read_database(const std::filesystem::path& path,
                                         const std::function<bool(const std::string& file)>& is_wanted);

}  // namespace syncprove::project
