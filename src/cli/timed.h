// The commands that need a GPU.
#pragma once

#include "cli/output.h"
#include "cli/progress.h"
#include "driver/variants.h"

namespace syncprove::cli {

ExitStatus bench(const Request& request);
ExitStatus tune(const Request& request);

/// What the two share: the device, the arguments on it, and the request with its launch file and record read.
class Arena {
 public:
  /// Throws InputError.
  explicit Arena(Request asked);

  const Request& request() const { return request_; }
  const std::optional<driver::RecordedKernel>& recording() const { return recording_; }
  Progress& progress() { return progress_; }
  timing::Referee& referee() { return referee_; }

 private:
  /// A flag beats the launch file, and that the record.
  struct Spellings {
    std::vector<gpu::Spelling> arguments;
    std::map<size_t, gpu::Spelling> replacements;
    std::map<std::string, gpu::Spelling> buffers;
  };

  Spellings read_flags();
  void replay_record();
  gpu::Arguments make_arguments();

  Request request_;
  Spellings spellings_;
  std::optional<driver::RecordedKernel> recording_;
  gpu::Driver driver_;
  gpu::Stopwatch stopwatch_;
  Progress progress_;
  timing::Referee referee_;
};

/// In the format that was asked for, to a file or "-".
void write_report(const timing::Contest& contest, const Request& request, const std::string& path);

}  // namespace syncprove::cli
