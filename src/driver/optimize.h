#pragma once

#include "driver/survey.h"
#include "ptx/writer.h"

namespace syncprove::driver {

struct Rewritten {
  std::string ptx;
  std::vector<report::Entry> entries;
  std::vector<std::vector<std::string>> entry_limits;  ///< By kernel, from `opt`
};

/// Makes an edit record what the kernel was checked under, and fail on any other launch.
void rest_on_launch(ptx::KernelEdit& edit, const check::Result& result, const check::Options& options);

/// Edits the workload's one module, and checks the result again. An edit that does not pass is taken back. A kernel
/// that `takes_any_launch` gets no edit that rests on one.
Rewritten optimize_module(const Workload& workload, const std::function<bool(const Job&)>& takes_any_launch = nullptr);

}  // namespace syncprove::driver
