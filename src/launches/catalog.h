// Finds a kernel's launches in a record. They count only for the very code that was recorded: once a kernel has been
// edited, its host code may launch it differently, and a field of its parameters may mean something else.
#pragma once

#include <mutex>

#include "launches/record.h"
#include "ptx/program.h"

namespace syncprove::launches {

enum class Standing : uint8_t {
  NoRecord,
  Recorded,
  Sampled,  ///< Recorded, but not with every distinct launch
  Stale,
  NeverLaunched,
};

struct Match {
  Standing standing = Standing::NoRecord;
  Kernel kernel;
};

Match match_of(const Kernel& kernel);

class Catalog {
 public:
  explicit Catalog(Record from) : record(std::move(from)) {}

  /// Line information, names, the target and the module's other kernels make no difference.
  Match find(const ptx::Program& program, const ptx::Function& kernel) const;

  const Record record;

 private:
  const std::map<std::string, std::string>& fingerprints_of(const Module& module) const;

  mutable std::mutex mutex_;
  mutable std::map<const Module*, std::map<std::string, std::string>> fingerprints_;
};

/// The module's source files that are there, and differ from those that it was compiled from.
std::vector<std::string> changed_sources(const Module& module);

}  // namespace syncprove::launches
