// Runs a compilation's steps, from CUDA source to PTX.
#pragma once

#include <set>

#include "project/cache.h"
#include "project/dry_run.h"

namespace syncprove::project {

/// The macros that `-D` defines, with their values; not those of the compiler itself.
std::map<std::string, std::string> macros_given(const Compilation& compilation);

/// With `NDEBUG` if it has none, and the other way round.
Compilation with_asserts_switched(Compilation compilation);

/// A translation unit without its system and library headers.
struct OwnPart {
  explicit OwnPart(std::string_view preprocessed = {});

  std::string text;
  std::set<std::string> files;  ///< As the compiler spelt them
};

/// The project's folder and the toolkit's.
Roots roots_of(const Compilation& compilation);

/// Runs only the preprocessor. Throws InputError.
OwnPart preprocess(const Compilation& compilation);

struct Compiled {
  std::string ptx;  ///< With line information
  OwnPart own;
};

enum class Reuse : uint8_t {
  Never,
  Here,      ///< Only PTX that was compiled in this very place
  Anywhere,  ///< Also from a copy of the project elsewhere, whose `__FILE__` strings it will then hold
};

/// The cache is keyed on the preprocessed text, and that very text is what is compiled. Throws InputError, with the
/// compiler's messages.
Compiled compile(const Compilation& compilation, Reuse reuse);

}  // namespace syncprove::project
