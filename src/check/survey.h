// A short run on concrete values, which tells whether a shape fits a kernel's arrays. No proof rests on it.
#pragma once

#include "check/analysis.h"

namespace syncprove::check {

struct Survey {
  bool is_valid = false;  ///< With some plain arguments it neither traps nor leaves its arrays
  bool overruns = false;  ///< Of one that is not valid
  bool reads_unwritten = false;
  bool fails = false;
  bool writes_collide = false;  ///< Two warps hit the same bytes in one store: the mark of too many threads
  uint64_t bytes_written = 0;
  uint64_t steps = 0;
};

Survey survey(const Subject& subject, const values::Launch& launch);

}  // namespace syncprove::check
