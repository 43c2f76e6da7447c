// Checks kernels one by one, and tells whether the assumptions that were given fit any of them.
#pragma once

#include "driver/twins.h"
#include "driver/workload.h"

namespace syncprove::driver {

struct Checked {
  report::Entry entry;
  std::vector<std::string> unknown_names;  ///< As in check::Result
};

void transfer(project::Archive& archive, Checked& checked);

/// Sees a result while its analyses still exist.
using Extension = std::function<void(const check::Result&, report::Entry&)>;

/// With a `cache_key` in the job, the kernel's report may come from the cache instead, as `extend` left it.
Checked check_job(const Job& job, const Settings& settings, const Extension& extend, TwinResults& twins);

/// An assumption may name a parameter that only some kernels have, but one that fits none is a mistake.
class AssumptionLedger {
 public:
  explicit AssumptionLedger(const LaunchFlags& launch);

  /// Also notes on the entry where one from syncprove.toml did not fit.
  void add(const check::Options& options, Checked& checked);
  /// Empty once each has fitted some kernel.
  std::string complaint() const;

 private:
  std::vector<std::string> given_;
  std::map<std::string, std::string> unused_;  ///< With the name that no kernel has
};

/// In parallel. Throws InputError.
std::vector<report::Entry> check_all(
    const Workload& workload, const std::function<void(size_t job, const check::Result&, report::Entry&)>& extend);

}  // namespace syncprove::driver
