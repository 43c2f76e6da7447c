// From a request's paths, database and commands to single files.
#pragma once

#include "driver/settings.h"

namespace syncprove::driver {

struct Input {
  enum class Kind : uint8_t { Ptx, Binary, Source, Command, Text, Recorded, Unreadable };

  Kind kind = Kind::Ptx;
  std::string path;  ///< Empty for a command that may compile any file
  std::shared_ptr<const project::Config> config;
  bool was_found = false;                   ///< It is one of many that nobody named
  std::string architecture;                 ///< Of a source
  std::vector<std::string> compiler_flags;  ///< Of a source
  project::Command command;
  const Text* text = nullptr;
  const launches::Catalog* launches = nullptr;
  const launches::Module* recorded = nullptr;
  std::string failure;  ///< Why it is unreadable

  bool is_compiled() const { return kind == Kind::Source || kind == Kind::Command; }
};

/// In an order that is the same on every machine. With `rewrites_ptx` the output may replace a PTX file. Throws
/// InputError.
std::vector<Input> find_inputs(const Inputs& inputs, bool rewrites_ptx);

/// The sources of the same database or folders that `exclude` or the paths leave out.
std::vector<Input> find_left_out(const Inputs& inputs);

/// Whether `path` is `folder`, or lies in it.
bool lies_in(const std::filesystem::path& path, const std::filesystem::path& folder);

/// The error for a run in which no kernel was selected.
std::string describe_lack_of_kernels(const Inputs& inputs);

}  // namespace syncprove::driver
