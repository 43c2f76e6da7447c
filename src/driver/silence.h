#pragma once

#include "driver/settings.h"
#include "project/baseline.h"
#include "ptx/syntax.h"

namespace syncprove::driver {

class Comments;

/// Marks what comments, baselines and `exclude` accept.
class Silencer {
 public:
  explicit Silencer(const Settings& settings);
  ~Silencer();

  /// Before any kernel under this configuration. Throws InputError.
  void read_baseline(const project::Config& config);
  /// Before any kernel of this module.
  void read_comments(const ptx::Module& module);

  void silence(report::Entry& entry, const project::Config& config);
  void accept(report::Unchecked& unchecked, const project::Config& config);

  /// Writes the new baseline, if one was asked for, which then accepts all. Remarks on malformed comments, and if told
  /// to on the comments and baseline entries that were not needed. Throws InputError.
  void finish(report::Report& report, bool names_unused_comments, bool names_stale_entries);

 private:
  project::Baseline* baseline_for(const project::Config& config);

  const Settings& settings_;
  std::unique_ptr<Comments> comments_;
  std::map<std::string, project::Baseline> baselines_;
};

}  // namespace syncprove::driver
