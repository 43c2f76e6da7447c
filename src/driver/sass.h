#pragma once

#include "driver/job.h"
#include "gpu/machine_code.h"

namespace syncprove::driver {

/// What ptxas makes of each kernel, for `explain --sass`. Both methods throw InputError.
class MachineCode {
 public:
  struct Built {
    std::string architecture;
    gpu::Assembly assembly;
    std::map<std::string, std::vector<gpu::MachineInstruction>> code;
  };

  /// An empty `architecture` is the module's own.
  void build(const ptx::Module& module, const std::string& architecture);
  /// For a kernel of the module that was built last. It is compared with the first of its name.
  report::MachineView view_of(const Job& job);

 private:
  Built built_;
  std::map<std::string, std::pair<std::string, report::MachineView>> first_by_name_;
};

}  // namespace syncprove::driver
