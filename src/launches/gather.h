// From a spool to a record.
#pragma once

#include "launches/record.h"

namespace syncprove::launches {

struct Gathered {
  Record record;
  std::vector<std::string> problems;  ///< Why launches may be missing
  std::vector<std::string> notes;
};

/// Throws InputError on a hint's flags that are bad. Of good ones, it gives the boxes.
using BoxReader = ir::Boxes (*)(const project::LaunchFlags&);

/// Where no launch can have been seen, each kernel that a framework compiled counts as launched.
Gathered gather(const std::filesystem::path& spool, bool saw_launches, BoxReader boxes_in);

}  // namespace syncprove::launches
