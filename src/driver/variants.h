// From an input to the variants that `bench` and `tune` time.
#pragma once

#include "driver/survey.h"
#include "timing/contest.h"

namespace syncprove::driver {

/// What a record says of the kernel that is to be timed.
struct RecordedKernel {
  std::vector<ir::Launch> launches;
  launches::Replay timed;  ///< The largest

  /// Its grid, block, cluster and shared size.
  LaunchFlags flags() const;
};

/// The one kernel of one input that is to be timed.
class Contestant {
 public:
  /// Throws InputError, also unless the flags settle one kernel and its launch.
  Contestant(Inputs inputs, Settings settings, const std::string& path, const std::optional<RecordedKernel>& recording);

  /// As it is. A kernel that may hang is dropped.
  const timing::Variant& original() const { return original_; }
  /// Why it is faulty or unproved.
  std::string describe_verdict() const;
  /// After `opt` with these flags. `made` receives the kinds of restructuring that it has.
  timing::Variant optimized(const Optimization& flags, std::set<std::string>* made = nullptr) const;
  /// Each edit of `-O1` alone.
  std::vector<timing::Variant> single_edits() const;
  /// With all block barriers as warp barriers, and with `each` one at a time too. None unless it is proved.
  std::vector<timing::Variant> ceilings(bool each) const;

 private:
  check::Options take_recording(const std::optional<RecordedKernel>& recording);
  const Job& job() const { return workload_.jobs[0]; }
  timing::Variant with_text(std::string label, std::string ptx) const;
  std::string place_of(size_t sync_point) const;

  ir::Shape grid_;
  Workload workload_;     ///< Its job has the launches that `opt` would get
  check::Options timed_;  ///< The one launch that is made
  check::Result result_;
  timing::Variant original_;
};

/// A variant from a file that holds machine code. Throws InputError.
timing::Variant read_cubin(const Inputs& inputs, const LaunchFlags& launch, const std::string& path);

/// Of the first input's kernel. Throws InputError.
RecordedKernel find_recorded_kernel(const Inputs& inputs, Settings settings);

}  // namespace syncprove::driver
