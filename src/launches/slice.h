#pragma once

#include <set>

#include "ptx/program.h"

namespace syncprove::launches {

/// The module's text without the functions that these kernels cannot reach.
std::string slice(const ptx::Program& program, const std::set<std::string_view>& kernels);

}  // namespace syncprove::launches
