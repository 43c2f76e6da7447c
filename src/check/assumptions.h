// The language of `--assume`: C expressions over a kernel's integer parameters and its block and grid sizes.
#pragma once

#include <optional>
#include <string>

#include "ir/precondition.h"

namespace syncprove::check {

struct Assumption {
  ir::Precondition condition;
  /// A parameter of which it says `pow2(...)` outright. The analysis then takes each power in turn.
  std::optional<ir::ParameterUse> power_of_two;
  /// A parameter that it equates with a number outright.
  std::optional<std::pair<ir::ParameterUse, int64_t>> fixes;
};

/// Nothing if the kernel lacks a parameter that the text names; `unknown_name` is then that name. Throws InputError if
/// the text is malformed.
std::optional<Assumption> parse_assumption(const ir::Kernel& kernel, const std::string& text,
                                           std::string& unknown_name);

}  // namespace syncprove::check
