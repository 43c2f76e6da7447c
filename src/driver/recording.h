// `syncprove run`: a program's run, under the recorder that suits the machine.
#pragma once

#include "launches/record.h"

namespace syncprove::driver {

struct Program {
  std::vector<std::string> command;
  std::string architecture;         ///< What the stand-in poses as; empty for the newest that the program has code for
  bool has_standard_output = true;  ///< Otherwise its output goes to standard error
};

struct Recording {
  launches::Record record;
  std::vector<std::string> notes;
};

/// Forks, so no other thread may be running. The program's failure, and any other cause of missing launches, is in the
/// record as something unchecked. Throws InputError if no kernel was recorded.
Recording record(const Program& program);

}  // namespace syncprove::driver
