// All the kernels that an edit may touch, in memory at once.
#pragma once

#include "driver/job.h"

namespace syncprove::driver {

enum class Edited : uint8_t { Ptx, Source };

struct Workload {
  /// Throws InputError if an input cannot be read, or if there is no kernel and the run is not one of many.
  Workload(Inputs asked, Settings chosen, Edited edited, Listener hearing = {});

  const Inputs inputs;
  const Settings settings;
  const Listener listener;
  std::vector<std::unique_ptr<Module>> modules;
  std::vector<Job> jobs;        ///< Every selected kernel, in order
  std::vector<Job> bystanders;  ///< For source edits: the kernels that `--kernel` leaves out
};

}  // namespace syncprove::driver
