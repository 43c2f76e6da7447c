#pragma once

#include <map>

#include "diagnose/findings.h"

namespace syncprove::report {

/// What ptxas made of a kernel.
struct MachineView {
  struct Sync {
    diagnose::Location location;
    std::string ptx;  ///< The opcode; empty for what ptxas added
    std::vector<std::string> instructions;
    std::string remark;
  };

  std::string architecture;
  unsigned registers = 0;
  unsigned spill_bytes = 0;
  std::map<std::string, int> opcodes;
  std::vector<Sync> synchronization;
  std::vector<std::string> warnings;
  std::string compared_with;  ///< An earlier input that has a kernel of this name
  std::string difference;
};

}  // namespace syncprove::report
