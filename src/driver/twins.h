// Instantiations whose code is the same, as when a template's argument changes only a type's name, are analysed once.
#pragma once

#include "driver/job.h"

namespace syncprove::driver {

/// The same for twins, and seldom for other kernels. It is quick, since it needs no lowering.
uint64_t likeness_of(const Job& job);

/// The result for the last kernel that was analysed. It is for jobs of one module.
class TwinResults {
 public:
  /// It is good until the next call. Throws InputError.
  const check::Result& check(const Job& job, ir::Kernel kernel, const check::Options& options);

 private:
  bool can_reuse(const Job& job, const ir::Kernel& kernel) const;

  std::string launch_key_;
  std::unique_ptr<check::Subject> analysed_;  ///< What the result's analyses refer to, once a twin has taken its place
  std::optional<check::Result> result_;
};

}  // namespace syncprove::driver
