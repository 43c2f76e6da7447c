#pragma once

#include "driver/loading.h"
#include "ptx/program.h"
#include "source/launch_sites.h"

namespace syncprove::driver {

/// One kernel with its launch.
struct Job {
  const ptx::Program* program;
  const ptx::Function* kernel;
  check::Options options;
  const Origin* origin = nullptr;
  std::string cache_key;  ///< Of its module and launch; empty if its result is not to be cached
  launches::Standing standing = launches::Standing::NoRecord;
  std::string launch_key;  ///< The same for two jobs only if their options are
};

/// Tells the kernels that `--kernel` selects.
class KernelFilter {
 public:
  /// Throws InputError.
  explicit KernelFilter(const std::string& pattern);

  bool selects(const std::string& symbol) const;

 private:
  std::optional<Pattern> pattern_;
};

class Module {
 public:
  /// Throws InputError.
  Module(Origin from, std::string text, bool uses_cache);

  /// `launch` goes on top of what the record and the configuration say. Throws InputError.
  Job job_for(const ptx::Function& kernel, const LaunchFlags& launch);

  const Origin origin;
  const ptx::Program program;

 private:
  std::string key_;
  std::optional<source::LaunchSites> sites_;
};

/// Lowers a job's kernel from an edited text of its module.
ir::Kernel lower_edited(const Job& job, std::string text);

}  // namespace syncprove::driver
