// From an input to the variants that `bench` and `tune` time.
#pragma once

#include "driver/survey.h"
#include "timing/contest.h"

namespace syncprove::driver {

/// The one kernel of one input that is to be timed.
class Contestant {
 public:
  /// Throws InputError, also unless the flags settle one kernel and its launch.
  Contestant(Inputs inputs, Settings settings, const std::string& path);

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
  const Job& job() const { return workload_.jobs[0]; }
  timing::Variant with_text(std::string label, std::string ptx) const;
  std::string place_of(size_t sync_point) const;

  ir::Shape grid_;
  Workload workload_;
  check::Result result_;
  timing::Variant original_;
};

/// A variant from a file that holds machine code. Throws InputError.
timing::Variant read_cubin(const Inputs& inputs, const LaunchFlags& launch, const std::string& path);

/// The grid, block and shared size of the largest recorded launch of the first input's kernel. Throws InputError.
LaunchFlags recorded_launch(const Inputs& inputs, Settings settings);

}  // namespace syncprove::driver
