// What a caller can ask of the driver.
#pragma once

#include <functional>
#include <span>

#include "diagnose/dump.h"
#include "launches/catalog.h"
#include "project/compilation.h"
#include "project/config.h"
#include "report/entry.h"

namespace syncprove::driver {

using project::LaunchFlags;

/// PTX that is at hand.
struct Text {
  std::string name;
  std::string ptx;
  std::optional<project::OwnPart> own;  ///< Of the source that it was compiled from
  project::Roots roots;
};

/// Which kernels.
struct Inputs {
  std::vector<std::string> paths;  ///< Files and folders; with a database, they select among its files
  std::string database;
  std::vector<project::Command> commands;
  std::vector<Text> texts;
  /// With nothing else, the record's own kernels are checked.
  std::shared_ptr<const launches::Catalog> launches;
  std::string architecture;
  std::vector<std::string> compiler_flags;
  std::string config;
  bool finds_config = true;
  std::string kernel_pattern;
  std::optional<report::Shard> shard;
  /// The same settings go to many runs, as in a build, so one that fits no kernel of this run is no mistake.
  bool is_one_of_many = false;
  std::vector<std::string> linked;  ///< Files and folders that define functions which the kernels call
  std::string output;               ///< A file that the caller is going to write, and that must not be lost as an input

  bool names_no_code() const { return paths.empty() && database.empty() && commands.empty() && texts.empty(); }
};

inline constexpr uint64_t kDefaultMemoryMib = 900;
inline constexpr unsigned kMaxShards = 10'000;

/// How to analyse them.
struct Settings {
  LaunchFlags launch;
  std::string baseline;
  std::string new_baseline;
  unsigned jobs = 1;
  bool uses_cache = true;
  /// Forks a process for each kernel, which only a program with no other threads at work can do safely.
  bool isolates = false;
  uint64_t memory_mib = kDefaultMemoryMib;  ///< For one isolated kernel
  std::set<diagnose::Dump> dumps;
  bool draws_pictures = false;  ///< Gathers all that an HTML report shows
  bool shows_sass = false;
};

struct Optimization {
  unsigned level = 1;
  std::vector<std::string> skipped;  ///< Among restructure::kPassNames
  bool ignores_cost = false;
  bool grows_shared = false;
};

/// What becomes of edits to CUDA source.
struct SourceOutput {
  bool makes_patch = false;
  bool writes_files = false;
};

/// Hears of a run as it goes. Results come on the calling thread, in the same order for any number of jobs.
struct Listener {
  std::function<void(const std::string& activity)> progress = [](const std::string&) {};  ///< On any thread
  std::function<void(const report::Entry&, bool is_only)> kernel = [](const report::Entry&, bool) {};
  std::function<void(std::span<const report::Unchecked>)> unchecked = [](std::span<const report::Unchecked>) {};
};

}  // namespace syncprove::driver
