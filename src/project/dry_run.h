// Asks a compiler what a command would do, by nvcc's `--dryrun` or clang's `-###`, and keeps the steps that lead to
// each target's PTX. Those are later run with no shell between, and write nothing but scratch files.
#pragma once

#include "project/command.h"

namespace syncprove::project {

/// One source file for one target.
struct Compilation {
  /// In a word of a step, it stands for the scratch folder.
  static constexpr std::string_view kScratch = "\x01scratch\x01";

  std::string source;  ///< As the first step spells it
  std::string target;  ///< `sm_90a`
  std::filesystem::path folder;
  Words variables;
  /// The first preprocesses, and the others read no source. Each names its product after `-o`.
  std::vector<Words> steps;
  std::string toolkit;  ///< nvcc's top folder
  std::string version;  ///< Of clang, whose program is too small to tell

  std::filesystem::path source_path() const { return (folder / source).lexically_normal(); }
};

/// Empty if it compiles no device code. Throws InputError, with the compiler's messages.
std::vector<Compilation> compilations_of(const Command& command);

/// For a file that no build describes, with the compiler in CUDACXX or else nvcc. Without an `architecture` the target
/// is sm_80, unless the flags name some. Throws InputError.
std::vector<Compilation> compilations_of(const std::string& source, const std::string& architecture,
                                         const Words& flags);

/// The word after `option`, or empty.
std::string value_after(const Words& words, std::string_view option);

}  // namespace syncprove::project
