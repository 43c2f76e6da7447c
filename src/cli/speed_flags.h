#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace syncprove::cli {

/// The flags of `-O2`, `explain --sass`, `bench` and `tune`.
struct SpeedFlags {
  unsigned level = 0;  ///< 0 if there is no `-O`
  std::vector<std::string> skipped;
  bool ignores_cost = false;
  bool grows_shared = false;
  bool shows_sass = false;

  std::string launch_file;
  std::vector<std::string> arguments;
  unsigned rounds = 51;
  double timeout_seconds = 10;
  uint64_t seed = 1;
  bool times_each = false;
  bool times_ceiling = false;
  std::vector<std::string> defines;
  bool accepts_any_output = false;
};

}  // namespace syncprove::cli
