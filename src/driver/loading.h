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
};

struct Loaded {
  std::vector<Origin> modules;  ///< Without their `config`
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
