// The commands that need a GPU.
#pragma once

#include "cli/output.h"
#include "cli/progress.h"
#include "timing/contest.h"

namespace syncprove::cli {

ExitStatus bench(const Request& request);
ExitStatus tune(const Request& request);

/// What the two share: the device, the arguments on it, and the request with its launch file read.
class Arena {
 public:
  /// Throws InputError.
  explicit Arena(Request asked);

  const Request& request() const { return request_; }
  Progress& progress() { return progress_; }
  timing::Referee& referee() { return referee_; }

 private:
  Request request_;
  std::vector<gpu::Argument> arguments_;
  gpu::Driver driver_;
  gpu::Stopwatch stopwatch_;
  Progress progress_;
  timing::Referee referee_;
};

/// In the format that was asked for, to a file or "-".
void write_report(const timing::Contest& contest, const Request& request, const std::string& path);

}  // namespace syncprove::cli
