// From CUDA source to PTX, with nvcc.
#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace syncprove::project {

/// One source file for one architecture.
struct Compilation {
  std::string compiler;
  std::string source;
  std::vector<std::string> flags;  ///< With the architecture, and with no output or mode
  std::filesystem::path folder;    ///< Where the compiler runs; empty for here
};

/// For a file that no build describes. `architecture` may be empty.
Compilation plain_compilation(const std::string& source, const std::string& architecture,
                              std::vector<std::string> flags);

/// What a build's command line compiles. Launchers before nvcc are passed over; empty if it does not run nvcc on CUDA.
/// Throws InputError.
std::vector<Compilation> compilations_of(const std::vector<std::string>& command, const std::filesystem::path& folder);

/// The macros that `-D` defines, with their values.
std::map<std::string, std::string> macros_given(const Compilation& compilation);

/// With `NDEBUG` if it has none, and the other way round.
Compilation with_asserts_switched(Compilation compilation);

bool is_nvcc(const std::string& program);

/// A translation unit without its system and library headers.
struct OwnPart {
  explicit OwnPart(std::string_view preprocessed = {});

  std::string text;
  std::set<std::string> files;  ///< As the compiler spelt them
};

struct Compiled {
  std::string ptx;  ///< With line information
  OwnPart own;
};

/// Throws InputError, with the compiler's messages.
Compiled compile(const Compilation& compilation, bool use_cache);

/// Only the PTX, and never from the cache.
std::string compile_trial(const Compilation& compilation);

}  // namespace syncprove::project
