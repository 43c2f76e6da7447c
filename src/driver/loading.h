// From one input to its modules of PTX, by way of the compiler or cuobjdump.
#pragma once

#include "driver/inputs.h"
#include "project/archive.h"

namespace syncprove::driver {

/// Where a module came from.
struct Origin {
  std::string path;
  std::optional<project::Compilation> compilation;
  std::optional<project::OwnPart> own;
  project::Roots roots;
  std::string ptx_file;  ///< Empty for a text that is at hand
  std::shared_ptr<const project::Config> config;
  bool may_be_cached = false;
  const launches::Catalog* launches = nullptr;
  const launches::Module* recorded = nullptr;  ///< If it is the record's own

  /// Takes what a worker does not hand back.
  void attach(const Input& input) {
    config = input.config;
    launches = input.launches;
    recorded = input.recorded;
  }
};

struct Loaded {
  std::vector<Origin> modules;  ///< Not yet attached
  std::vector<report::Unchecked> unchecked;
};

void transfer(project::Archive& archive, Origin& origin);
void transfer(project::Archive& archive, Loaded& loaded);

/// Leaves the PTX in files, those that it makes in `scratch`. Throws InputError if nothing is known of the input.
Loaded load(const Input& input, const std::filesystem::path& scratch, project::Reuse reuse);

/// Throws InputError.
std::string read_ptx(const Input& input, const Origin& origin);

/// The canonical paths of a source and its own headers; nothing if it cannot be preprocessed.
std::optional<std::set<std::filesystem::path>> files_read_by(const Input& input);

}  // namespace syncprove::driver
