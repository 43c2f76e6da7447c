// What a framework's hook leaves in the spool for each kernel that it compiles, since it loads only machine code.
#pragma once

#include "project/config.h"

namespace syncprove::launches {

struct Hint {
  std::string kernel;
  std::string origin;  ///< The framework
  project::LaunchFlags flags;
  std::string ptx;
  std::string cubin;  ///< May be empty

  bool describes(std::string_view image) const;
};

/// One that cannot be read adds to `problems`.
std::vector<Hint> read_hints(const std::filesystem::path& spool, std::vector<std::string>& problems);

}  // namespace syncprove::launches
