// `// syncprove: allow(RULE) REASON`, on a line of a finding or on a line of its own just above.
#pragma once

#include <string>

#include "source/tokens.h"

namespace syncprove::source {

struct Suppression {
  uint32_t line = 0;    ///< Of the comment
  uint32_t covers = 0;  ///< The line of code that it applies to
  std::string rule;     ///< Empty if the comment is malformed
  std::string reason;
};

std::vector<Suppression> find_suppressions(std::string_view text, bool is_python);

}  // namespace syncprove::source
