// The PTX inside objects, libraries, executables and fat binaries, as cuobjdump shows it.
#pragma once

#include <string>
#include <vector>

namespace syncprove::project {

bool is_binary(const std::string& path);

struct Embedded {
  std::vector<std::string> modules;
  std::vector<std::string> kernels_without_ptx;  ///< Their symbols
};

/// Throws InputError, also if there is no PTX.
Embedded extract_ptx(const std::string& path);

}  // namespace syncprove::project
