// The device code inside objects, libraries, executables and fat binaries, as cuobjdump shows it.
#pragma once

#include <filesystem>

#include "report/entry.h"

namespace syncprove::project {

bool is_binary(const std::string& path);

struct Embedded {
  std::vector<std::string> modules;  ///< Files of PTX
  std::vector<report::Unchecked> without_ptx;
};

/// Writes the modules into `folder`, and never holds more than one. Throws InputError.
Embedded extract_ptx(const std::string& path, const std::filesystem::path& folder);

}  // namespace syncprove::project
