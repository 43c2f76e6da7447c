// Compiles a project as it would be after some edits, without touching it. The mirror is a scratch copy of the file
// system in which the edited files are real and nearly everything else is a link to the original.
#pragma once

#include <map>

#include "project/compilation.h"
#include "support/files.h"

namespace syncprove::project {

class Mirror {
 public:
  /// `edited` has new texts by canonical path. `neighbours` are the files and folders from which an include may reach
  /// them.
  Mirror(const std::map<std::filesystem::path, std::string>& edited,
         const std::vector<std::filesystem::path>& neighbours);

  /// The compiler may still reach an original through a link or an absolute include, which the PTX then shows.
  Compilation reflect(Compilation compilation) const;

  /// PTX that was compiled here, naming the originals of its sources.
  std::string with_original_paths(std::string_view ptx) const;

 private:
  std::filesystem::path inside(const std::filesystem::path& path) const;

  ScratchFolder scratch_;
};

/// The folders and files that the flags give the preprocessor.
std::vector<std::filesystem::path> include_paths(Compilation compilation);

}  // namespace syncprove::project
