// Tells of the kernels that a record of launches did not serve in full.
#pragma once

#include "driver/job.h"

namespace syncprove::driver {

class RecordUse {
 public:
  void note(const Job& job);
  void remark(const Inputs& inputs, std::vector<std::string>& remarks) const;

 private:
  std::map<launches::Standing, std::set<std::string>> kernels_;
};

}  // namespace syncprove::driver
